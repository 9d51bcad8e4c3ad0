import type { LogRecord } from '#log';
import { noteSpent } from '#threads';
import type { Job, Turns } from '../threads/turns.js';
import { PieceWriter, type ClosingPiece, type Piece } from './piece-writer.js';
import type { Writing } from './result-writers.js';

/** A piece leaves about so many times its size behind: its records, their slices, itself and its message. */
const COPIES = 4;

/** Comes with a job's first call, which saves a call of its own. */
export interface Opening {
  readonly writing: Writing;
  /** That of the next result. */
  readonly position: number;
  /** Where the response has started, if a writer that is now lost has chosen its columns there. */
  readonly start?: { readonly record: LogRecord; readonly position: number };
}

/** The writers of the responses that a worker thread serves. Each piece takes one turn. */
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
