import { setTimeout } from 'node:timers/promises';
import { Client, escapeIdentifier, type ClientConfig } from 'pg';
import type { DataSource } from 'typeorm';
import { pollUntil } from '#common';
import { openDatabase } from './open-database.js';

const CHECK_MS = 1000;
/** Postgres ends a session that is silent for this long, so that a paused or cut-off optimizer loses the lock. */
const SILENCE_MS_MAX = 6000;

/** The advisory lock that makes one of a hub's optimizers the leader. It lasts as long as its session. */
export class Leadership {
  /** Resolves when the lock, after it was acquired, may be gone. */
  lost: Promise<Error> = new Promise(() => {});
  readonly #config: ClientConfig;
  readonly #client: Client;
  readonly #broken: Promise<Error>;

  /** Each hub has a schema of its own, named after its cluster. */
  constructor(
    private readonly url: string,
    private readonly schema: string,
  ) {
    const options = `-c search_path=${escapeIdentifier(schema)}`;
    this.#config = {
      options,
      connectionTimeoutMillis: 5000,
      query_timeout: 30_000,
      idle_in_transaction_session_timeout: SILENCE_MS_MAX,
    };
    this.#client = new Client({ ...this.#config, connectionString: url, query_timeout: SILENCE_MS_MAX / 2 });
    this.#broken = new Promise((resolve) => this.#client.on('error', resolve));
  }

  /** Takes the lock. If another optimizer leads, it calls `onStandby` and waits for as long as that lasts. */
  async acquire(onStandby: () => void): Promise<void> {
    const client = this.#client;
    await client.connect();
    await client.query(`SET idle_session_timeout = ${SILENCE_MS_MAX}`);
    if (!(await this.#tryLock())) {
      onStandby();
      await pollUntil(() => this.#tryLock(), { everyMs: CHECK_MS, timeoutMs: Infinity });
    }
    this.lost = Promise.race([this.#broken, this.#keepAlive()]);
  }

  /** Opens the metastore, and creates it if there is none. Call it once the lock is acquired. */
  async openMetastore(): Promise<DataSource> {
    const client = this.#client;
    const { rowCount } = await client.query('SELECT FROM pg_namespace WHERE nspname = $1', [this.schema]);
    if (rowCount === 0) await client.query(`CREATE SCHEMA ${escapeIdentifier(this.schema)}`);
    return openDatabase({ url: this.url, extra: this.#config, poolErrorHandler: () => undefined });
  }

  async close(): Promise<void> {
    await this.#client.end();
  }

  async #tryLock(): Promise<boolean> {
    const query = 'SELECT WHERE pg_try_advisory_lock(hashtextextended($1, 0))';
    return (await this.#client.query(query, [`starglobe ${this.schema}`])).rowCount === 1;
  }

  async #keepAlive(): Promise<Error> {
    try {
      for (;;) await setTimeout(CHECK_MS).then(() => this.#client.query('SELECT'));
    } catch (error) {
      return error as Error;
    }
  }
}
