import { setImmediate } from 'node:timers/promises';
import { printExpr, type Window, type WindowSpec } from '#plan';
import type { RowScope } from '../expressions/scope.js';
import { reporter } from '../expressions/values.js';
import { RUN_LIMITS } from '../limits.js';
import type { Awaitable, Operator, RowSelection, StateEntries } from '../core/operator.js';
import { ClosedWindows, sliceIn, type ClosedWindow, type WindowContents } from './closed-windows.js';
import { Grid } from './grid.js';
import { ItemTimes, type BatchTimes } from './item-times.js';
import type { WindowGroup } from './window-group.js';
import { keyTextOf } from './window-groups.js';
import { Schedule } from './schedule.js';
import type { FeedRun } from './shared-slices.js';
import { Spill, type SpillStore } from './spill.js';
import { WindowOperator } from './window-operator.js';

/** What a spill leaves in memory may grow by this share before the next, so spills that free little get rarer. */
const SPILL_GROWTH = 0.25;
const LAST_WINDOW = Number.MAX_SAFE_INTEGER;

const DROPPED = 'came too late for a window that had closed, and the stream drops late items';
const LOST = "came too late for the closed windows that are kept, and is lost to them; raise the stream's lateness";

/** Work that pauses wherever the rows so far have to be handed on before it can go on. */
type PausableWork = Generator<void, void>;

/**
 * Closes a window when the stream's time, less the allowed lateness, reaches its end. Every row of the stream moves
 * that clock, also those that the query's filters dropped, so that a selective query's windows close on time.
 *
 * A late item corrects the closed windows that it belongs to. Their rows come when the clock next closes a window,
 * after a fixed number of late items, or at the end, so they depend on the items alone and not on the batches.
 *
 * While the input is finite, no window closes at all, unless the user has declared a lateness.
 */
export class TimeWindow extends WindowOperator {
  readonly #grid: Grid;
  /** The grid with the lateness added to each end, which gives the times at which the windows close. */
  readonly #closings: Grid;
  readonly #times: ItemTimes;
  readonly #schedule = new Schedule();
  readonly #closed: ClosedWindows;
  readonly #spill: Spill | undefined;
  readonly #reportUntimed: ReturnType<typeof reporter>;
  readonly #reportLate: ReturnType<typeof reporter>;
  #isFinite: boolean;
  #keepsClosed: boolean;
  #spillAtValues = RUN_LIMITS.spillValues;
  #paused: PausableWork | undefined;
  /** Whether the windows of finite input are being closed. They may be any number, so other queries run between. */
  #isReleasing = false;
  /** For each row of the latest output batch, its closed window, if that is kept. */
  #windowsOfRows: (ClosedWindow | undefined)[] = [];

