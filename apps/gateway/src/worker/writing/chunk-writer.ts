import { MEGABYTE, NOTHING } from '#formats';
import type { LogRecord } from '#log';
import { sliceResults, type ResultSlices } from '#records';
import { choosesColumns, createResultWriter, type ResultWriter, type WriterSpec } from './result-writers.js';

/** A chunk ends with the slice of results that takes it past this time or this size. */
const CHUNK_MAX = { ms: 10, bytes: MEGABYTE };
/** A slice, which is the results that are written in one call, has about this many stored bytes. */
const SLICE_BYTES = 64 * 1024;
/** If the first batch decides the columns, it is written as one slice unless it is larger than this. */
const FIRST_BATCH_BYTES = 2 * MEGABYTE;
/** A decoded record can take far more memory than its bytes, so it is dropped if the reader pauses this long. */
const DECODED_KEPT_MS = 1000;

export interface ResultChunk {
  readonly bytes: Buffer;
  /** The position of the first result after this chunk. */
  readonly position: number;
}

export interface ClosingChunk {
  readonly bytes: Buffer;
  readonly isLast: boolean;
}

/** Writes one response's results in a worker thread, one small chunk at a time. */
export class ChunkWriter {
  readonly #writer: ResultWriter;
  #sliceBytes: number;
  /** The records that still have unwritten results. */
  #records: LogRecord[] = [];
  /** The decoded form of the first of those records. */
  #slices: ResultSlices | undefined;
  #forgetTimer: NodeJS.Timeout | undefined;
  #closing: Iterator<Buffer, unknown> | undefined;
  #failure: Error | undefined;

  constructor(
    private readonly spec: WriterSpec,
    private position: number,
  ) {
    this.#writer = createResultWriter(spec, position);
    this.#sliceBytes = choosesColumns(spec) ? FIRST_BATCH_BYTES : SLICE_BYTES;
  }

  /** Goes on at `position` for a lost writer. It first rewrites that writer's first record, to get the same columns. */
  takeOver(firstRecord: LogRecord, position: number): void {
    this.#records = [firstRecord];
    this.#writeSlice();
    this.#records = [];
    this.#slices = undefined;
    this.position = position;
  }

  /** Writes the next chunk. `records` continue those from earlier calls, and may be empty. */
  next(records: readonly LogRecord[]): ResultChunk {
    clearTimeout(this.#forgetTimer);
    this.#records = this.#records.concat(records);
    const bytes = this.#gather(() => this.#writeSlice());
    if (this.#slices) this.#forgetTimer = setTimeout(() => (this.#slices = undefined), DECODED_KEPT_MS);
    return { bytes, position: this.position };
  }

  /** Writes the next chunk of what follows the last result, such as a document's end. */
  nextClosing(): ClosingChunk {
    const closing = (this.#closing ??= this.#writer.close()[Symbol.iterator]());
    let isLast = false;
    const bytes = this.#gather(() => {
      const next = closing.next();
      isLast = next.done === true;
      return next.done ? undefined : next.value;
    });
    return { bytes, isLast };
  }

  discard(): void {
    clearTimeout(this.#forgetTimer);
    this.#writer.discard?.();
  }

  /** Calls `write` until the chunk is full. After a failure it returns what it has, and the next call throws. */
  #gather(write: () => Buffer | undefined): Buffer {
    if (this.#failure) throw this.#failure;
    const deadlineMs = performance.now() + CHUNK_MAX.ms;
    const written: Buffer[] = [];
    let size = 0;
    try {
      for (let bytes; (bytes = write());) {
        written.push(bytes);
        size += bytes.length;
        if (size >= CHUNK_MAX.bytes || performance.now() >= deadlineMs) break;
      }
    } catch (error) {
      this.#failure = error as Error;
    }
    return written.length === 1 ? written[0] : Buffer.concat(written);
  }

  #writeSlice(): Buffer | undefined {
    const record = this.#records.at(0);
    if (!record) return undefined;
    const slices = (this.#slices ??= sliceResults(record.bytes, NOTHING));
    const start = this.position - record.first;
    let end = start;
    for (let size = 0; end < record.count && size < this.#sliceBytes; end++) size += slices.bytesOf(end);
    const bytes = this.#writer.write(slices.slice(start, end), this.position);
    this.position = record.first + end;
    this.#sliceBytes = SLICE_BYTES;
    if (end === record.count) {
      this.#records.shift();
      this.#slices = undefined;
    }
    return bytes;
  }
}
