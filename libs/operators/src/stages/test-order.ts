/** The sample is a stream's first rows, and as many again after each period. */
const SAMPLE_ROWS = 128;
const PERIOD_ROWS = 8192;
/** The weight that the earlier samples keep beside a new one. */
const DECAY = 0.5;

/** How many of the sampled rows passed one test, and how many steps that took. */
export interface TestStats {
  readonly passed: number;
  readonly steps: number;
}

/** Orders a filter's tests by what each costs for a row that it drops, and again as the data changes. */
export class TestOrder {
  /** The order to run the tests in, as their indexes in the written order. */
  current: readonly number[];
  readonly #totals: { dropped: number; steps: number }[];
  /** How many rows the current sample has. While waiting for the next sample, it is minus the rows to go. */
  #sampled = 0;

  constructor(tests: number) {
    this.#totals = Array.from({ length: tests }, () => ({ dropped: 0, steps: 0 }));
    this.current = this.#totals.map((_, test) => test);
  }

  /** Picks the rows of a batch that every test is to be tried on, spread evenly. */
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
