import { Expired, SharedCall } from '#common';
import type { PartitionReader } from '#kafka';
import type { Extent, LogRecord, LogReadResult } from '../../log.js';
import { chunksOf, RecordJoiner, type RecordChunk } from './chunks.js';

const READ_BYTES = 4 * 2 ** 20;
const PROBE_BYTES = 16 * 1024;
const BOOKMARKS_MAX = 256;

export interface ScannedRecords extends LogReadResult {
  /** The offset at which the read stopped. */
  readonly next: number;
  readonly logStart: number;
}

/** Reads a partition by position. It finds a position's offset by bisection, or by a bookmark from an earlier read. */
export class RecordReader {
  /** For recently reached positions, an offset from which reading on will find the position's record. */
  readonly #bookmarks = new Map<number, number>();
  readonly #retained = new SharedCall(async () => {
    const logStart = await this.partition.start();
    return logStart === 0 ? 0 : (await this.#firstRecord(logStart, Infinity))?.first;
  });

  constructor(private readonly partition: PartitionReader) {}

  async read(position: number): Promise<ScannedRecords> {
    const records: LogRecord[] = [];
    let offset = this.#bookmarks.get(position) ?? (await this.#search(position));
    const joiner = new RecordJoiner();
    for (;;) {
      const { messages, next, stableEnd, logStart } = await this.partition.fetch(offset, { maxBytes: READ_BYTES });
      for (const chunk of chunksOf(messages)) {
        const { first, count } = chunk;
        const bytes = joiner.add(chunk);
        if (!bytes) continue;
        if (first > position && records.length > 0) return { records, next: offset, logStart };
        if (first > position) throw new Expired(first);
        if (count === 0) return { records, closing: bytes, next, logStart };
        if (first + count <= position) continue;
        records.push({ first, count, bytes });
        position = first + count;
      }
      offset = next;
      if (records.length === 0 && next < stableEnd) continue;
      this.#bookmark(position, joiner.unfinishedAt ?? next);
      return { records, next, logStart };
    }
  }

  /** Works out the extent from the records that are stored. It is empty if retention has removed them all. */
  async extent(): Promise<Extent> {
    const [logStart, stableEnd] = await Promise.all([this.partition.start(), this.partition.stableEnd()]);
    const last = await this.#lastChunk(logStart, stableEnd);
    if (!last) return { start: 0, end: 0 };
    const end = last.first + last.count;
    const closing = last.count === 0 ? (await this.read(end)).closing : undefined;
    return { start: logStart === 0 ? 0 : ((await this.#firstRecord(logStart, stableEnd))?.first ?? end), end, closing };
  }

  /** The oldest position that is still stored, or undefined if retention has removed all records. */
  retainedFrom(): Promise<number | undefined> {
    return this.#retained.ask();
  }

  async #search(position: number): Promise<number> {
    let low = await this.partition.start();
    for (let high = position === 0 ? low : await this.partition.stableEnd(); high - low > 1;) {
      const middle = Math.floor((low + high) / 2);
      const found = await this.#firstRecord(middle, high);
      if (found && found.first <= position) low = found.offset;
      else high = middle;
    }
    return low;
  }

  async #firstRecord(offset: number, end: number): Promise<RecordChunk | undefined> {
    while (offset < end) {
      const { messages, next, stableEnd } = await this.partition.fetch(offset, { maxBytes: PROBE_BYTES });
      const found = chunksOf(messages).find((chunk) => chunk.index === 0 && chunk.offset < end);
      if (found) return found;
      offset = next;
      end = Math.min(end, stableEnd);
    }
    return undefined;
  }

  async #lastChunk(logStart: number, end: number): Promise<RecordChunk | undefined> {
    for (let span = 2; end > logStart; span *= 4) {
      const from = Math.max(logStart, end - span);
      let last: RecordChunk | undefined;
      for (let offset = from; offset < end;) {
        const { messages, next, stableEnd } = await this.partition.fetch(offset, { maxBytes: READ_BYTES });
        last = chunksOf(messages).at(-1) ?? last;
        offset = next;
        end = Math.min(end, stableEnd);
      }
      if (last) return last;
      end = from;
    }
    return undefined;
  }

  #bookmark(position: number, offset: number): void {
    this.#bookmarks.delete(position);
    const [oldest] = this.#bookmarks.set(position, offset).keys();
    if (this.#bookmarks.size > BOOKMARKS_MAX) this.#bookmarks.delete(oldest);
  }
}
