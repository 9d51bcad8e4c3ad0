import type { LogRecord } from '#log';
import { noteSpent } from '#threads';
import type { WriterSpec } from './result-writers.js';
import type { WorkerJob, FairScheduler } from '../fair-scheduler.js';
import { ChunkWriter, type ClosingChunk, type ResultChunk } from './chunk-writer.js';

/**
 * A chunk leaves about this many times its size as garbage in each of the two threads. Both have its records, a message
 * and the chunk itself. The main thread also has the fetched bytes, and the worker has the decoded slices.
 */
export const GARBAGE_FACTOR = 4;

/** What a worker needs to create a response's writer. It comes with the job's first call, to save a round trip. */
export interface WriterSetup {
  readonly spec: WriterSpec;
  /** The position of the next result to write. */
  readonly position: number;
  /** The response's first record and position, if a writer that has since been lost chose its columns there. */
  readonly start?: { readonly record: LogRecord; readonly position: number };
}

/** The writers of the responses that a worker thread serves. Each chunk is written in one turn. */
export class ChunkWriters {
  readonly #byJob = new Map<number, ChunkWriter>();

  constructor(private readonly scheduler: FairScheduler) {}

  async next(job: WorkerJob, setup: WriterSetup | undefined, records: readonly LogRecord[]): Promise<ResultChunk> {
    const chunk = (await this.#inTurn(job, setup)).next(records);
    noteSpent(GARBAGE_FACTOR * chunk.bytes.length);
    return chunk;
  }

  async nextClosing(job: WorkerJob, setup: WriterSetup | undefined): Promise<ClosingChunk> {
    return (await this.#inTurn(job, setup)).nextClosing();
  }

  discard({ id }: WorkerJob): void {
    this.#byJob.get(id)?.discard();
    this.#byJob.delete(id);
  }

  async #inTurn(job: WorkerJob, setup: WriterSetup | undefined): Promise<ChunkWriter> {
    if (setup) this.#byJob.set(job.id, new ChunkWriter(setup.spec, (setup.start ?? setup).position));
    await this.scheduler.takeTurn(job);
    const writer = this.#byJob.get(job.id);
    if (!writer) throw new Error('the reader has left');
    if (setup?.start) writer.takeOver(setup.start.record, setup.position);
    return writer;
  }
}
