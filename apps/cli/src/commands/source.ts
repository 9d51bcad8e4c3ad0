import { resolve } from 'node:path';
import { pollUntil } from '#common';
import type { RejectAnswer, SourceAnswer } from '../../../gateway/src/schemas/source-schemas.js';
import { onceOf, type OnceOptions } from '../client/deliveries.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { privacyOf, reportHiddenViews, type PrivacyOptions } from '../client/privacy.js';
import { CommandError, usageError } from '../exit.js';
import { readText } from '../files/input-files.js';
import type { NamedValues } from '../option-values.js';
import { print } from '../terminal/print.js';
import { printable, say, warn } from '../terminal/report.js';
import { formatCount, tabulate } from '../terminal/table.js';

const START_POLLING = { everyMs: 200, timeoutMs: 30_000 };

type TextOption =
  | 'preset'
  | 'from'
  | 'mechanism'
  | 'user'
  | 'tokenUrl'
  | 'scope'
  | 'registry'
  | 'postgres'
  | 'table'
  | 'query'
  | 'follow'
  | 'folder'
  | 'pattern'
  | 'passwordFile'
  | 'ca'
  | 'stream'
  | 'peer';

interface AddOptions extends ClientOptions, OnceOptions, PrivacyOptions, Readonly<Partial<Record<TextOption, string>>> {
  readonly broker?: readonly string[];
  readonly topic?: readonly string[];
  readonly tls?: boolean;
  readonly pollSeconds?: number;
  readonly end?: boolean;
  readonly settleSeconds?: number;
  readonly read?: NamedValues<string>;
}

/** Reads the password from a file or the environment, since other users of the machine could see an option's value. */
function passwordOf({ passwordFile }: AddOptions): string | undefined {
  return passwordFile === undefined
    ? process.env.STARGLOBE_SOURCE_PASSWORD || undefined
    : readText(passwordFile).replace(/\r?\n$/, '');
}

function loginOf(options: AddOptions): object | undefined {
  const { mechanism, user: username, tokenUrl, scope, passwordFile } = options;
  if ([mechanism, username, tokenUrl, scope, passwordFile].every((own) => own === undefined)) return undefined;
  const password = passwordOf(options);
  if (username === undefined || password === undefined)
    throw usageError('A login needs --user, and its secret in STARGLOBE_SOURCE_PASSWORD or --password-file.');
  return { mechanism: mechanism?.toLowerCase(), username, password, tokenUrl, scope };
}

function requestOf(options: AddOptions): object {
  const { postgres, table, query, follow, pollSeconds, end, folder, pattern, settleSeconds, stream, peer } = options;
  const { preset, broker: brokers, topic: topics, from, tls, registry } = options;
  // Options that don't fit the source's type are sent too, so that the hub refuses them by name.
  const common = {
    ...{ table, query, follow, pollSeconds, end, pattern, settleSeconds, stream, peer },
    ca: options.ca && readText(options.ca),
    read: options.read && Object.fromEntries(options.read),
    once: onceOf(options),
    ...privacyOf(options),
  };
  if (postgres !== undefined) return { type: 'postgres', url: postgres, password: passwordOf(options), ...common };
  if (folder !== undefined) return { type: 'folder', path: resolve(folder), ...common };
  if (preset === undefined && !brokers) throw usageError('Say where from: --preset, --broker, --postgres or --folder.');
  const login = loginOf(options);
  return { type: 'kafka', preset: preset?.toLowerCase(), brokers, topics, from, tls, registry, login, ...common };
}

/** Adds a source, and waits for its peer's first report, so that a wrong password shows at once. */
export async function add(name: string, options: AddOptions): Promise<void> {
  const hub = new HubClient(options);
  const path = route`/v1/sources/${name}`;
  let source = await hub.ask<SourceAnswer>('PUT', path, { json: requestOf(options) });
  reportHiddenViews(source);
  const hasStarted = async (): Promise<boolean> =>
    (source = await hub.ask<SourceAnswer>('GET', path)).state !== 'starting';
  if (source.state === 'starting') await pollUntil(hasStarted, START_POLLING);
  if (source.state === 'stalled')
    throw new CommandError(
      `The source "${name}" has stalled: ${source.reason?.replace(/(?<![.?])$/, '.')} It keeps trying; add it again with other settings, or remove it.`,
    );
  source.warnings.forEach(warn);
  say(
    `The source "${name}" feeds the stream "${source.stream}", and ${source.state === 'ended' ? 'has' : 'is'} ${source.state}.`,
  );
}

export async function list(options: ClientOptions): Promise<void> {
  const rows = (await new HubClient(options).listAll<SourceAnswer>('/v1/sources')).map((own) => [
    own.name,
    own.type,
    own.stream,
    ...[own.accepted, own.rejected, own.repeats, own.lag ?? 0].map(formatCount),
    own.lastItemAt ?? '-',
    own.owner ?? '-',
    own.reason ? `${own.state}: ${own.reason}` : own.state,
  ]);
  const headings = ['name', 'type', 'stream', 'accepted', 'rejected', 'repeats', 'lag', 'last item', 'owner', 'state'];
  await print(tabulate([headings, ...rows]));
}

export async function show(name: string, options: ClientOptions): Promise<void> {
  const source = await new HubClient(options).ask<SourceAnswer>('GET', route`/v1/sources/${name}`);
  const rows = Object.entries(source).map(([key, value]) => [
    key,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  await print(tabulate(rows.filter(([, text]) => text !== '[]' && text !== '{}')));
}

export async function remove(name: string, options: ClientOptions): Promise<void> {
  await new HubClient(options).send('DELETE', route`/v1/sources/${name}`);
}

export async function rejects(stream: string, options: ClientOptions & { readonly number?: number }): Promise<void> {
  const hub = new HubClient(options);
  const path = route`/v1/streams/${stream}/rejects`;
  if (options.number !== undefined) {
    const bytes = Buffer.from(await hub.orOutage((await hub.send('GET', `${path}/${options.number}`)).arrayBuffer()));
    return print(process.stdout.isTTY ? `${printable(bytes.toString())}\n` : bytes);
  }
  const keys = ['number', 'rejectedAt', 'source', 'position', 'reason'] as const;
  const rows = (await hub.listAll<RejectAnswer>(path)).map((own) => keys.map((key) => String(own[key])));
  await print(tabulate([['number', 'time', ...keys.slice(2)], ...rows]));
}
