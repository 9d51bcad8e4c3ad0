import type { Cells } from '#batch';
import { RUN_LIMITS } from '../limits.js';

const CHARACTERS_PER_STEP = 16;
/** The steps between two calls of a query's watch. They take about a millisecond. */
export const STEPS_PER_WATCH = 20_000;

/** A callback that may throw to stop a query. With `isIndexing`, the query waits for a catalogue's shared index. */
export type Watch = (isIndexing?: boolean) => void;

function tooMuch(limit: number, where: string): Error {
  return new Error(
    `the query takes more than ${limit} steps on ${where}; look for nested loops, for very long sequences or strings, and for a catalogue that is read without an equality or a bound on sky:distance`,
  );
}

/**
 * Counts the steps of a query, and throws past its limits. Whatever is built costs steps too, so this also bounds the
 * memory of an expression. It counts rather than times, so that a busy machine fails no query.
 */
export class WorkMeter {
  /** Called every so many steps. Once it has thrown, each further step calls it, so no `catch` can hide that. */
  watch: Watch | undefined;
  #unwatched = 0;
  #onBatch = 0;
  #beforeYield = 0;
  #onRow = 0;
  #row = -1;

  constructor(private readonly place: { readonly row: number }) {}

  get onBatch(): number {
    return this.#onBatch;
  }

  startBatch(): void {
    this.#onBatch = this.#beforeYield = 0;
    this.#row = -1;
  }

  /** Notes that the query has let others run, after which the batch may take as many steps again. */
  resumeAfterYield(): void {
    this.#beforeYield += this.#onBatch;
    this.#onBatch = 0;
    if (this.#beforeYield > RUN_LIMITS.stepsAcrossYields)
      throw tooMuch(RUN_LIMITS.stepsAcrossYields, 'one batch of items');
  }

  /** Counts steps that belong to no single row. */
  spendOnBatch(steps: number): void {
    this.#onBatch += steps;
    this.spendUnlimited(steps);
    if (this.#onBatch > RUN_LIMITS.stepsPerBatch) throw tooMuch(RUN_LIMITS.stepsPerBatch, 'one batch of items');
  }

  /** Counts steps for the current row, and for its batch. */
  spend(steps: number): void {
    this.#onRow = this.place.row === this.#row ? this.#onRow + steps : steps;
    this.#row = this.place.row;
    if (this.#onRow > RUN_LIMITS.stepsPerItem) throw tooMuch(RUN_LIMITS.stepsPerItem, 'one item');
    this.spendOnBatch(steps);
  }

  spendOnText(characters: number): void {
    this.spend(Math.floor(characters / CHARACTERS_PER_STEP));
  }

  /** Counts steps only towards the next call of `watch`, for work that has limits of its own. */
  spendUnlimited(steps: number): void {
    this.#unwatched += steps;
    if (this.#unwatched <= STEPS_PER_WATCH) return;
    this.watch?.();
    this.#unwatched = 0;
  }
}

/** Cells whose text costs steps, wherever a node is asked for it. */
export class MeteredCells implements Cells {
  constructor(
    readonly source: Cells,
    private readonly work: WorkMeter,
  ) {}

  number(base: number, cell: number): number {
    return this.source.number(base, cell);
  }

  text(base: number, cell: number): string {
    const text = this.source.text(base, cell);
    this.work.spendOnText(text.length);
    return text;
  }

  copy(...[base, cell, out]: Parameters<Cells['copy']>): void {
    const start = out.length;
    this.source.copy(base, cell, out);
    this.work.spendOnText(out.length - start);
  }
}
