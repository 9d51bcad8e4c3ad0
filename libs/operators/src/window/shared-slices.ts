import { COLLECT, fingerprint, type Window } from '#plan';
import type { CompiledAggregate } from '../expressions/aggregates.js';
import type { RowScope } from '../expressions/scope.js';
import type { RowSelection } from '../core/operator.js';
import { isShareable, keyOfRows, SHARED_ROWS_MIN } from '../core/sharing.js';

const FAN_OUT = 8;

/** One aggregate's partial results over a selection: for every 8 rows, every 64, and so on. */
type Levels = readonly (readonly unknown[])[];

/** Adds the selection's rows with the indexes `from` up to `to` to each aggregate's state. */
export type FeedRun = (states: unknown[], from: number, to: number) => void;

/** Computes the levels. It throws at a bad value, which each window has to meet by itself so as to report it. */
function levelsOf(
  { aggregator, feed }: CompiledAggregate,
  { batch, rows }: RowSelection,
  speculative: RowScope,
): Levels {
  const levels: unknown[][] = [];
  speculative.batch = batch;
  for (let count = Math.floor(rows.length / FAN_OUT); count > 0; count = Math.floor(count / FAN_OUT)) {
    const below = levels.at(-1);
    const level = Array.from({ length: count }, (_, block) => {
      const state = aggregator.empty();
      for (let at = block * FAN_OUT; at < (block + 1) * FAN_OUT; at++) {
        speculative.row = rows[at];
        if (below) aggregator.merge(state, below[at]);
        else feed(speculative, state, 0);
      }
      return state;
    });
    levels.push(level);
  }
  speculative.release();
  return levels;
}

/** Lets windows of any sizes over the same rows merge common partial results, rather than each go through all rows. */
export class SharedSlices {
  /** The key under which each aggregate's levels are shared. The list is empty if they can't be shared. */
  #keys: readonly string[] | undefined;

  constructor(
    private readonly plan: Window,
    private readonly aggregates: readonly CompiledAggregate[],
    private readonly scope: RowScope,
  ) {}

  /** Returns a feed from shared results. The first window that asks gets none, so that a lone one pays nothing. */
  over(selection: RowSelection): FeedRun | undefined {
    const { aggregates, scope } = this;
    const { batch, rows } = selection;
    if (rows.length < SHARED_ROWS_MIN || (this.#keys ??= this.#findKeys()).length === 0) return undefined;
    const found = this.#keys.map((key, i) => {
      const known = batch.derived<{ askers: number; levels?: Levels }>(key, () => ({ askers: 0 }));
      try {
        if (++known.askers === 2) known.levels = levelsOf(aggregates[i], selection, scope.speculative());
      } catch {
        return undefined;
      }
      return known.levels;
    });
    if (!found.every((levels) => levels !== undefined)) return undefined;
    return (states, from, to) =>
      aggregates.forEach(({ aggregator, feed }, i) => {
        for (let at = from; at < to;) {
          let level = -1;
          let size = 1;
          while (at % (size * FAN_OUT) === 0 && at + size * FAN_OUT <= to) {
            level++;
            size *= FAN_OUT;
          }
          scope.row = rows[at];
          if (level < 0) feed(scope, states[i], 0);
          else aggregator.merge(states[i], found[i][level][at / size]);
          at += size;
        }
      });
  }

  #findKeys(): string[] {
    const { input, keys, aggregates, window } = this.plan;
    const rows = keys.length === 0 && !(window.over === 'count' && window.pane) ? keyOfRows(input) : undefined;
    // `first` and `last` can't be shared, since they go by each window's own count of arrivals.
    const canShare = aggregates.every(
      (own, i) => own.name !== COLLECT && this.aggregates[i].aggregator.takes !== 'heads' && isShareable(own.input),
    );
    return rows !== undefined && canShare ? aggregates.map((aggregate) => fingerprint(aggregate) + rows) : [];
  }
}
