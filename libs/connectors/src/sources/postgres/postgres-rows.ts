import type { Client, QueryConfig } from 'pg';
import { pollUntil, suggest } from '#common';
import type { PostgresSource } from '#control';

/** A page aims at `bytes`, judged by the size of the rows in the previous page. */
const PAGE = { bytes: 4 * 2 ** 20, firstRows: 16, rowsMax: 5000 };
const WRITER_POLL_MS = 100;
/** Lists the transactions that may be writing to a table which the present transaction has read. */
const WRITERS = `SELECT DISTINCT writer.virtualtransaction AS id
  FROM pg_locks writer JOIN pg_locks own USING (database, relation) JOIN pg_class ON pg_class.oid = relation
  WHERE own.pid = pg_backend_pid() AND writer.mode = 'RowExclusiveLock' AND relkind IN ('r', 'p')`;
const OPEN_TRANSACTION = 'SELECT FROM pg_locks WHERE virtualtransaction = ANY($1) LIMIT 1';
/** The type ids of bigint, smallint and integer. */
const INTEGER_TYPES = [20, 21, 23];

/** The column whose values a source follows. */
export interface FollowedColumn {
  /** The name as the user wrote it. */
  readonly name: string;
  readonly sql: string;
  readonly isInteger: boolean;
}

/** A range of a column's values. It includes `from`, and has no lower bound if that is absent. */
export interface ValueBounds {
  readonly from?: string;
  below: string;
}

/** The number of rows in a range, and the sum of their values' hashes. The sum shows one row replacing another. */
export interface Census {
  readonly count: number;
  readonly sum: number;
}

export interface PostgresRow {
  readonly json: string;
}

export interface OrderedRow extends PostgresRow {
  readonly value: string;
  /** What the row adds to a census's sum. */
  readonly hash: number;
  /** Equal for rows with equal values, and 0 for rows with the value at which the reading starts. */
  readonly rank: string;
}

export function censusOf(rows: readonly Pick<OrderedRow, 'hash'>[]): Census {
  return { count: rows.length, sum: rows.reduce((sum, { hash }) => sum + hash, 0) };
}

/** The queries that a source makes of its table, or of the user's own query. */
export class PostgresRelation {
  private constructor(
    private readonly client: Client,
    /** The SQL that goes after FROM. */
    private readonly relation: string,
  ) {}

  static async of(client: Client, { table, query = '' }: PostgresSource): Promise<PostgresRelation> {
    if (table === undefined)
      return new PostgresRelation(client, `(\n${query.trimEnd().replace(/;$/, '')}\n) AS source`);
    const { rows } = await client.query<{ name: string }>('SELECT $1::regclass::text AS name', [table]);
    return new PostgresRelation(client, `${rows[0].name} AS source`);
  }

  /** Finds a column by its name, which may be written in another letter case. */
  async column(name: string): Promise<FollowedColumn> {
    const { fields } = await this.client.query(single(`SELECT * FROM ${this.relation} LIMIT 0`));
    const names = fields.map((field) => field.name);
    const found = names.includes(name) ? [name] : names.filter((own) => own.toLowerCase() === name.toLowerCase());
    if (found.length !== 1) throw new Error(`there is no column "${name}" to follow.${suggest(name, names)}`);
    const isInteger = INTEGER_TYPES.includes(fields[names.indexOf(found[0])].dataTypeID);
    return { name, sql: `source.${this.client.escapeIdentifier(found[0])}`, isInteger };
  }

  hasNulls({ sql: column }: FollowedColumn): Promise<boolean> {
    return this.#exists(`${column} IS NULL`);
  }

  /** Returns the highest value, and the open transactions that may yet commit lower ones. */
  async frontier({ sql: column }: FollowedColumn): Promise<{ highest?: string; writers: string[] }> {
    await this.client.query('BEGIN READ ONLY');
    const top = await this.client.query<{ value: string }>(
      single(
        `SELECT ${column}::text AS value FROM ${this.relation} WHERE ${column} IS NOT NULL ORDER BY ${column} DESC LIMIT 1`,
      ),
    );
    const writers = await this.client.query<{ id: string }>(WRITERS);
    await this.client.query('ROLLBACK');
    return { highest: top.rows.at(0)?.value, writers: writers.rows.map(({ id }) => id) };
  }

