import { EventEmitter } from 'node:events';
import { Mutex } from 'async-mutex';
import { types } from 'pg';
import { prepareValue } from 'pg/lib/utils';
import type { PgliteThread } from './pglite-thread.js';

interface Result {
  readonly rows: unknown[];
  readonly rowCount?: number;
  readonly command: string;
}

/** The part of a pg client that TypeORM uses. Values pass through pg's codecs, so both databases give the same. */
class Client extends EventEmitter {
  constructor(private readonly database: PgliteThread) {
    super();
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
    const values = parameters.map((value) => prepareValue(value));
    const { rows: texts, fields, affectedRows } = await this.database.query(sql, values);
    const parsers = fields.map(({ dataTypeID }) => types.getTypeParser(dataTypeID) as (text: string) => unknown);
    const rows = texts.map((row) =>
      Object.fromEntries(
        row.map((text, column) => [fields[column].name, text === null ? null : parsers[column](text)]),
      ),
    );
    return { rows, rowCount: affectedRows, command: sql.trimStart().split(/\s/, 1)[0].toUpperCase() };
  }
}

/** A stand-in for the pg module. PGlite has one connection, which a mutex lends out so that transactions don't mix. */
export function pgliteDriver(database: PgliteThread): object {
  const client = new Client(database);
  const mutex = new Mutex();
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
