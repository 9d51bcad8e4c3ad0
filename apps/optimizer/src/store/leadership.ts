import { setTimeout } from 'node:timers/promises';
import { Client, escapeIdentifier, type ClientConfig } from 'pg';
import type { DataSource } from 'typeorm';
import { openDatabase } from './open-database.js';

const CHECK_MS = 1000;
/** Postgres ends a session that is silent for this long, so that a paused or cut-off optimizer loses the lock. */
const SILENCE_MS_MAX = 6000;

/** The advisory lock that makes one of a hub's optimizers the leader. It lasts as long as its session. */
export class Leadership {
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

  /** Waits for as long as another leads. */
  async acquire(onStandby: () => void): Promise<void> {
    const client = this.#client;
    await client.connect();
    await client.query(`SET idle_session_timeout = ${SILENCE_MS_MAX}`);
    const tryLock = async (): Promise<boolean> =>
      (
        await client.query<{ won: boolean }>('SELECT pg_try_advisory_lock(hashtextextended($1, 0)) AS won', [
          `starglobe ${this.schema}`,
        ])
      ).rows[0].won;
    for (let tries = 0; !(await tryLock()); await setTimeout(CHECK_MS)) if (tries++ === 0) onStandby();
    this.lost = Promise.race([this.#broken, this.#keepAlive()]);
  }

  /** Call it once the lock is acquired. It makes the catalogue if there is none. */
  async openMetastore(): Promise<DataSource> {
    const client = this.#client;
    const { rowCount } = await client.query('SELECT FROM pg_namespace WHERE nspname = $1', [this.schema]);
    if (rowCount === 0) await client.query(`CREATE SCHEMA ${escapeIdentifier(this.schema)}`);
    return openDatabase({ url: this.url, extra: this.#config, poolErrorHandler: () => undefined });
  }

  /** Once the lock has been acquired, resolves when it may be gone. */
  lost: Promise<Error> = new Promise(() => {});

  async close(): Promise<void> {
    await this.#client.end();
  }

  async #keepAlive(): Promise<Error> {
    try {
      for (;;) await setTimeout(CHECK_MS).then(() => this.#client.query('SELECT'));
    } catch (error) {
      return error as Error;
    }
  }
}
