import type { LogRecord } from '#log';
import { noteSpent, type Remote } from '#threads';
import { Interrupted, type Lease } from '../threads/gateway-threads.js';
import type { WorkerApi } from '../threads/protocol.js';
import type { Job } from '../threads/turns.js';
import type { Piece } from './piece-writer.js';
import { COPIES, type Opening } from './piece-writers.js';
import type { Encoding } from './result-encodings.js';
import { choosesColumns, defersResults } from './result-writers.js';

interface Surroundings {
  leaseThread(): Lease;
  /** Reads the record that holds the response's first result. */
  readFirstRecord(): Promise<LogRecord | undefined>;
}

function endOf({ first, count }: LogRecord): number {
  return first + count;
}

/**
 * The main thread's side of a response's `ChunkWriter`. It pins a worker thread when it first needs one. A chunk is
 * written only when it is asked for, so a slow reader costs no more than the records of one read and one chunk.
 */
export class ResultFormatter {
  /** The position of the next result to write. */
  #position: number;
  #lease: Lease | undefined;
  /** Whether a new writer in another thread could take over. */
  #canMove = true;
  #isDiscarded = false;

  constructor(
    private readonly encoding: Encoding,
    private readonly after: number,
    private readonly surroundings: Surroundings,
  ) {
    this.#position = after;
  }

  /** Yields the chunks of these records. The first record must hold the next result. */
  async *format(records: readonly LogRecord[]): AsyncGenerator<Piece, void> {
    const { asStored } = this.encoding;
    if (!asStored) return yield* this.#formatInThread(records);
    for (const record of records) {
      if (record.first < this.#position) yield* this.#formatInThread([record]);
      else yield { bytes: asStored(record), position: (this.#position = endOf(record)) };
    }
  }

  /** Yields the rest of the document, after the last result. */
  async *close(): AsyncGenerator<Buffer> {
    for (let isLast = false; !isLast;) {
      const piece = await this.#call((api, job, opening) => api.closeResults(job, opening));
      this.#canMove = false;
      isLast = piece.isLast;
      yield piece.bytes;
    }
  }

  /** Frees the writer with its temporary files, and drops a chunk that still waits for its turn. */
  discard(): void {
    this.#isDiscarded = true;
    // A thread that has died has freed them too.
    this.#lease?.call((api, job) => api.discardResults(job)).catch(() => undefined);
    this.#release();
  }

  async *#formatInThread(records: readonly LogRecord[]): AsyncGenerator<Piece, void> {
    const last = records.at(-1);
    for (let unsent = records; last && this.#position < endOf(last); unsent = []) {
      const piece = await this.#call((api, job, opening) => {
        const unwritten = opening ? records.filter((record) => endOf(record) > opening.position) : unsent;
        return api.writeResults(job, opening, unwritten);
      });
      this.#position = piece.position;
      this.#canMove = !defersResults(this.encoding.writing);
      yield piece;
      noteSpent(COPIES * piece.bytes.length);
    }
  }

  /**
   * Calls the writer, and moves to another thread if this one has died at another request. Each death of a thread fails
   * the request that caused it, so this can't repeat without end.
   */
  async #call<Result>(
    call: (api: Remote<WorkerApi>, job: Job, opening: Opening | undefined) => Promise<Result>,
  ): Promise<Result> {
    for (;;) {
      const opening = this.#lease ? undefined : await this.#opening();
      if (this.#isDiscarded) throw new Error('the reader has left');
      this.#lease ??= this.surroundings.leaseThread();
      try {
        return await this.#lease.call((api, job) => call(api, job, opening));
      } catch (error) {
        if (!(error instanceof Interrupted && this.#canMove)) throw error;
        this.#release();
      }
    }
  }

  async #opening(): Promise<Opening> {
    const { writing } = this.encoding;
    const opening = { writing, position: this.#position };
    if (this.#position === this.after || !choosesColumns(writing)) return opening;
    // Retention may have removed the record meanwhile.
    const record = await this.surroundings.readFirstRecord().catch(() => undefined);
    if (!record) throw new Interrupted();
    return { ...opening, start: { record, position: this.after } };
  }

  #release(): void {
    this.#lease?.release();
    this.#lease = undefined;
  }
}
