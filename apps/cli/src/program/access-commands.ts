import { Option, type Command } from 'commander';
import { commaList, named, notNegative, repeatable } from '../option-values.js';
import { addClientGroup, commandAdder, clientOptions, lazy } from './add-command.js';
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
  ]).action(lazy(load, 'create'));
  add('list', 'List them, with their ids', 'list').action(lazy(load, 'list'));
  add('show', "Show your own token's scopes and quotas", 'show').action(lazy(load, 'show'));
  add('revoke <id>', 'Revoke one, cut its connections, and pause what ran on it alone', 'revoke 3f9a1c07b2e4').action(
    lazy(load, 'revoke'),
  );
}

function addStreamCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/stream.js')> => import('../commands/stream.js');
  const add = addClientGroup(program, 'stream', "See a hub's streams, and say who may read them", 'list');
  add('list', 'List those that you may read', 'list').action(lazy(load, 'list'));
  add(
    'set <name>',
    'Say who may read a stream, creating it if need be',
    'set ztf_partners --readers tuebingen,leiden',
    [...privacyOptions(), new Option('--owner <owner>', 'hand it over, which only an admin can')],
  ).action(lazy(load, 'set'));
  add('delete <name>', 'Delete one that has no subscriptions, with its items', 'delete photons').action(
    lazy(load, 'remove'),
  );
}

export function addAccessCommands(program: Command): void {
  addStreamCommands(program);
  addTokenCommands(program);
  commandAdder(program)(
    'audit',
    'List who changed what on a hub, oldest first',
    'audit --owner leiden --since 2026-12-01',
    [
      new Option('--owner <owner>', "only the changes made with this owner's tokens"),
      new Option('--subject <name>', 'only the changes to what has this name or id'),
      new Option('--since <time>', 'only those from then on, as 2026-12-01 or 2026-12-01T12:00:00Z'),
      ...clientOptions(),
    ],
  ).action(lazy(() => import('../commands/audit.js'), 'audit'));
}
