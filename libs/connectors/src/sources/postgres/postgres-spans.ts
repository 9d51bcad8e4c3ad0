import type { Checkpoint } from '#runtime';
import { digestOf } from '../../shared/digest.js';
import type { ValueBounds, Census } from './postgres-rows.js';

const ENTRY = 'span';

export interface SpanLimits {
  /** A span is closed once it has this many rows. */
  readonly spanRows: number;
  /** The most rows whose keys are kept. */
  readonly knownRows: number;
  /** The most rows that one query counts. */
  readonly countedRows: number;
}

export const SPAN_LIMITS: SpanLimits = { spanRows: 1000, knownRows: 1_000_000, countedRows: 50_000 };

/** For each row that was read, short digests of its followed value and of the whole row. */
export interface RowKeys {
  readonly values: number[];
  readonly rows: number[];
}

/** A range of the followed column that has been read. Checkpoints store it. */
export interface ValueSpan extends ValueBounds {
  /** The rows that the range had when it was last checked. */
  census: Census;
  /** The number of rows that were read from the range, including those deleted since. */
  read: number;
  /** Without the keys, the span can show that rows have come late, but not which. */
  keys?: RowKeys;
}

/** Rows that have the same followed value. */
export interface TiedRows {
  readonly value: string;
  readonly keys: RowKeys;
  readonly census: Census;
}

/** 48 bits of a digest, which are enough to tell a span's rows apart. */
export function shorten(digest: string): number {
  return Buffer.from(digest, 'base64url').readUIntBE(0, 6);
}

export function totalOf(censuses: readonly Census[]): Census {
  return {
    count: censuses.reduce((total, { count }) => total + count, 0),
    sum: censuses.reduce((total, { sum }) => total + sum, 0),
  };
}

export function emptySpan({ from, below }: ValueBounds): ValueSpan {
  return { from, below, census: totalOf([]), read: 0, keys: { values: [], rows: [] } };
}

export function addGroup(span: ValueSpan, { keys, census }: Omit<TiedRows, 'value'>): void {
  span.census = totalOf([span.census, census]);
  span.read += keys.rows.length;
  for (const value of keys.values) span.keys?.values.push(value);
  for (const row of keys.rows) span.keys?.rows.push(row);
}

/** Whether a span has more rows than were read from it, and no keys to tell which are new. */
export function isOverfull({ keys, census, read }: ValueSpan): boolean {
  return !keys && census.count > read;
}

function entryOf({ from }: ValueBounds): string {
  return `${ENTRY}/${from === undefined ? '' : digestOf(from)}`;
}

/** Whether each whole number in the span was read once, so that none can be waiting for its row. */
function isGapless({ from, below, census, read, keys }: ValueSpan): boolean {
  if (from === undefined || census.count !== read) return false;
  return BigInt(below) - BigInt(from) === BigInt(read) && new Set(keys?.values).size === read;
}

/** What a following source remembers of the rows below its highest value, as spans that adjoin each other. */
export class ValueSpans {
  /** In the column's order. */
  readonly all: ValueSpan[] = [];
  readonly #changed = new Set<ValueSpan>();

  /** `highest` is the value at which the saved spans end. */
  constructor(
    private readonly checkpoint: Checkpoint,
    highest: string | undefined,
    private readonly isInteger: boolean,
    readonly limits: SpanLimits,
  ) {
    const byEnd = new Map<string | undefined, ValueSpan>();
    for (const span of checkpoint.takeAll<ValueSpan>(ENTRY).values()) byEnd.set(span.below, span);
    for (let span = byEnd.get(highest); span; span = byEnd.get(span.from)) this.all.push(span);
    this.all.reverse();
  }

  push(span: ValueSpan): void {
    this.all.push(span);
    this.#changed.add(span);
  }

  /** Adds the rows of the previous highest value, once a higher one has been read. */
  append(group: TiedRows, higher: string): void {
    const last = this.all[this.all.length - 1];
    this.#changed.add(last);
    if (last.read >= this.limits.spanRows) this.push(emptySpan({ from: group.value, below: higher }));
    const open = this.all[this.all.length - 1];
    addGroup(open, group);
    open.below = higher;
  }

  /** Replaces a span by pieces that together cover its range. */
  replace(span: ValueSpan, pieces: readonly ValueSpan[]): void {
    this.all.splice(this.all.indexOf(span), 1, ...pieces);
    this.#changed.delete(span);
    for (const piece of pieces) this.#changed.add(piece);
  }

  /** Drops the keys that are needless or over the limit, the oldest first, and joins neighbours that have none. */
  trim(): void {
    const { knownRows, countedRows } = this.limits;
    let known = 0;
    for (let index = this.all.length - 2; index >= 0; index--) {
      const span = this.all[index];
      if (!span.keys) continue;
      const isNeedless = this.isInteger && this.#changed.has(span) && isGapless(span);
      if (!isNeedless) known += span.read;
      if (!isNeedless && known - span.read < knownRows) continue;
      span.keys = undefined;
      this.#changed.add(span);
    }
    for (let index = this.all.length - 1; index > 0; index--) {
      const lower = this.all[index - 1];
      const upper = this.all[index];
      if (lower.keys || upper.keys || lower.read + upper.read > countedRows) continue;
      // In a joined span, the deleted rows of one part would hide the late rows of the other.
      if (isOverfull(lower) || isOverfull(upper)) continue;
      lower.below = upper.below;
      lower.census = totalOf([lower.census, upper.census]);
      lower.read += upper.read;
      this.#changed.add(lower);
      this.#changed.delete(upper);
      this.all.splice(index, 1);
      this.checkpoint.set(entryOf(upper), undefined);
    }
  }

  /** Stages the changes for the next commit. */
  save(): void {
    for (const span of this.#changed) this.checkpoint.set(entryOf(span), span);
    this.#changed.clear();
  }
}
