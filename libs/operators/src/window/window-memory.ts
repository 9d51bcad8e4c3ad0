import { isNumeric, textOf } from '#batch';
import type { Aggregator } from '#functions';
import { RUN_LIMITS } from '../limits.js';
import { charactersIn } from './collected-values.js';
import type { CollectedSlice, WindowGroup, Slice } from './window-group.js';

/** Text and bookkeeping are counted as the number of values that take about the same memory. */
export const CHARACTERS_PER_VALUE = 64;
const BOOKKEEPING_VALUES = 2;

/** Counts the values that a query's open windows hold, and throws past the limit. */
export class WindowMemory {
  readonly #valuesPerSlice: number;
  /** The positions of the aggregates that keep one of their values, which may be a long text. */
  readonly #keepers: readonly number[];
  #values = 0;

  constructor(private readonly aggregators: readonly Aggregator[]) {
    this.#valuesPerSlice = BOOKKEEPING_VALUES + aggregators.length;
    this.#keepers = aggregators.flatMap(({ takes }, i) => (takes === 'ordered' || takes === 'heads' ? [i] : []));
  }

  get values(): number {
    return this.#values;
  }

  countGroup({ keyText }: WindowGroup, sign: 1 | -1): void {
    this.add(sign * (this.#valuesPerSlice + Math.floor(keyText.length / CHARACTERS_PER_VALUE)));
  }

  /** Counts a slice that is new or has changed. */
  countSlice(slice: Slice): void {
    let values = this.#valuesOfStates(slice.states);
    if (slice.collected) values += Math.floor(charactersIn(slice) / CHARACTERS_PER_VALUE);
    this.add(values - slice.values);
    slice.values = values;
  }

  /** How many values a closed window counts as. Closed windows have a limit of their own. */
  valuesOf(states: readonly unknown[], slices: readonly CollectedSlice[], keyText: string): number {
    const characters = slices.reduce((sum, slice) => sum + charactersIn(slice), keyText.length);
    return this.#valuesOfStates(states) + slices.length + Math.floor(characters / CHARACTERS_PER_VALUE);
  }

  add(values: number): void {
    this.#values += values;
    if (this.#values <= RUN_LIMITS.windowValues) return;
    throw new Error(
      `the query's open windows hold more than ${RUN_LIMITS.windowValues} values; use a larger step, fewer keys or fewer aggregates`,
    );
  }

  #valuesOfStates(states: readonly unknown[]): number {
    let values = this.#valuesPerSlice;
    for (const i of this.#keepers) {
      const kept = this.aggregators[i].result(states[i]);
      if (!isNumeric(kept)) values += Math.floor(textOf(kept).length / CHARACTERS_PER_VALUE);
    }
    return values;
  }
}
