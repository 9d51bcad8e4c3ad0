import type { Aggregator } from '#functions';
import { operandsOf, type WindowAggregate } from '#plan';
import type { CompiledAggregate } from '../expressions/aggregates.js';
import { compiler } from '../expressions/compiler.js';
import type { RowScope } from '../expressions/scope.js';
import { RUN_LIMITS } from '../limits.js';
import { compileTuples, encodeTuple } from '../expressions/plugins/inputs.js';
import type { CollectedSlice } from './window-group.js';

const STATELESS: Aggregator = { takes: 'items', empty: () => null, add() {}, merge() {}, result: () => undefined };

/** Keeps a window's values for a plugin's aggregate. They stay in their slices, as merged states would repeat them. */
export class CollectedValues implements CompiledAggregate {
  readonly aggregator = STATELESS;
  readonly #tuples: ReturnType<typeof compileTuples>;

  /** `index` is the aggregate's index among the window's aggregates. */
  constructor(
    { input, columns = [] }: WindowAggregate,
    private readonly index: number,
  ) {
    this.#tuples = compileTuples(operandsOf(input), columns, compiler);
  }

  readonly feed = (): void => {};

  add(scope: RowScope, slice: CollectedSlice): void {
    for (const tuple of this.#tuples(scope)) this.#append(slice, `,${encodeTuple(tuple)}`);
  }

  merge(into: CollectedSlice, from: CollectedSlice): void {
    this.#append(into, from.collected?.[this.index] ?? '');
  }

  /** The tuples of all the slices, as one JSON array. */
  result(slices: readonly CollectedSlice[]): string {
    const tuples = slices.map(({ collected }) => collected?.[this.index] ?? '').join('');
    return `[${tuples.slice(1)}]`;
  }

  #append(slice: CollectedSlice, text: string): void {
    const collected = (slice.collected ??= {});
    collected[this.index] = (collected[this.index] ?? '') + text;
    if (charactersIn(slice) <= RUN_LIMITS.collectedCharacters) return;
    throw new Error(
      `a window keeps more than ${RUN_LIMITS.collectedCharacters} characters for a plugin between two of its bounds; use a smaller window or step`,
    );
  }
}

export function charactersIn({ collected = {} }: CollectedSlice): number {
  return Object.values(collected).reduce((sum, { length }) => sum + length, 0);
}