  /** `finiteStore` is given if the input starts as finite. */
  constructor(
    plan: Window,
    private readonly spec: WindowSpec & { over: 'time' },
    scope: RowScope,
    saved?: StateEntries,
    finiteStore?: SpillStore,
  ) {
    super(plan, scope, saved);
    const { size, step, time, lateness, dropsLate } = spec;
    this.#grid = new Grid(size, step);
    this.#closings = new Grid(size, step, lateness);
    this.#times = new ItemTimes(time, scope, (own) => this.#grid.covers(own) && this.#grid.covers(own - lateness));
    this.#closed = new ClosedWindows(this.groups.memory, saved);
    this.#spill = finiteStore && new Spill(finiteStore, saved);
    this.#isFinite = finiteStore !== undefined;
    this.#keepsClosed = !dropsLate;
    this.#reportUntimed = reporter(time, 'is missing or out of range, so the item is in no window');
    this.#reportLate = reporter(time, dropsLate ? DROPPED : LOST);
    if (!this.#holdsAll) for (const group of this.groups.all()) this.#schedule.add(group);
  }

  push(input: RowSelection): RowSelection {
    return this.#nextOutput(this.#take(input));
  }

  goLive(): RowSelection {
    return this.#nextOutput(this.#leaveFinite(this.#lastEndedBy(this.clock.latest)));
  }

  end(): RowSelection {
    this.#keepsClosed = false;
    return this.#nextOutput(this.#holdsAll ? this.#leaveFinite(LAST_WINDOW) : this.#closeUpTo(LAST_WINDOW));
  }

  more(): Awaitable<RowSelection> | undefined {
    const work = this.#paused;
    if (!work) return undefined;
    return this.#isReleasing ? this.#afterYield(work) : this.#nextOutput(work);
  }

  override drainInto(changes: StateEntries): void {
    super.drainInto(changes);
    this.#closed.drainInto(changes);
    this.#spill?.drainInto(changes);
  }

  /**
   * The operator that follows the conditions on this window's rows, and counts the rows that each window gives. With
   * `givesAllCorrections`, a window that has given a row gives its corrections even if they fail the conditions, since
   * a row that is no longer true would otherwise be its last.
   */
  afterConditions(givesAllCorrections: boolean): Operator<RowSelection> {
    return {
      push: ({ batch, rows }) => {
        const given: number[] = [];
        let next = 0;
        this.#windowsOfRows.forEach((window, row) => {
          const passes = rows[next] === row;
          if (passes) next++;
          if (!passes && !(givesAllCorrections && window && window.rows > 0)) return;
          given.push(row);
          if (window) window.rows++;
        });
        return { batch, rows: given.length === rows.length ? rows : Int32Array.from(given) };
      },
    };
  }

  get #holdsAll(): boolean {
    return this.#isFinite && !this.spec.isLatenessDeclared;
  }

  #nextOutput(work: PausableWork): RowSelection {
    if (this.#windowsOfRows.length > 0) this.#windowsOfRows = [];
    this.#paused = work.next().done ? undefined : work;
    return this.output.take();
  }

  async #afterYield(work: PausableWork): Promise<RowSelection> {
    await setImmediate();
    this.scope.work.resumeAfterYield();
    return this.#nextOutput(work);
  }

  #lastEndedBy(latest: number): number {
    return latest === -Infinity ? latest : this.#closings.lastEndedBy(latest);
  }

  #closesWindow(latest: number): boolean {
    return latest > -Infinity && latest >= this.#closings.end(this.clock.closed + 1);
  }

  *#take(input: RowSelection): PausableWork {
    const { scope, clock } = this;
    const { batch, rows } = input;
    if (batch.length === 0) return;
    const times = this.#times.ofBatch(batch);
    const feed = times.isInOrder && this.#times.isPlain ? this.slices.over(input) : undefined;
    const holdsAll = this.#holdsAll;
    for (let at = 0; at < rows.length;) {
      const latest = times.latest[rows[at]];
      if (holdsAll) this.#spillIfCrowded(latest);
      else if (this.#closesWindow(latest)) yield* this.#closeUpTo(this.#lastEndedBy(latest));
      scope.batch = batch;
      scope.row = rows[at];
      at = this.#add(rows, at, times, feed);
      if (clock.lateItems > 0 && (clock.lateItems >= RUN_LIMITS.lateItemsPerCorrection || this.#closed.isOverLimit))
        yield* this.#giveCorrections();
    }
    const latest = times.latest[batch.length - 1];
    if (holdsAll) clock.latest = Math.max(clock.latest, latest);
    else if (this.#closesWindow(latest)) yield* this.#closeUpTo(this.#lastEndedBy(latest));
  }

  /** Adds the row at an index, and with `feed` the next rows in the same windows. Returns the index after them. */
  #add(rows: Int32Array, at: number, times: BatchTimes, feed: FeedRun | undefined): number {
    const grid = this.#grid;
    const { closed, forgotten } = this.clock;
    const time = this.#times.ofRow();
    if (!grid.covers(time)) {
      this.#rejectUntimed(time);
      return at + 1;
    }
    const first = grid.lastEndedBy(time) + 1;
    const last = grid.lastStartedBy(time);
    if (first > last) return at + 1;
    if (first <= forgotten) this.#reportLate(this.scope, time);
    const keys = last > forgotten ? this.keysOfRow() : undefined;
    if (!keys) return at + 1;
    if (first <= closed && closed > forgotten) this.#correct(keys, first, last);
    if (last <= closed) return at + 1;
    const group = this.#openGroup(keys);
    const { nextWindow } = group;
    let end = at + 1;
    if (feed && first > closed) {
      const closing = this.#holdsAll ? Infinity : this.#closings.end(closed + 1);
      end = times.placeOf(Math.min(grid.end(first), grid.start(last + 1), closing), rows, at);
      this.addRun(group, first, last, feed, at, end);
    } else this.addRow(group, first, last);
    if (group.nextWindow !== nextWindow && !this.#holdsAll) this.#schedule.add(group);
    return end;
  }

  #rejectUntimed(time: number): void {
    const { batch, row } = this.scope;
    if (!this.#isFinite || !Number.isFinite(time)) return void this.#reportUntimed(this.scope);
    throw new Error(
      `${printExpr(this.spec.time)} is ${time} at ${batch.locate(row)}, which is too large to count windows with a step of ${this.spec.step}; subtract an epoch from it, or leave such items out with a condition`,
    );
  }

  #openGroup(keys: WindowGroup['keys']): WindowGroup {
    const group = this.groups.open(keys);
    group.next = Math.max(group.next, this.clock.closed + 1);
    return group;
  }

  /** Adds the scope's row, which is in the windows `first` to `last`, to those of them that are closed and kept. */
  #correct(keys: WindowGroup['keys'], first: number, last: number): void {
    const { clock } = this;
    const keyText = keyTextOf(keys);
    clock.arrivals++;
    clock.lateItems++;
    for (let index = Math.max(first, clock.forgotten + 1); index <= Math.min(last, clock.closed); index++) {
      const window =
        this.#closed.find(index, keyText) ??
        this.#closed.keep({ index, keys, states: this.emptyStates(), slices: [] }, keyText);
      this.feedRow(window.states);
      for (const collection of this.collections) collection.add(this.scope, sliceIn(window, first, last));
      this.#closed.markStale(window, keyText);
    }
  }

  *#giveCorrections(): PausableWork {
    // A window's revision depends on whether its earlier row has passed the conditions.
    if (this.#closed.hasStale && this.#windowsOfRows.length > 0) yield;
    for (const window of this.#closed.takeStale()) {
      this.#emitWindow(window, window);
      if (this.output.isFull) yield;
    }
    this.clock.lateItems = 0;
    this.#forgetPastLimit();
  }

  *#closeUpTo(closed: number): PausableWork {
    const { clock } = this;
    if (clock.lateItems > 0) yield* this.#giveCorrections();
    clock.closed = closed;
    if (!this.#keepsClosed) clock.forgotten = closed;
    for (let group; (group = this.#schedule.takeDue(closed));) {
      this.#closeNextOf(group);
      if (this.output.isFull) yield;
    }
  }

  #closeNextOf(group: WindowGroup): void {
    const index = group.nextWindow;
    const isKept = index > this.clock.forgotten;
    // The slices are copied, since one can be in open windows too, and then goes on changing.
    const slices = this.collectedIn(group).map(({ first, last, collected }) => ({
      first,
      last,
      collected: { ...collected },
    }));
    const contents = { index, keys: group.keys, states: group.closeNext(), slices };
    this.#emitWindow(contents, isKept ? this.#closed.keep(contents, group.keyText) : undefined);
    if (isKept) this.#forgetPastLimit();
    this.groups.settle(group);
    if (group.nextWindow !== Infinity) this.#schedule.add(group);
  }

  #emitWindow(contents: WindowContents, kept: ClosedWindow | undefined): void {
    const { index, keys, states, slices } = contents;
    const place = { start: this.#grid.start(index), end: this.#grid.end(index), revision: kept?.rows ?? 0 };
    this.emitRow(place, keys, states, slices);
    this.#windowsOfRows.push(kept);
  }

  #forgetPastLimit(): void {
    const { clock } = this;
    while (this.#closed.isOverLimit) clock.forgotten = Math.max(clock.forgotten, this.#closed.forgetOldest());
  }

  /** Spills the windows that the clock has passed. The others stay, since sorted input is about to add to them. */
  #spillIfCrowded(latestInBatch: number): void {
    const { memory } = this.groups;
    if (memory.values < this.#spillAtValues) return;
    const passed = this.#lastEndedBy(Math.max(this.clock.latest, latestInBatch));
    this.#spill?.add(this.groups.takeSlicesUpTo(passed));
    this.#spillAtValues = memory.values * (1 + SPILL_GROWTH) + RUN_LIMITS.spillValues;
  }

  /** Goes through the slices in time order, as if the input had been sorted, and closes the windows up to `closed`. */
  *#leaveFinite(closed: number): PausableWork {
    const spill = this.#holdsAll ? this.#spill : undefined;
    this.#isFinite = false;
    if (!spill) return;
    this.#isReleasing = true;
    for (const { keys, slice } of spill.mergeWith(this.groups.takeSlicesUpTo(Infinity))) {
      const complete = Math.min(closed, slice.first - 1);
      if (complete > this.clock.closed) yield* this.#closeUpTo(complete);
      const group = this.#openGroup(keys);
      const { nextWindow } = group;
      this.addSlice(group, slice);
      if (group.nextWindow !== nextWindow) this.#schedule.add(group);
    }
    yield* this.#closeUpTo(closed);
    this.#isReleasing = false;
  }
}
