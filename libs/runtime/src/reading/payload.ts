import type { Batch } from '#batch';
import type { FieldChoice } from '#formats';
import type { LogRecord } from '#log';
import { decodeItems, decodeRows, holdsItems, isDamaged, kindOf, type FlowNotes } from '#records';
import { parseOf } from './parsed-records.js';

interface Unpacked {
  readonly batch: Batch;
  /** For a flow's rows, the distance of each row's item from the payload's first position. */
  readonly offsets?: Int32Array;
}

interface Contents {
  readonly kind: 'original' | 'damaged' | 'gap' | 'rows';
  readonly length: number;
  readonly notes: FlowNotes;
  readonly unpack: () => Unpacked;
}

function contentsOf(
  { first, count, bytes }: LogRecord,
  onOriginal: (batch: Batch) => void,
  choice?: FieldChoice,
): Contents {
  const locate = (offset: number): string => `item ${first + offset + 1}`;
  const unpackItems = (): Unpacked => {
    const batch = (choice && parseOf(bytes, choice)?.locatedBy(locate)) ?? decodeItems(bytes, first, choice);
    onOriginal(batch);
    return { batch };
  };
  // A damaged record throws when its batch is asked for, so that it fails the tasks that read it and not the pipeline.
  if (isDamaged(bytes)) return { kind: 'damaged', length: count, notes: {}, unpack: unpackItems };
  if (holdsItems(bytes)) return { kind: 'original', length: count, notes: {}, unpack: unpackItems };
  if (kindOf(bytes) === 'gap') return { kind: 'gap', length: 0, notes: {}, unpack: unpackItems };
  const { length, notes, unpack } = decodeRows(bytes, choice);
  const unpackRows = (): Unpacked => {
    const { batch, offsets } = unpack();
    return { batch: batch.locatedBy((row) => locate(offsets[row])), offsets };
  };
  return { kind: 'rows', length, notes, unpack: unpackRows };
}

/**
 * One record of a stream or a flow, or a slice of one. It is decoded at most once for all tasks that read it, and not
 * at all if they only forward it.
 */
export class Payload {
  /** The rows that each sieve has selected, by the sieve's id. */
  readonly selections = new Map<string, Int32Array>();
  #rows: Unpacked | undefined;

  /** A payload covers the stream's positions from `first` up to `end`. Only a whole record has `bytes`. */
  private constructor(
    readonly first: number,
    readonly end: number,
    private readonly contents: Contents,
    readonly bytes?: Buffer,
  ) {}

  /** `record` must have the stream's positions. `onOriginal` is given the published items when they are decoded. */
  static of(record: LogRecord, onOriginal: (batch: Batch) => void = () => {}, choice?: FieldChoice): Payload {
    return new Payload(record.first, record.first + record.count, contentsOf(record, onOriginal, choice), record.bytes);
  }

  /** Whether the payload holds items as they were published, rather than a flow's rows. */
  get isOriginal(): boolean {
    return this.contents.kind === 'original' || this.isDamaged;
  }

  get isDamaged(): boolean {
    return this.contents.kind === 'damaged';
  }

  get isGap(): boolean {
    return this.contents.kind === 'gap';
  }

  /** The number of rows. */
  get length(): number {
    return this.contents.length;
  }

  get notes(): FlowNotes {
    return this.contents.notes;
  }

  get batch(): Batch {
    return this.#unpacked.batch;
  }

  /** The distance of each of these rows' items from the payload's first position. */
  offsetsOf(rows: Int32Array): Int32Array {
    const { offsets } = this.#unpacked;
    return offsets ? rows.map((row) => offsets[row]) : rows;
  }

  /** The part of the payload that covers the positions from `first` up to `end`. */
  slice(first: number, end: number): Payload {
    if (first === this.first && end === this.end) return this;
    const start = first - this.first;
    const stop = end - this.first;
    if (this.contents.kind !== 'rows') {
      const unpack = (): Unpacked => ({ batch: this.batch.slice(start, stop) });
      return new Payload(first, end, { ...this.contents, length: this.isGap ? 0 : end - first, unpack });
    }
    const all = Int32Array.from(this.batch.bases.keys());
    const offsets = this.offsetsOf(all);
    const rows = all.filter((row) => offsets[row] >= start && offsets[row] < stop);
    const unpack = (): Unpacked => ({ batch: this.batch.pick(rows), offsets: rows.map((row) => offsets[row] - start) });
    return new Payload(first, end, { ...this.contents, length: rows.length, unpack });
  }

  get #unpacked(): Unpacked {
    return (this.#rows ??= this.contents.unpack());
  }
}
