import { digestOf } from '../../shared/digest.js';
import { requireFewTies } from './postgres-new-rows.js';
import { censusOf, type FollowedColumn, type OrderedRow, type PostgresRelation } from './postgres-rows.js';
import {
  addGroup,
  emptySpan,
  isOverfull,
  shorten,
  totalOf,
  type RowKeys,
  type ValueSpan,
  type ValueSpans,
} from './postgres-spans.js';

/*
 * A row can turn up below values that were read long ago: its id was cached by a session or drawn before its INSERT,
 * or its transaction could not be seen, as on a replica. No wait rules that out, so the source has Postgres count what
 * it has read, and reads a span again when the answer changes.
 */

/** Groups rows with equal values. For each page, it yields the groups that end in that page. */
async function* groupsOf(pages: AsyncIterable<OrderedRow[]>, column: FollowedColumn): AsyncGenerator<OrderedRow[][]> {
  let open: OrderedRow[] = [];
  for await (const page of pages) {
    const groups: OrderedRow[][] = [];
    for (const row of page) {
      if (open.length > 0 && open[0].rank !== row.rank) {
        groups.push(open);
        open = [];
      }
      requireFewTies(open.push(row), column, row.value);
    }
    yield groups;
  }
  if (open.length > 0) yield [open];
}

/** Divides the spans into runs of neighbours, each with as many rows as one query should count. */
function runsOf(spans: readonly ValueSpan[], rowsMax: number): ValueSpan[][] {
  const runs: ValueSpan[][] = [];
  let rows = Infinity;
  for (const span of spans) {
    if (rows + span.census.count > rowsMax) {
      runs.push([]);
      rows = 0;
    }
    runs[runs.length - 1].push(span);
    rows += span.census.count;
  }
  return runs;
}

/** The keys of a span's rows. Each is taken out when its row is met again. */
class KnownRows {
  readonly #byValue = new Map<number, number[]>();

  constructor({ values, rows }: RowKeys) {
    values.forEach((value, index) => {
      const own = this.#byValue.get(value) ?? [];
      own.push(rows[index]);
      this.#byValue.set(value, own);
    });
  }

  /** The keys of the rows that have been deleted, or have yet to be met. */
  get rest(): RowKeys {
    const entries = [...this.#byValue];
    return {
      values: entries.flatMap(([value, rows]) => rows.map(() => value)),
      rows: entries.flatMap(([, rows]) => rows),
    };
  }

  /** Returns a group's late rows and its new keys. Unless the group has grown, an unknown row is an updated one. */
  meet(group: readonly OrderedRow[]): { late: OrderedRow[]; keys: RowKeys } {
    const values = group.map(({ value }) => shorten(digestOf(value)));
    const rows = group.map(({ json }) => shorten(digestOf(json)));
    // Equal values may differ as text, as 1.0 and 1.00 do.
    const known = [...new Set(values)].flatMap((value) => this.#take(value));
    if (group.length < known.length) return { late: [], keys: { values: known.map(() => values[0]), rows: known } };
    const keys = { values, rows };
    if (group.length === known.length) return { late: [], keys };
    const copies = new Map<number, number>();
    for (const row of known) copies.set(row, (copies.get(row) ?? 0) + 1);
    const late = group.filter((_, index) => {
      const left = copies.get(rows[index]) ?? 0;
      copies.set(rows[index], left - 1);
      return left <= 0;
    });
    return { late, keys };
  }

  #take(value: number): number[] {
    const rows = this.#byValue.get(value) ?? [];
    this.#byValue.delete(value);
    return rows;
  }
}

/** Finds the rows that have turned up below a source's highest value. */
export class LateRows {
  #turn = 0;

  constructor(
    private readonly rows: PostgresRelation,
    private readonly column: FollowedColumn,
    private readonly spans: ValueSpans,
  ) {}

  /** A checkpoint of version 1 has no spans. The newest rows below its highest value are taken as read. */
  async adopt(highest: string): Promise<void> {
    const { knownRows } = this.spans.limits;
    const span = emptySpan({ from: await this.rows.valueBelow(this.column, highest, knownRows), below: highest });
    this.spans.push(span);
    const reading = this.#readAgain(span, true);
    while (!(await reading.next()).done);
  }

  /** Checks the newest rows, and in rotation older ones with and without keys. The spans change with each yield. */
  async *search(): AsyncGenerator<OrderedRow[]> {
    const { all, limits } = this.spans;
    const newest = runsOf(all.toReversed(), limits.countedRows).at(0)?.reverse() ?? [];
    const older = runsOf(all.slice(0, all.length - newest.length), limits.countedRows);
    const withKeys = older.filter((run) => run.some(({ keys }) => keys));
    const withoutKeys = older.filter((run) => run.every(({ keys }) => !keys));
    const turn = this.#turn++;
    for (const runs of [[newest], withKeys, withoutKeys]) yield* this.#searchRun(runs[turn % runs.length] ?? []);
  }

  /** Throws while there are late rows that can't be told from those that were read. */
  async requireNoneLost(): Promise<void> {
    for (const span of this.spans.all.filter(isOverfull)) {
      const census = await this.rows.census(this.column, span);
      const { name } = this.column;
      const range = `${span.from === undefined ? '' : `${span.from} <= `}${name} < ${span.below}`;
      if (census.count > span.read)
        throw new Error(
          `${name} is not safe to follow: there are now ${census.count} rows with ${range}, of which ${span.read} were read, too long ago to tell which are new. ` +
            'Remove the new rows, or the source; then follow a column that grows in the order of the commits',
        );
      this.spans.replace(span, [{ ...span, census }]);
    }
  }

  async *#searchRun(run: readonly ValueSpan[]): AsyncGenerator<OrderedRow[]> {
    if (run.length === 0) return;
    const [first] = run;
    const census = await this.rows.census(this.column, { from: first.from, below: run[run.length - 1].below });
    const before = totalOf(run.map((span) => span.census));
    if (census.count === before.count && census.sum === before.sum) return;
    if (run.length > 1) {
      yield* this.#searchRun(run.slice(0, run.length >> 1));
      yield* this.#searchRun(run.slice(run.length >> 1));
    } else if (first.keys) yield* this.#readAgain(first, census.count > 2 * this.spans.limits.spanRows);
    else this.spans.replace(first, [{ ...first, census }]);
  }

  /**
   * Rereads a span, and may be broken off after any page. The last piece then has the keys that were not yet met, and a
   * census that causes it to be read again.
   */
  async *#readAgain(span: ValueSpan, splits: boolean): AsyncGenerator<OrderedRow[]> {
    const known = new KnownRows(span.keys as RowKeys);
    let open = emptySpan(span);
    let stored = span;
    const store = (closed: readonly ValueSpan[]): void => {
      const last = structuredClone(open);
      addGroup(last, { keys: known.rest, census: totalOf([]) });
      this.spans.replace(stored, [...closed, last]);
      stored = last;
    };
    for await (const groups of groupsOf(this.rows.ordered(this.column, span.from, '<', span.below), this.column)) {
      const closed: ValueSpan[] = [];
      const late = groups.flatMap((group) => {
        const [{ value }] = group;
        if (splits && open.read >= this.spans.limits.spanRows) {
          closed.push({ ...open, below: value });
          open = emptySpan({ from: value, below: span.below });
        }
        const met = known.meet(group);
        addGroup(open, { keys: met.keys, census: censusOf(group) });
        return met.late;
      });
      store(closed);
      if (late.length > 0) yield late;
    }
    store([]);
  }
}
