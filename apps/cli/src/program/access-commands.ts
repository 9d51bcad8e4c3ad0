import { Option, type Command } from 'commander';
import type { ClientOptions } from '../client/hub-client.js';
import type { AuditOptions } from '../commands/audit.js';
import type { SetOptions } from '../commands/stream.js';
import type { CreateOptions } from '../commands/token.js';
import { commaList, named, notNegative, repeatable } from '../option-values.js';
import { addClientGroup, addCommand, clientOptions } from './add-command.js';
import { privacyOptions } from './privacy-options.js';

function addTokenCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/token.js')> => import('../commands/token.js');
  const add = addClientGroup(program, 'token', "Make and revoke the tokens of a hub's users", 'list');
  add('create <owner>', 'Make a token for a person or group, and print it', "create ztf --scope 'read,publish:ztf_*'", [
    new Option('--scope <scopes>', 'any of read, subscribe, publish:STREAM, publish:START*, plugins and admin')
      .argParser(commaList)
      .makeOptionMandatory(),
    new Option(
      '--quota <name=n>',
      'a quota in place of its default, or NAME=none; "token show" has the names',
    ).argParser(repeatable(named((text) => (text === 'none' ? null : notNegative(text))))),
    new Option('--expires <time>', 'when it ends, as 2030-06-30 or 2030-06-30T12:00:00Z'),
    new Option('--note <text>', 'what it is for'),
  ]).action(async (owner: string, options: CreateOptions) => (await load()).create(owner, options));
  add('list', 'List them, with their ids', 'list').action(async (options: ClientOptions) =>
    (await load()).list(options),
  );
  add('show', "Show your own token's scopes and quotas", 'show').action(async (options: ClientOptions) =>
    (await load()).show(options),
  );
  add('revoke <id>', 'Revoke one, cut its connections, and pause what ran on it alone', 'revoke 3f9a1c07b2e4').action(
    async (id: string, options: ClientOptions) => (await load()).revoke(id, options),
  );
}

function addStreamCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/stream.js')> => import('../commands/stream.js');
  const add = addClientGroup(program, 'stream', "See a hub's streams, and say who may read them", 'list');
  add('list', 'List those that you may read', 'list').action(async (options: ClientOptions) =>
    (await load()).list(options),
  );
  add(
    'set <name>',
    'Say who may read a stream, creating it if need be',
    'set ztf_partners --readers tuebingen,leiden',
    [...privacyOptions(), new Option('--owner <owner>', 'hand it over, which only an admin can')],
  ).action(async (name: string, options: SetOptions) => (await load()).set(name, options));
  add('delete <name>', 'Delete one that has no subscriptions, with its items', 'delete photons').action(
    async (name: string, options: ClientOptions) => (await load()).remove(name, options),
  );
}

function addAuditCommand(program: Command): void {
  addCommand(
    program,
    'audit',
    'List who changed what on a hub, oldest first',
    ['starglobe audit --owner leiden --since 2026-12-01'],
    [
      new Option('--owner <owner>', "only the changes made with this owner's tokens"),
      new Option('--subject <name>', 'only the changes to what has this name or id'),
      new Option('--since <time>', 'only those from then on, as 2026-12-01 or 2026-12-01T12:00:00Z'),
      ...clientOptions(),
    ],
  ).action(async (options: AuditOptions) => (await import('../commands/audit.js')).audit(options));
}

export function addAccessCommands(program: Command): void {
  addStreamCommands(program);
  addTokenCommands(program);
  addAuditCommand(program);
}
