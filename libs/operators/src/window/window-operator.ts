import type { Atomic } from '#batch';
import { COLLECT, partsOf, type Window } from '#plan';
import { compileAggregate, type CompiledAggregate } from '../expressions/aggregates.js';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, Scope } from '../expressions/scope.js';
import { compileValue, reporter } from '../expressions/values.js';
import { RUN_LIMITS } from '../limits.js';
import type { Operator, Selection } from '../operator.js';
import type { StateEntries } from '../state.js';
import { Collection } from './collection.js';
import type { Lane } from './lane.js';
import { Lanes } from './lanes.js';
import { compilePaneAggregate, type PaneState } from './panes.js';
import { SharedSlices, type FeedRun } from './shared-slices.js';
import { WindowRows } from './window-rows.js';

/** Each value of a closing window is merged, formatted and stored. */
const STEPS_PER_RESULT = 10;
const NO_KEYS: readonly Atomic[] = [];

interface Clock {
  /** The items added so far. */
  arrivals: number;
  /** Time windows up to this one have closed. */
  closed: number;
}

/** What count, time and whole-stream windows have in common: keys, aggregates, output and checkpoints. */
export abstract class WindowOperator implements Operator {
  protected readonly lanes: Lanes;
  protected readonly clock: Clock;
  protected readonly output: WindowRows;
  protected readonly slices: SharedSlices;
  readonly #aggregates: readonly CompiledAggregate[];
  readonly #collections: readonly Collection[];
  readonly #keys: readonly Evaluate<Atomic | undefined>[];
  readonly #aggregateParts: number;
  readonly #isPartial: boolean;
  #savedClock: Clock;

  constructor(
    plan: Window,
    protected readonly scope: Scope,
    saved: StateEntries | undefined,
  ) {
    const readsPanes = plan.window.over === 'count' && plan.window.pane !== undefined;
    this.#isPartial = plan.isPartial ?? false;
    this.#aggregates = plan.aggregates.map((aggregate, index) => {
      if (aggregate.name === COLLECT) return new Collection(aggregate, index);
      return readsPanes ? compilePaneAggregate(aggregate) : compileAggregate(aggregate, compiler);
    });
    this.#collections = this.#aggregates.filter((aggregate) => aggregate instanceof Collection);
    this.#aggregateParts = plan.aggregates.reduce((sum, { input }) => sum + partsOf(input), 1);
    this.#keys = plan.keys.map((key) => {
      const [value, missing] = [compileValue(key, compiler), reporter(key, 'is missing, so the item is in no window')];
      const parts = partsOf(key);
      return () => {
        scope.work.spendOnBatch(parts);
        // A pane always has its key, but an empty string travels as a missing value.
        return value(scope) ?? (readsPanes || plan.groupsMissing ? '' : missing(scope));
      };
    });
    this.lanes = new Lanes(
      this.#aggregates.map(({ aggregator }) => aggregator),
      saved,
    );
    this.#savedClock = (saved?.get('clock') as Clock | undefined) ?? { arrivals: 0, closed: -Infinity };
    this.clock = { ...this.#savedClock };
    this.output = new WindowRows(plan);
    this.slices = new SharedSlices(plan, this.#aggregates, scope);
  }

  abstract push(input: Selection): Selection;

  drainInto(changes: StateEntries): void {
    this.lanes.drainInto(changes);
    if (this.clock.arrivals === this.#savedClock.arrivals && this.clock.closed === this.#savedClock.closed) return;
    this.#savedClock = { ...this.clock };
    changes.set('clock', this.#savedClock);
  }

  protected get hasKeys(): boolean {
    return this.#keys.length > 0;
  }

  /** The lane of the scope's row; undefined, and reported, if it can have none. */
  protected laneOfRow(): Lane | undefined {
    const keys: readonly (Atomic | undefined)[] =
      this.#keys.length === 0 ? NO_KEYS : this.#keys.map((key) => key(this.scope));
    if (keys.includes(undefined)) return undefined;
    const lane = this.lanes.open(keys as Atomic[]);
    if (!lane)
      this.scope.report(`the window has ${RUN_LIMITS.windowKeys} keys open, so items with new keys are left out`);
    return lane;
  }

  /** Adds the scope's row to the windows `first` to `last`. */
  protected addRow(lane: Lane, first: number, last: number): void {
    this.clock.arrivals++;
    const slice = lane.add(first, last, this.#feed);
    if (this.#collections.length === 0) return;
    for (const collection of this.#collections) collection.add(this.scope, slice);
    this.lanes.changed(lane, slice);
  }

  /** The same for the selection's rows from one place up to another. */
  protected addRun(lane: Lane, first: number, last: number, feed: FeedRun, from: number, to: number): void {
    this.clock.arrivals += to - from;
    this.scope.work.spendOnBatch((to - from) * this.#aggregateParts);
    lane.add(first, last, (states) => feed(states, from, to));
  }

  readonly #feed = (states: unknown[]): void => {
    this.scope.work.spendOnBatch(this.#aggregateParts);
    for (let i = 0; i < states.length; i++) this.#aggregates[i].feed(this.scope, states[i], this.clock.arrivals);
  };

  protected emit(lane: Lane, start?: number, end?: number): void {
    this.scope.work.spendOnBatch(STEPS_PER_RESULT * this.#aggregates.length);
    const slices = this.#collections.length > 0 ? lane.nextSlices : [];
    const states = lane.closeNext();
    if (this.#isPartial) return this.output.addPane(lane.keys, states as PaneState[]);
    const results = this.#aggregates.map((aggregate, i) =>
      aggregate instanceof Collection ? aggregate.result(slices) : aggregate.aggregator.result(states[i]),
    );
    this.output.add([start, end, ...lane.keys, ...results]);
  }
}
