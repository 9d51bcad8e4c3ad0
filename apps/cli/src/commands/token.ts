import { DEFAULT_QUOTAS, type Quota, type TokenInfo } from '#control';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import type { NamedValues } from '../option-values.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';
import { formatBytes, formatCount, tabulate } from '../terminal/table.js';

interface CreateOptions extends ClientOptions {
  readonly scope: readonly string[];
  readonly quota?: NamedValues<number | null>;
  readonly note?: string;
  readonly expires?: string;
}

/** Only the token goes to standard output, so that a script can take it. */
export async function create(owner: string, options: CreateOptions): Promise<void> {
  const { scope: scopes, quota = [], note, expires: expiresAt } = options;
  const json = { owner, scopes, quotas: Object.fromEntries(quota), note, expiresAt };
  const { id, token } = await new HubClient(options).ask<TokenInfo & { token: string }>('POST', '/v1/tokens', { json });
  say(`The token of "${owner}" has the id ${id}. Keep it now, since the hub has only its hash.`);
  await print(`${token}\n`);
}

export async function list(options: ClientOptions): Promise<void> {
  const tokens = await new HubClient(options).listAll<TokenInfo>('/v1/tokens');
  const rows = tokens
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
    .map(({ id, owner, scopes, createdAt, revokedAt = '-', expiresAt = '-', note = '', usage }) => [
      id,
      owner,
      scopes.join(','),
      createdAt,
      revokedAt,
      expiresAt,
      `${formatCount(usage.cpuSeconds)} s`,
      formatBytes(usage.memoryBytes),
      formatBytes(usage.resultGigabytes * 1e9),
      note,
    ]);
  const headings = ['id', 'owner', 'scopes', 'created', 'revoked', 'expires', 'cpu', 'memory', 'stored', 'note'];
  await print(tabulate([headings, ...rows]));
}

export async function show(options: ClientOptions): Promise<void> {
  const token = await new HubClient(options).ask<TokenInfo>('GET', '/v1/tokens/self');
  const { id, owner, scopes, quotas, usage, expiresAt } = token;
  const used: Partial<Record<Quota, number>> = usage;
  const rows = (Object.keys(DEFAULT_QUOTAS) as Quota[]).map((name) => [
    name,
    ...[quotas[name], used[name]].map((count) => (count === undefined ? '-' : formatCount(count))),
  ]);
  const expiry = expiresAt === undefined ? '' : ` It expires at ${expiresAt}.`;
  const paragraphs = [
    `The token ${id} of "${owner}" has the scopes ${scopes.join(', ')}.${expiry}\n`,
    tabulate([['quota', 'limit', 'used'], ...rows]),
    `Its owner's subscriptions have computed for ${formatCount(usage.cpuSeconds)} s, and hold ${formatBytes(usage.memoryBytes)} of memory.\n`,
  ];
  await print(paragraphs.join('\n'));
}

export async function revoke(id: string, options: ClientOptions): Promise<void> {
  const { owner, usage } = await new HubClient(options).ask<TokenInfo>('DELETE', route`/v1/tokens/${id}`);
  say(`The token ${id} of "${owner}" is revoked.`);
  if (usage.subscriptions + usage.sources > 0)
    say(
      `Its owner's subscriptions (${usage.subscriptions}) and sources (${usage.sources}) are paused, unless another of their tokens allows them.`,
    );
}
