import type { LogRecord } from '#log';
import type { Remote } from '#threads';
import { Interrupted, type Lease } from '../threads/gateway-threads.js';
import type { WorkerApi } from '../threads/protocol.js';
import type { Job } from '../threads/turns.js';
import type { Piece } from './piece-writer.js';
import type { Opening } from './piece-writers.js';
import type { Encoding } from './result-encodings.js';
import { choosesColumns } from './result-writers.js';

function endOf({ first, count }: LogRecord): number {
  return first + count;
}

/**
 * Has one response's results written in a worker thread, which it leases when it first needs one. A piece is written only
 * when it is asked for, so a slow reader costs no more than the records of one read and one piece.
 */
export class ResultFormatter {
  #lease: Lease | undefined;
  /** Whether a new writer in another thread could go on from `position`. */
  #canMove = true;
  #isDiscarded = false;

  constructor(
    private readonly encoding: Encoding,
    private readonly leaseThread: () => Lease,
    private position: number,
  ) {}

  /** The first record holds the next result. */
  async *format(records: readonly LogRecord[]): AsyncGenerator<Piece> {
    const { asStored } = this.encoding;
    if (!asStored) return yield* this.#formatInThread(records);
    for (const record of records) {
      if (record.first < this.position) yield* this.#formatInThread([record]);
      else yield { bytes: asStored(record), position: (this.position = endOf(record)) };
    }
  }

  /** The rest of the document. */
  async *close(): AsyncGenerator<Buffer> {
    for (let isLast = false; !isLast;) {
      const piece = await this.#call((api, job, opening) => api.closeResults(job, opening));
      this.#canMove = false;
      isLast = piece.isLast;
      yield piece.bytes;
    }
  }

  /** Frees the writer with its temporary files, and drops a piece that still waits for its turn. */
  discard(): void {
    this.#isDiscarded = true;
    // A thread that has died has freed them too.
    this.#lease?.call((api, job) => api.discardResults(job)).catch(() => undefined);
    this.#release();
  }

  async *#formatInThread(records: readonly LogRecord[]): AsyncGenerator<Piece> {
    const last = records.at(-1);
    for (let unsent = records; last && this.position < endOf(last); unsent = []) {
      const piece = await this.#call((api, job, opening) => {
        const unwritten = opening ? records.filter((record) => endOf(record) > opening.position) : unsent;
        return api.writeResults(job, opening, unwritten);
      });
      this.position = piece.position;
      this.#canMove = !choosesColumns(this.encoding.writing);
      yield piece;
    }
  }

  /** Each death of a thread fails the request that it was working for, so this can't repeat without end. */
  async #call<Result>(
    call: (api: Remote<WorkerApi>, job: Job, opening: Opening | undefined) => Promise<Result>,
  ): Promise<Result> {
    while (!this.#isDiscarded) {
      const opening = this.#lease ? undefined : { writing: this.encoding.writing, position: this.position };
      this.#lease ??= this.leaseThread();
      try {
        return await this.#lease.call((api, job) => call(api, job, opening));
      } catch (error) {
        if (!(error instanceof Interrupted && this.#canMove)) throw error;
        this.#release();
      }
    }
    throw new Error('the reader has left');
  }

  #release(): void {
    this.#lease?.release();
    this.#lease = undefined;
  }
}
