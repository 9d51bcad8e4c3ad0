import type { Batch } from '#batch';
import { expressionsOfMember, partsOf, printExpr, type JoinMember, type JoinSpec } from '#plan';
import { columnOf, isPlain } from '../expressions/columns.js';
import { compiler } from '../expressions/compiler.js';
import type { RowScope } from '../expressions/scope.js';
import { compileNumeric, reporter } from '../expressions/values.js';
import type { RowSelection, StateEntries } from '../core/operator.js';
import { Chunks } from './chunks.js';
import { compileEntry, type JoinEntry } from './entry.js';
import { IntervalStore } from './interval-store.js';
import { SnapshotStore } from './snapshot-store.js';
import { Timeline } from './timeline.js';

/** What a checkpoint stores of a member, beside its items. */
export interface SideClock {
  /** The latest time so far, or Infinity once the stream has ended. */
  clock: number;
  /** The member's items up to this time have been dropped to keep to the cap. */
  lostUntil: number;
  /** Items up to this time were dropped as spent, so late items miss them. The first release didn't store this. */
  forgottenUntil?: number;
}

/** One member of a running join: its clock, and the items that it holds. */
export class JoinSide {
  readonly member: JoinMember;
  readonly store: SnapshotStore | IntervalStore;
  /** Snapshot events that wait for other members' clocks. */
  readonly pending = new Timeline();
  /** The items that wait, in any order, until the join sorts its finite input. */
  readonly unsorted: JoinEntry[] = [];
  readonly chunks: Chunks;
  readonly #time: ReturnType<typeof compileNumeric>;
  readonly #timeColumn: ReturnType<typeof columnOf>;
  readonly #entryOf: ReturnType<typeof compileEntry>;
  readonly #parts: number;
  readonly #takesLateItems: boolean;
  readonly #reportLate: ReturnType<typeof reporter>;

  constructor(
    plan: JoinSpec,
    readonly rank: number,
    private readonly scope: RowScope,
    /** Whether the member is reading finite input, whose join must be exact. */
    public isFinite: boolean,
    readonly progress: SideClock = { clock: -Infinity, lostUntil: -Infinity },
  ) {
    const { name, time, interval } = (this.member = plan.members[rank]);
    this.store = interval ? new IntervalStore(plan.links, rank, interval.key) : new SnapshotStore(plan.links);
    this.chunks = new Chunks(this.member, `items/${rank}/`);
    this.#time = compileNumeric(time, compiler);
    this.#timeColumn = columnOf(time, true);
    this.#entryOf = compileEntry(plan, rank);
    this.#parts = expressionsOfMember(plan, rank).reduce((sum, expr) => sum + partsOf(expr), 0);
    this.#takesLateItems = !plan.isOrdered && !plan.members.some((member) => member.interval);
    this.#reportLate = reporter(
      time,
      `of ${name} came too late to be joined; sort the items or raise the stream's lateness`,
    );
  }

  get length(): number {
    return this.store.length + this.pending.length + this.unsorted.length;
  }

  /** Late items are joined unless the rows must be in order, or an interval event could change rows already out. */
  get joinsLateItems(): boolean {
    return this.#takesLateItems && !this.isFinite;
  }

  /** No item that is still to come is earlier, unless it is late. */
  get watermark(): number {
    return this.progress.clock - this.member.lateness;
  }

  /** No item that is still to be joined is earlier. */
  get earliest(): number {
    return Math.min(this.watermark, this.pending.first?.time ?? Infinity);
  }

  /**
   * Makes entries of a batch's rows. Every row moves the clock, also one that a filter has dropped. An item is late by
   * its own stream's clock alone, so that no result depends on how far the others have come. While the join
   * `isCollecting`, no finite input is late.
   */
  read({ batch, rows }: RowSelection, isCollecting: boolean): JoinEntry[] {
    const { scope, progress } = this;
    const { interval } = this.member;
    const lateness = isCollecting && this.isFinite ? Infinity : this.member.lateness;
    const entries: JoinEntry[] = [];
    scope.work.spendOnBatch(batch.length * this.#parts);
    scope.batch = batch;
    const times = this.#timeColumn?.(batch).numbers();
    for (let row = 0, next = 0; row < batch.length; row++) {
      const isSelected = next < rows.length && rows[next] === row;
      if (isSelected) next++;
      scope.row = row;
      scope.reporting = isSelected || interval !== undefined;
      const time = times && isPlain(times[row]) ? times[row] : Number(this.#time(scope));
      if (!Number.isFinite(time)) continue;
      if (time > progress.clock) progress.clock = time;
      if (!scope.reporting) continue;
      const isLate = time < progress.clock - lateness;
      const entry =
        isLate && !this.joinsLateItems
          ? this.#rejectLate(progress.clock - time)
          : this.#entryOf(scope, time, isSelected);
      if (!entry) continue;
      entry.isLate = isLate;
      entries.push(entry);
    }
    scope.reporting = true;
    return entries;
  }

  /** Notes that the items up to a time are held no more. */
  forget(time: number): void {
    this.progress.forgottenUntil = Math.max(this.progress.forgottenUntil ?? -Infinity, time);
  }

  restore(saved: StateEntries): JoinEntry[] {
    const { scope } = this;
    const entriesOf = (batch: Batch, unselected: ReadonlySet<number>): JoinEntry[] => {
      scope.batch = batch;
      scope.work.startBatch();
      return Array.from({ length: batch.length }, (_, row) => {
        scope.row = row;
        return this.#entryOf(scope, Number(this.#time(scope)), !unselected.has(row)) as JoinEntry;
      });
    };
    scope.reporting = false;
    const entries = this.chunks.restore(saved, entriesOf);
    scope.reporting = true;
    return entries;
  }

  #rejectLate(lag: number): undefined {
    const { scope } = this;
    if (!this.isFinite) return void this.#reportLate(scope, { reason: `${lag} behind the latest` });
    const { name, time, isLatenessDeclared } = this.member;
    const remedy = isLatenessDeclared
      ? "which is more than the stream's lateness; sort the items, or raise the lateness"
      : "and the input is more than the join can sort; sort the items, declare the stream's lateness, or raise --join-items";
    throw new Error(
      `the join can't be exact: ${printExpr(time)} of ${name} is ${lag} behind the latest at ${scope.batch.locate(scope.row)}, ${remedy}`,
    );
  }
}
