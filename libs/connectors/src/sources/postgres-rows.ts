import type { Client, QueryConfig } from 'pg';
import { suggest } from '#common';
import type { PostgresSource } from '#control';
import { rest } from '../connector.js';

/** A page aims at this size, going by the rows of the page before. */
const PAGE = { bytes: 4 * 2 ** 20, firstRows: 16, rowsMax: 5000 };
const WRITER_POLL_MS = 100;
/** The transactions that may be writing to a table which this one has read. */
const WRITERS = `SELECT DISTINCT writer.virtualtransaction AS id
  FROM pg_locks writer JOIN pg_locks own USING (database, relation) JOIN pg_class ON pg_class.oid = relation
  WHERE own.pid = pg_backend_pid() AND writer.mode = 'RowExclusiveLock' AND relkind IN ('r', 'p')`;
/** The type ids of bigint, smallint and integer. */
const INTEGER_TYPES = [20, 21, 23];

export interface Column {
  /** As the user wrote it. */
  readonly name: string;
  readonly sql: string;
  readonly isInteger: boolean;
}

/** A range of a column's values. It includes `from`, and without that has no lower bound. */
export interface Bounds {
  readonly from?: string;
  below: string;
}

/** How many rows there are, and the sum of their values' hashes, which shows a row that has come as another went. */
export interface Census {
  readonly count: number;
  readonly sum: number;
}

export interface Row {
  readonly json: string;
}

export interface OrderedRow extends Row {
  readonly value: string;
  /** What the row adds to a census's sum. */
  readonly hash: number;
  /** The same for rows with equal values, and 0 for those equal to the value that the reading starts at. */
  readonly rank: string;
}

export function censusOf(rows: readonly Pick<OrderedRow, 'hash'>[]): Census {
  return { count: rows.length, sum: rows.reduce((sum, { hash }) => sum + hash, 0) };
}

/** A source's table or query. */
export class Rows {
  private constructor(
    private readonly client: Client,
    /** It goes after FROM. */
    private readonly relation: string,
  ) {}

  static async of(client: Client, { table, query = '' }: PostgresSource): Promise<Rows> {
    if (table === undefined) return new Rows(client, `(\n${query.trimEnd().replace(/;$/, '')}\n) AS source`);
    const { rows } = await client.query<{ name: string }>('SELECT $1::regclass::text AS name', [table]);
    return new Rows(client, `${rows[0].name} AS source`);
  }

  /** Its name may be in another letter case. */
  async column(name: string): Promise<Column> {
    const { fields } = await this.client.query(single(`SELECT * FROM ${this.relation} LIMIT 0`));
    const names = fields.map((field) => field.name);
    const found = names.includes(name) ? [name] : names.filter((own) => own.toLowerCase() === name.toLowerCase());
    if (found.length !== 1) throw new Error(`there is no column "${name}" to follow.${suggest(name, names)}`);
    const isInteger = INTEGER_TYPES.includes(fields[names.indexOf(found[0])].dataTypeID);
    return { name, sql: `source.${this.client.escapeIdentifier(found[0])}`, isInteger };
  }

  async hasNulls({ sql: column }: Column): Promise<boolean> {
    const { rowCount } = await this.client.query(
      single(`SELECT FROM ${this.relation} WHERE ${column} IS NULL LIMIT 1`),
    );
    return rowCount === 1;
  }

  /** The highest value, and the open transactions, which may yet commit lower ones. */
  async frontier({ sql: column }: Column): Promise<{ highest?: string; writers: string[] }> {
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

  async reaches({ sql: column }: Column, value: string): Promise<boolean> {
    const { rowCount } = await this.client.query(
      single(`SELECT FROM ${this.relation} WHERE ${column} >= $1 LIMIT 1`, [value]),
    );
    return rowCount === 1;
  }

  /** Returns whether they have all ended within that time. */
  async outwait(writers: readonly string[], ms: number, stop: AbortSignal): Promise<boolean> {
    for (const deadline = Date.now() + ms; Date.now() < deadline; await rest(WRITER_POLL_MS, stop)) {
      const open = await this.client.query('SELECT FROM pg_locks WHERE virtualtransaction = ANY($1) LIMIT 1', [
        writers,
      ]);
      if (open.rowCount === 0) return true;
    }
    return false;
  }

  all(): AsyncGenerator<Row[]> {
    return this.#pages(`SELECT row_to_json(source.*)::text AS json FROM ${this.relation}`, []);
  }

  /** The value that has at least this many rows from it up to `below`. Undefined if there are fewer. */
  async valueBelow({ sql: column }: Column, below: string, count: number): Promise<string | undefined> {
    const { rows } = await this.client.query<{ value: string }>(
      single(
        `SELECT ${column}::text AS value FROM ${this.relation} WHERE ${column} < $1 ORDER BY ${column} DESC OFFSET ${count - 1} LIMIT 1`,
        [below],
      ),
    );
    return rows.at(0)?.value;
  }

  async census({ sql: column }: Column, { from, below }: Bounds): Promise<Census> {
    const { rows } = await this.client.query<Census>(
      single(
        `SELECT count(*)::float8 AS count, coalesce(sum(hashtext(${column}::text)), 0)::float8 AS sum
        FROM ${this.relation} WHERE ${rangeOf(column, from, '<')}`,
        valuesOf(from, below),
      ),
    );
    return rows[0];
  }

  /** In order, with both bounds. */
  between(column: Column, lowest: string | undefined, highest: string): AsyncGenerator<OrderedRow[]> {
    return this.#ordered(column, lowest, '<=', highest);
  }

  /** In order. */
  within(column: Column, { from, below }: Bounds): AsyncGenerator<OrderedRow[]> {
    return this.#ordered(column, from, '<', below);
  }

  #ordered({ sql: column }: Column, from: string | undefined, until: Until, end: string): AsyncGenerator<OrderedRow[]> {
    const rank = `dense_rank() OVER (ORDER BY ${column})`;
    return this.#pages(
      `SELECT row_to_json(source.*)::text AS json, ${column}::text AS value, hashtext(${column}::text) AS hash,
        ${from === undefined ? rank : `CASE WHEN ${column} = $2 THEN 0 ELSE ${rank} END`} AS rank
      FROM ${this.relation} WHERE ${rangeOf(column, from, until)} ORDER BY ${column}`,
      valuesOf(from, end),
    );
  }

  async *#pages<Own extends Row>(select: string, values: string[]): AsyncGenerator<Own[]> {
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

/** The extended protocol takes one statement, so that a user's query can't end its own and begin another. */
function single(text: string, values: string[] = []): QueryConfig & { queryMode: 'extended' } {
  return { text, values, queryMode: 'extended' };
}
