import type { LogRecord } from '#log';
import { noteSpent } from '#threads';
import type { Job, Turns } from '../threads/turns.js';
import { PieceWriter, type ClosingPiece, type Piece } from './piece-writer.js';
import type { Writing } from './result-writers.js';

/**
 * A chunk leaves about this many times its size as garbage in each of the two threads. Both have its records, a message
 * and the chunk itself. The main thread also has the fetched bytes, and the worker has the decoded slices.
 */
export const COPIES = 4;

/** What a worker needs to create a response's writer. It comes with the job's first call, to save a round trip. */
export interface Opening {
  readonly writing: Writing;
  /** The position of the next result to write. */
  readonly position: number;
  /** The response's first record and position, if a writer that has since been lost chose its columns there. */
  readonly start?: { readonly record: LogRecord; readonly position: number };
}

/** The writers of the responses that a worker thread serves. Each chunk is written in one turn. */
export class PieceWriters {
  readonly #byJob = new Map<number, PieceWriter>();

  constructor(private readonly turns: Turns) {}

  async next(job: Job, opening: Opening | undefined, records: readonly LogRecord[]): Promise<Piece> {
    const piece = (await this.#inTurn(job, opening)).next(records);
    noteSpent(COPIES * piece.bytes.length);
    return piece;
  }

  async nextClosing(job: Job, opening: Opening | undefined): Promise<ClosingPiece> {
    return (await this.#inTurn(job, opening)).nextClosing();
  }

  discard({ id }: Job): void {
    this.#byJob.get(id)?.discard();
    this.#byJob.delete(id);
  }

  async #inTurn(job: Job, opening: Opening | undefined): Promise<PieceWriter> {
    if (opening) this.#byJob.set(job.id, new PieceWriter(opening.writing, (opening.start ?? opening).position));
    await this.turns.take(job);
    const writer = this.#byJob.get(job.id);
    if (!writer) throw new Error('the reader has left');
    if (opening?.start) writer.takeOver(opening.start.record, opening.position);
    return writer;
  }
}
