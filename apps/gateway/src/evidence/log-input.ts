import type { Field } from '#batch';
import type { StreamInfo } from '#control';
import type { Wanted } from '#formats';
import type { LogReader } from '#log';
import type { BoundedInput, InputPart } from '#scheduler';
import { itemsIn, readRange, storedRangesOf, type ItemRange } from '../stored-items.js';

/** A batch's results are built whole before the thread's memory is checked, and a record may have 100,000 items. */
const BATCH_ITEMS_MAX = 512;

/** Chooses the newest `items` items. Partitions give equal shares, and the longer ones make up for the shorter. */
function newestOf(ranges: readonly ItemRange[], items: number): ItemRange[] {
  const shortestFirst = ranges.toSorted((a, b) => a.end - a.start - (b.end - b.start));
  const chosen = shortestFirst.map((range, rank) => {
    const share = Math.min(range.end - range.start, Math.floor(items / (ranges.length - rank)));
    items -= share;
    return { ...range, start: range.end - share };
  });
  return chosen.sort((a, b) => a.partition - b.partition);
}

/** The newest items that a stream has stored, as the input of a bounded run. */
export class LogInput implements BoundedInput {
  #itemsGiven = 0;

  private constructor(
    private readonly log: LogReader,
    readonly stream: string,
    private readonly ranges: readonly ItemRange[],
    /** How many older stored items are left out. */
    readonly skipped: number,
  ) {}

  static async ofNewest(log: LogReader, stream: StreamInfo, items: number): Promise<LogInput> {
    const stored = await storedRangesOf(log, stream);
    const chosen = newestOf(stored, items);
    return new LogInput(log, stream.name, chosen, itemsIn(stored) - itemsIn(chosen));
  }

  /** How many items will be read, unless retention removes some first. */
  get length(): number {
    return itemsIn(this.ranges);
  }

  /** The batches start small, so that a costly query has counts too: a batch that runs at the deadline is lost. */
  async *read(wanted: Wanted, partition: number): AsyncGenerator<InputPart, void> {
    let fields: readonly Field[] | undefined;
    const choice = { wanted, onFields: (declared: readonly Field[]) => void (fields = declared) };
    for await (const { batch } of readRange(this.log, this.ranges[partition], choice)) {
      for (let start = 0; start < batch.length;) {
        const end = Math.min(batch.length, start + Math.min(this.#itemsGiven + 1, BATCH_ITEMS_MAX));
        this.#itemsGiven += end - start;
        yield { batch: batch.slice(start, end), fields };
        start = end;
      }
    }
  }
}
