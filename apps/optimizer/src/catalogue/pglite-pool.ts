import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { PGlite } from '@electric-sql/pglite';
import { Mutex } from 'async-mutex';
import { types } from 'pg';
import { prepareValue } from 'pg/lib/utils';

interface Result {
  readonly rows: unknown[];
  readonly rowCount?: number;
  readonly command: string;
}

/** What TypeORM uses of a pg client. Values pass through pg's own codecs, so both databases give the same ones. */
class Client extends EventEmitter {
  readonly #parsers: Record<number, (text: string) => unknown>;
  readonly #serializers: Record<number, (value: string) => string>;

  constructor(private readonly database: PGlite) {
    super();
    this.#parsers = Object.fromEntries(
      Object.keys(database.parsers).map((type) => [
        type,
        types.getTypeParser(Number(type)) as (text: string) => unknown,
      ]),
    );
    this.#serializers = Object.fromEntries(Object.keys(database.serializers).map((type) => [type, String]));
  }

  query(
    sql: string,
    parametersOrCallback?: unknown[] | ((error: unknown, result?: Result) => void),
  ): Promise<Result> | undefined {
    if (typeof parametersOrCallback !== 'function') return this.#run(sql, parametersOrCallback ?? []);
    this.#run(sql, []).then((result) => parametersOrCallback(null, result), parametersOrCallback);
    return undefined;
  }

  async #run(sql: string, parameters: unknown[]): Promise<Result> {
    // PGlite never waits for anything, so a run of queries would hold up items for all of its time.
    await setImmediate();
    const codecs = { parsers: this.#parsers, serializers: this.#serializers };
    const values = parameters.map((value) => prepareValue(value));
    // As in pg, a query without parameters takes one exchange with Postgres, and not six.
    const [{ rows, affectedRows }] =
      values.length === 0 ? await this.database.exec(sql, codecs) : [await this.database.query(sql, values, codecs)];
    return { rows, rowCount: affectedRows, command: sql.trimStart().split(/\s/, 1)[0].toUpperCase() };
  }
}

/** A stand-in for the pg module. PGlite has one connection, which a mutex lends out so that transactions don't mix. */
export function pgliteDriver(database: PGlite): object {
  const [client, mutex] = [new Client(database), new Mutex()];
  class Pool extends EventEmitter {
    connect(callback: (error: null, client: Client, release: () => void) => void): void {
      void mutex.acquire().then((release) => callback(null, client, release));
    }

    end(callback: (error?: unknown) => void): void {
      mutex.runExclusive(() => database.close()).then(() => callback(), callback);
    }
  }
  return { Pool };
}
