import type { LogRecord } from '#log';
import { noteSpent, type Remote } from '#threads';
import { ThreadInterrupted, type PinnedThread } from '../gateway-threads.js';
import type { WorkerJob } from '../worker/fair-scheduler.js';
import type { WorkerApi } from '../worker/protocol.js';
import type { ResultChunk } from '../worker/writing/chunk-writer.js';
import { GARBAGE_FACTOR, type WriterSetup } from '../worker/writing/chunk-writers.js';
import type { ResultEncoding } from './result-encodings.js';
import { choosesColumns, defersResults } from '../worker/writing/result-writers.js';

interface FormatterContext {
  pinThread(): PinnedThread;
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
  #thread: PinnedThread | undefined;
  /** Whether a new writer in another thread could take over. */
  #canMove = true;
  #isDiscarded = false;

  constructor(
    private readonly encoding: ResultEncoding,
    private readonly after: number,
    private readonly context: FormatterContext,
  ) {
    this.#position = after;
  }

  /** Yields the chunks of these records. The first record must hold the next result. */
  async *format(records: readonly LogRecord[]): AsyncGenerator<ResultChunk, void> {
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
      const chunk = await this.#call((api, job, setup) => api.closeResults(job, setup));
      this.#canMove = false;
      isLast = chunk.isLast;
      yield chunk.bytes;
    }
  }

  /** Frees the writer with its temporary files, and drops a chunk that still waits for its turn. */
  discard(): void {
    this.#isDiscarded = true;
    // A thread that has died has freed them too.
    this.#thread?.call((api, job) => api.discardResults(job)).catch(() => undefined);
    this.#release();
  }

  async *#formatInThread(records: readonly LogRecord[]): AsyncGenerator<ResultChunk, void> {
    const last = records.at(-1);
    for (let unsent = records; last && this.#position < endOf(last); unsent = []) {
      const chunk = await this.#call((api, job, setup) => {
        const unwritten = setup ? records.filter((record) => endOf(record) > setup.position) : unsent;
        return api.writeResults(job, setup, unwritten);
      });
      this.#position = chunk.position;
      this.#canMove = !defersResults(this.encoding.spec);
      yield chunk;
      noteSpent(GARBAGE_FACTOR * chunk.bytes.length);
    }
  }

  /**
   * Calls the writer, and moves to another thread if this one has died at another request. Each death of a thread fails
   * the request that caused it, so this can't repeat without end.
   */
  async #call<Result>(
    call: (api: Remote<WorkerApi>, job: WorkerJob, setup: WriterSetup | undefined) => Promise<Result>,
  ): Promise<Result> {
    for (;;) {
      const setup = this.#thread ? undefined : await this.#setup();
      if (this.#isDiscarded) throw new Error('the reader has left');
      this.#thread ??= this.context.pinThread();
      try {
        return await this.#thread.call((api, job) => call(api, job, setup));
      } catch (error) {
        if (!(error instanceof ThreadInterrupted && this.#canMove)) throw error;
        this.#release();
      }
    }
  }

  async #setup(): Promise<WriterSetup> {
    const { spec } = this.encoding;
    const setup = { spec, position: this.#position };
    if (this.#position === this.after || !choosesColumns(spec)) return setup;
    // Retention may have removed the record meanwhile.
    const record = await this.context.readFirstRecord().catch(() => undefined);
    if (!record) throw new ThreadInterrupted();
    return { ...setup, start: { record, position: this.after } };
  }

  #release(): void {
    this.#thread?.release();
    this.#thread = undefined;
  }
}
