import type { Atomic } from '#batch';
import { COLLECT, partsOf, type Window } from '#plan';
import { compileAggregate, type CompiledAggregate } from '../expressions/aggregates.js';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, RowScope } from '../expressions/scope.js';
import { compileValue, reporter } from '../expressions/values.js';
import type { Operator, RowSelection, StateEntries } from '../core/operator.js';
import { CollectedValues } from './collected-values.js';
import type { CollectedSlice, WindowGroup, Slice } from './window-group.js';
import { WindowGroups } from './window-groups.js';
import { compilePaneAggregate, type PaneState } from './panes.js';
import { SharedSlices, type FeedRun } from './shared-slices.js';
import { WindowRows, type WindowPlace } from './window-rows.js';

/** Each value of a closing window is merged, formatted and stored. */
const STEPS_PER_RESULT = 10;
/** Finding a row's windows by its keys, or opening them, takes about as long as this many steps. */
const STEPS_PER_KEYED_ROW = 100;
const NO_KEYS: readonly Atomic[] = [];

interface Clock {
  /** How many items have been added so far. */
  arrivals: number;
  /** Time windows up to this one have closed. */
  closed: number;
  /** Time windows up to this one are no longer kept, so a late item can't correct them. */
  forgotten: number;
  /** How many late items no corrected row has shown yet. */
  lateItems: number;
  /** The latest time of finite input. */
  latest: number;
}

function clockFrom(saved: Partial<Clock> = {}): Clock {
  // A checkpoint without `forgotten` has kept no closed window.
  const { arrivals = 0, closed = -Infinity, forgotten = closed, lateItems = 0, latest = -Infinity } = saved;
  return { arrivals, closed, forgotten, lateItems, latest };
}

/** What count, time and whole-stream windows have in common: keys, aggregates, output and checkpoints. */
export abstract class WindowOperator implements Operator {
  protected readonly groups: WindowGroups;
  protected readonly clock: Clock;
  protected readonly output: WindowRows;
  protected readonly slices: SharedSlices;
  protected readonly collections: readonly CollectedValues[];
  readonly #aggregates: readonly CompiledAggregate[];
  readonly #keys: readonly Evaluate<Atomic | undefined>[];
  readonly #aggregateParts: number;
  readonly #isPartial: boolean;
  #savedClock: Clock;

  constructor(
    plan: Window,
    protected readonly scope: RowScope,
    saved: StateEntries | undefined,
  ) {
    const readsPanes = plan.window.over === 'count' && plan.window.pane !== undefined;
    this.#isPartial = plan.isPartial ?? false;
    this.#aggregates = plan.aggregates.map((aggregate, index) => {
      if (aggregate.name === COLLECT) return new CollectedValues(aggregate, index);
      return readsPanes ? compilePaneAggregate(aggregate) : compileAggregate(aggregate, compiler);
    });
    this.collections = this.#aggregates.filter((aggregate) => aggregate instanceof CollectedValues);
    this.#aggregateParts = plan.aggregates.reduce((sum, { input }) => sum + partsOf(input), 1);
    this.#keys = plan.keys.map((key) => {
      const value = compileValue(key, compiler);
      const missing = reporter(key, 'is missing, so the item is in no window');
      const parts = partsOf(key);
      return () => {
        scope.work.spendOnBatch(parts);
        // A pane always has its key, but an empty string travels as a missing value.
        return value(scope) ?? (readsPanes || plan.groupsMissing ? '' : missing(scope));
      };
    });
    const aggregators = this.#aggregates.map(({ aggregator }) => aggregator);
    this.groups = new WindowGroups(aggregators, saved);
    this.#savedClock = clockFrom(saved?.get('clock') as Partial<Clock> | undefined);
    this.clock = { ...this.#savedClock };
    this.output = new WindowRows(plan);
    this.slices = new SharedSlices(plan, this.#aggregates, scope);
  }

  abstract push(input: RowSelection): RowSelection;

  drainInto(changes: StateEntries): void {
    this.groups.drainInto(changes);
    const { arrivals, closed, latest } = this.#savedClock;
    // The clock's other members change only with these.
    if (this.clock.arrivals === arrivals && this.clock.closed === closed && this.clock.latest === latest) return;
    this.#savedClock = { ...this.clock };
    changes.set('clock', this.#savedClock);
  }

  protected get hasKeys(): boolean {
    return this.#keys.length > 0;
  }

  /** The keys of the scope's row. If one is missing, that is reported and the result is undefined. */
  protected keysOfRow(): readonly Atomic[] | undefined {
    if (this.#keys.length === 0) return NO_KEYS;
    this.scope.work.spendUnlimited(STEPS_PER_KEYED_ROW);
    const keys = this.#keys.map((key) => key(this.scope));
    return keys.includes(undefined) ? undefined : (keys as Atomic[]);
  }

  protected groupOfRow(): WindowGroup | undefined {
    const keys = this.keysOfRow();
    return keys && this.groups.open(keys);
  }

  protected emptyStates(): unknown[] {
    return this.#aggregates.map(({ aggregator }) => aggregator.empty());
  }

  /** Adds the scope's row to the windows `first` to `last`. */
  protected addRow(group: WindowGroup, first: number, last: number): void {
    this.clock.arrivals++;
    const slice = group.add(first, last, this.feedRow);
    if (this.collections.length === 0) return;
    for (const collection of this.collections) collection.add(this.scope, slice);
    this.groups.changed(group, slice);
  }

  /** Like `addRow`, for the selection's rows with the indexes `from` up to `to`. */
  protected addRun(group: WindowGroup, first: number, last: number, feed: FeedRun, from: number, to: number): void {
    this.clock.arrivals += to - from;
    this.scope.work.spendOnBatch((to - from) * this.#aggregateParts);
    group.add(first, last, (states) => feed(states, from, to));
  }

  /** Like `addRow`, for the items of a slice that has been taken out of its group. */
  protected addSlice(group: WindowGroup, taken: Slice): void {
    const slice = group.add(taken.first, taken.last, (states) =>
      this.#aggregates.forEach(({ aggregator }, i) => aggregator.merge(states[i], taken.states[i])),
    );
    if (this.collections.length === 0) return;
    for (const collection of this.collections) collection.merge(slice, taken);
    this.groups.changed(group, slice);
  }

  /** Adds the scope's row to each aggregate's state. */
  protected readonly feedRow = (states: unknown[]): void => {
    this.scope.work.spendOnBatch(this.#aggregateParts);
    for (let i = 0; i < states.length; i++) this.#aggregates[i].feed(this.scope, states[i], this.clock.arrivals);
  };

  /** The slices in which the group's next window keeps values for plugins. */
  protected collectedIn(group: WindowGroup): CollectedSlice[] {
    return this.collections.length > 0 ? group.nextSlices : [];
  }

  /** Closes the group's next window for good, and gives its only row. */
  protected emit(group: WindowGroup, start?: number, end?: number): void {
    const slices = this.collectedIn(group);
    this.emitRow({ start, end, revision: 0 }, group.keys, group.closeNext(), slices);
  }

  protected emitRow(place: WindowPlace, keys: readonly Atomic[], states: unknown[], slices: CollectedSlice[]): void {
    this.scope.work.spendOnBatch(STEPS_PER_RESULT * this.#aggregates.length);
    if (this.#isPartial) return this.output.addPane(keys, states as PaneState[]);
    const results = this.#aggregates.map((aggregate, i) =>
      aggregate instanceof CollectedValues ? aggregate.result(slices) : aggregate.aggregator.result(states[i]),
    );
    this.output.add(place, keys, results);
  }
}
