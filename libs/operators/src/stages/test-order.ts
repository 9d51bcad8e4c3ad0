/** A stream's first rows, and its first after each period, are the sample. */
const SAMPLE_ROWS = 128;
const PERIOD_ROWS = 8192;
/** What a sample still weighs beside the next. */
const DECAY = 0.5;

/** What one test did on some rows. */
export interface TestStats {
  readonly passed: number;
  readonly steps: number;
}

/** Orders a filter's tests by what each costs for a row that it drops, and again as the data changes. */
export class TestOrder {
  /** The tests' places in the written order. */
  current: readonly number[];
  readonly #totals: { dropped: number; steps: number }[];
  /** Negative while it waits for the next sample. */
  #sampled = 0;

  constructor(tests: number) {
    this.#totals = Array.from({ length: tests }, () => ({ dropped: 0, steps: 0 }));
    this.current = this.#totals.map((_, test) => test);
  }

  /** Those of a batch's rows that every test is to be tried on, spread evenly. */
  sample(rows: Int32Array): Int32Array {
    if (this.#sampled < 0 && (this.#sampled = Math.min(0, this.#sampled + rows.length)) < 0) return rows.subarray(0, 0);
    const length = Math.min(rows.length, SAMPLE_ROWS - this.#sampled);
    return Int32Array.from({ length }, (_, i) => rows[Math.floor((i * rows.length) / length)]);
  }

  record(rows: number, trials: readonly TestStats[]): void {
    const totals = this.#totals;
    trials.forEach(({ passed, steps }, test) => {
      totals[test].dropped += rows - passed;
      totals[test].steps += steps;
    });
    if ((this.#sampled += rows) < SAMPLE_ROWS) return;
    const ranks = totals.map(({ dropped, steps }) => steps / (dropped + 1));
    this.current = this.current.toSorted((a, b) => ranks[a] - ranks[b]);
    for (const total of totals) Object.assign(total, { dropped: total.dropped * DECAY, steps: total.steps * DECAY });
    this.#sampled = -PERIOD_ROWS;
  }
}
