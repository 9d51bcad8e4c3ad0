import type { Batch } from '#batch';
import type { FieldChoice } from '#formats';
import type { LogRecord } from '#log';
import { decodeItems, decodeRows, holdsItems, isDamaged, kindOf, type FlowNotes } from '#records';

/** One record of a stream or a flow, decoded at most once for all who read it, and not at all if they only forward it. */
export class Cargo {
  /** It holds published items as they came. */
  readonly isOriginal: boolean;
  readonly isGap: boolean;
  readonly isDamaged: boolean;
  /** Its rows. */
  readonly length: number = 0;
  readonly notes: FlowNotes = {};
  /** The rows that each sieve has picked. */
  readonly selections = new Map<string, Int32Array>();
  readonly #unpack: () => { batch: Batch; offsets?: Int32Array };
  #rows: { batch: Batch; offsets?: Int32Array } | undefined;

  /** `record` has the stream's positions. `onOriginal` sees the published items, if they are decoded. */
  constructor(
    readonly record: LogRecord,
    onOriginal: (batch: Batch) => void = () => {},
    choice?: FieldChoice,
  ) {
    const { first, count, bytes } = record;
    // A damaged record throws when its batch is asked for, so that it fails the tasks that read it and not the pipeline.
    this.isDamaged = isDamaged(bytes);
    this.isOriginal = this.isDamaged || holdsItems(bytes);
    this.isGap = !this.isDamaged && kindOf(bytes) === 'gap';
    if (this.isOriginal || this.isGap) {
      this.length = this.isGap ? 0 : count;
      this.#unpack = () => {
        const batch = decodeItems(bytes, first, choice);
        onOriginal(batch);
        return { batch };
      };
      return;
    }
    const { length, notes, unpack } = decodeRows(bytes, choice);
    [this.length, this.notes] = [length, notes];
    this.#unpack = () => {
      const { batch, offsets } = unpack();
      return { batch: batch.locatedBy((row) => `item ${first + offsets[row] + 1}`), offsets };
    };
  }

  get batch(): Batch {
    return (this.#rows ??= this.#unpack()).batch;
  }

  /** How far these rows' items are from the record's first. */
  offsetsOf(rows: Int32Array): Int32Array {
    const offsets = this.#rows?.offsets;
    return offsets ? rows.map((row) => offsets[row]) : rows;
  }
}
