import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import type { Client } from 'pg';
import { Refusal, type PostgresSource } from '#control';
import type { Reach } from '../../shared/reach.js';

const CONNECT_MS = 10_000;
const STATEMENT_MS = 10 * 60_000;
const SSL_MODES = ['disable', 'require', 'verify-full'];
/** Rows must come in the same order, and values in the same text, each time that they are read. */
const SESSION = `SET default_transaction_read_only = on; SET timezone = 'UTC'; SET datestyle = 'ISO';
  SET extra_float_digits = 3; SET synchronize_seqscans = off; SET max_parallel_workers_per_gather = 0`;

interface DatabaseAddress {
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string;
  readonly password: string;
  readonly sslMode: string;
}

/** Parses the URL without the driver, which would read files that it names and fill gaps from the environment. */
export function parseDatabaseUrl(text: string): DatabaseAddress {
  const url = URL.parse(text);
  if (!url || !/^postgres(?:ql)?:$/.test(url.protocol) || !url.hostname || !url.username || url.pathname.length < 2)
    throw new Refusal(400, '"url": write it as postgres://USER@HOST:5432/DATABASE.');
  const sslMode = url.searchParams.get('sslmode') ?? 'disable';
  if ([...url.searchParams.keys()].some((name) => name !== 'sslmode') || !SSL_MODES.includes(sslMode))
    throw new Refusal(400, `"url": its only parameter is sslmode, which is one of: ${SSL_MODES.join(', ')}.`);
  const user = unescape(url.username);
  const password = unescape(url.password);
  const database = unescape(url.pathname.slice(1));
  return { host: url.hostname, port: Number(url.port || 5432), database, user, password, sslMode };
}

export async function connectTo(source: PostgresSource, reach: Reach): Promise<Client> {
  const { host, sslMode, password, ...login } = parseDatabaseUrl(source.url);
  const { default: pg } = await import('pg');
  const servername = isIP(host.replace(/^\[|\]$/g, '')) ? undefined : host;
  const ssl = sslMode !== 'disable' && { ca: source.ca, servername, rejectUnauthorized: sslMode === 'verify-full' };
  let failure: Error | undefined;
  for (const { address } of await reach.addressesOf(host)) {
    const client = new pg.Client({
      ...login,
      host: address,
      password: () => source.password ?? password,
      ssl,
      application_name: 'starglobe',
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: STATEMENT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 60_000,
    });
    // An error of the connection is reported by the next query, which fails with it.
    client.on('error', () => undefined);
    try {
      await client.connect();
      await client.query(SESSION);
      return client;
    } catch (error) {
      void client.end();
      if (error instanceof pg.DatabaseError) throw error;
      if ((error as Error).message.startsWith('SASL'))
        throw new Error(`${host}:${login.port} wants a password`, { cause: error });
      failure ??= error as Error;
    }
  }
  throw new Error(`${host}:${login.port} can't be reached (${failure?.message})`);
}