  reaches({ sql: column }: FollowedColumn, value: string): Promise<boolean> {
    return this.#exists(`${column} >= $1`, [value]);
  }

  /** Waits for these transactions to end, and returns whether they all did so in time. */
  outwait(writers: readonly string[], timeoutMs: number): Promise<boolean> {
    const haveEnded = async (): Promise<boolean> =>
      (await this.client.query(OPEN_TRANSACTION, [writers])).rowCount === 0;
    return pollUntil(haveEnded, { everyMs: WRITER_POLL_MS, timeoutMs });
  }

  all(): AsyncGenerator<PostgresRow[]> {
    return this.#pages(`SELECT row_to_json(source.*)::text AS json FROM ${this.relation}`, []);
  }

  /** Returns the value that has at least `count` rows from it up to `below`, or undefined if there are fewer. */
  async valueBelow({ sql: column }: FollowedColumn, below: string, count: number): Promise<string | undefined> {
    const { rows } = await this.client.query<{ value: string }>(
      single(
        `SELECT ${column}::text AS value FROM ${this.relation} WHERE ${column} < $1 ORDER BY ${column} DESC OFFSET ${count - 1} LIMIT 1`,
        [below],
      ),
    );
    return rows.at(0)?.value;
  }

  async census({ sql: column }: FollowedColumn, { from, below }: ValueBounds): Promise<Census> {
    const { rows } = await this.client.query<Census>(
      single(
        `SELECT count(*)::float8 AS count, coalesce(sum(hashtext(${column}::text)), 0)::float8 AS sum
        FROM ${this.relation} WHERE ${rangeOf(column, from, '<')}`,
        valuesOf(from, below),
      ),
    );
    return rows[0];
  }

  /** Yields the rows whose values are from `from` up to `end`, in the column's order. */
  ordered(
    { sql: column }: FollowedColumn,
    from: string | undefined,
    until: Until,
    end: string,
  ): AsyncGenerator<OrderedRow[]> {
    const rank = `dense_rank() OVER (ORDER BY ${column})`;
    return this.#pages(
      `SELECT row_to_json(source.*)::text AS json, ${column}::text AS value, hashtext(${column}::text) AS hash,
        ${from === undefined ? rank : `CASE WHEN ${column} = $2 THEN 0 ELSE ${rank} END`} AS rank
      FROM ${this.relation} WHERE ${rangeOf(column, from, until)} ORDER BY ${column}`,
      valuesOf(from, end),
    );
  }

  async #exists(condition: string, values?: string[]): Promise<boolean> {
    const query = single(`SELECT FROM ${this.relation} WHERE ${condition} LIMIT 1`, values);
    return (await this.client.query(query)).rowCount === 1;
  }

  async *#pages<Own extends PostgresRow>(select: string, values: string[]): AsyncGenerator<Own[]> {
    await this.client.query('BEGIN READ ONLY');
    await this.client.query(single(`DECLARE source_rows NO SCROLL CURSOR FOR ${select}`, values));
    for (let count = PAGE.firstRows; ;) {
      const { rows } = await this.client.query<Own>(`FETCH ${count} FROM source_rows`);
      if (rows.length === 0) break;
      yield rows;
      const rowBytes = rows.reduce((sum, { json }) => sum + json.length, 0) / rows.length;
      count = Math.min(PAGE.rowsMax, Math.ceil(PAGE.bytes / rowBytes));
    }
    await this.client.query('ROLLBACK');
  }
}

type Until = '<' | '<=';

/** A condition whose parameters are those of `valuesOf`. */
function rangeOf(column: string, from: string | undefined, until: Until): string {
  return `${column} ${until} $1 ${from === undefined ? '' : `AND ${column} >= $2`}`;
}

function valuesOf(from: string | undefined, end: string): string[] {
  return from === undefined ? [end] : [end, from];
}

/** Makes a query of the extended protocol. That takes one statement only, so a user's query can't add another. */
function single(text: string, values: string[] = []): QueryConfig & { queryMode: 'extended' } {
  return { text, values, queryMode: 'extended' };
}
