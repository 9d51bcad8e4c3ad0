import { ByteWriter, formatNumeric, IntList } from '#batch';

/** Values as UTF-8, each from its offset to the next. A missing value is empty. */
export interface Texts {
  readonly bytes: Buffer;
  readonly offsets: Int32Array;
}

/** A column's values in some rows. `starts` has the index of each row's first value, and then the count of all. */
export interface ColumnValues extends Texts {
  readonly starts: Int32Array;
  /** The rows that have a list without members. Any other row without values is missing. */
  readonly emptyLists: ReadonlySet<number>;
}

/** Consecutive results, stored by column. */
export interface Chunk {
  readonly rows: number;
  /** The values by path. Numbers from a binary input stay doubles, one for each row, with NaN for a missing one. */
  readonly columns: ReadonlyMap<string, ColumnValues | Float64Array>;
}

export function valuesOf({ rows, columns }: Chunk, path: string): ColumnValues {
  const values = columns.get(path) ?? new Float64Array(0);
  return 'offsets' in values ? values : ValuesBuilder.of(values).finish(rows);
}

export function textAt({ bytes, offsets }: Texts, index: number): string {
  return bytes.toString('utf8', offsets[index], offsets[index + 1]);
}

/** Returns one value for each row of a column that has no lists. */
export function scalarsOf({ bytes, offsets, starts }: ColumnValues): Texts {
  return { bytes, offsets: starts.map((start) => offsets[start]) };
}

export function buildTexts(count: number, textOf: (index: number) => string): Texts {
  const out = new ByteWriter();
  const offsets = new Int32Array(count + 1);
  for (let i = 0; i < count; i++) {
    out.text(textOf(i));
    offsets[i + 1] = out.length;
  }
  return { bytes: out.view(), offsets };
}

export class ValuesBuilder {
  /** The caller appends a value to this, and then calls `endValue`. */
  readonly text = new ByteWriter();
  readonly emptyLists = new Set<number>();
  readonly #offsets = new IntList();
  readonly #starts = new IntList();

  constructor() {
    this.#offsets.push(0);
  }

  /** Starts a builder with these numbers, as text, in its first rows. */
  static of(numbers: Float64Array): ValuesBuilder {
    const builder = new ValuesBuilder();
    numbers.forEach((value, row) => {
      if (Number.isNaN(value)) return;
      builder.text.text(formatNumeric(value));
      builder.endValue(row);
    });
    return builder;
  }

  endValue(row: number): void {
    this.#reach(row);
    this.#offsets.push(this.text.length);
  }

  finish(rows: number): ColumnValues {
    this.#reach(rows);
    const { text, emptyLists } = this;
    return { bytes: text.view(), offsets: this.#offsets.view(), starts: this.#starts.view(), emptyLists };
  }

  #reach(row: number): void {
    while (this.#starts.length <= row) this.#starts.push(this.#offsets.length - 1);
  }
}
