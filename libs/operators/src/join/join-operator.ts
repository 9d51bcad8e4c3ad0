import { setImmediate } from 'node:timers/promises';
import type { Batch } from '#batch';
import type { Join } from '#plan';
import type { RowScope } from '../expressions/scope.js';
import { RUN_LIMITS } from '../limits.js';
import { selectAll, type Operator, type Pacing, type RowSelection, type StateEntries } from '../core/operator.js';
import type { JoinEntry } from './entry.js';
import { JoinedRows } from './joined-rows.js';
import { Prober } from './prober.js';
import { JoinSide, type SideClock } from './side.js';

const OUTPUT_BATCH_ROWS = 16_384;
const BYTES_MAX = RUN_LIMITS.joinMegabytes * 2 ** 20;
/** A member that holds this share of the cap should wait for the others. */
const AHEAD_SHARE = 1 / 8;
/** A member keeps spent items for late ones to find, while it holds no more than these shares of the caps. */
const SPARE_SHARES = { items: 1 / 50, bytes: 1 / 16 };

interface JoinState {
  readonly sides: readonly SideClock[];
  readonly spans: number[];
  /** The time and the member's rank of the last item that has left its queue. */
  readonly released: [time: number, rank: number];
  /** Whether the join is still collecting its finite input in order to sort it, and so joins nothing yet. */
  isCollecting?: boolean;
}

/** Yields the output batch by batch, and returns the last batch. */
type OutputBatches = Generator<Batch, Batch>;

/**
 * Joins each new item with those that the other members hold, and holds it while an item still to come could join it.
 * So its memory is each stream's rate times the condition's interval, and its rows don't depend on how the streams
 * interleave.
 *
 * A gate is a member whose clock the items must wait for: one of interval events, or any if the rows must be in order.
 * Only then do items queue first, in time order. An item is spent once no punctual item can join it. On live streams
 * the newest spent items stay for a while, so that a late item still finds its matches.
 *
 * Finite input is collected and sorted first, as far as the cap allows. If the join of finite input would then lose a
 * match, to a late item or to the cap, it fails instead.
 */
export class JoinOperator implements Operator, Pacing {
  readonly pacing: Pacing = this;
  readonly #sides: readonly JoinSide[];
  readonly #gates: readonly JoinSide[];
  readonly #prober: Prober;
  readonly #out: JoinedRows;
  readonly #state: JoinState;
  #output: OutputBatches | undefined;
  #hasChanged = false;

  constructor(
    private readonly plan: Join,
    private readonly scope: RowScope,
    saved: StateEntries | undefined,
    finiteMembers: readonly boolean[],
    isPiped: boolean,
  ) {
    const state = saved?.get('clocks') as JoinState | undefined;
    this.#sides = plan.members.map(
      (_, rank) => new JoinSide(plan, rank, scope, finiteMembers[rank], state?.sides[rank]),
    );
    this.#gates = this.#sides.filter(({ member }) => plan.isOrdered || member.interval);
    this.#state = state ?? {
      sides: this.#sides.map(({ progress }) => progress),
      spans: plan.links.map(() => 0),
      released: [this.#gates.length > 0 ? -Infinity : Infinity, 0],
      isCollecting: this.#sides.some(({ isFinite, member }) => isFinite && !(isPiped && member.isLatenessDeclared)),
    };
    this.#out = new JoinedRows(plan.members.length);
    this.#prober = new Prober(this.#sides, plan.links, this.#state.spans, scope, this.#out);
    for (const side of saved ? this.#sides : []) {
      for (const entry of side.restore(saved as StateEntries)) {
        if (this.#state.isCollecting) side.unsorted.push(entry);
        else (this.#mustQueue(side, entry) ? side.pending : side.store).add(entry);
      }
    }
    for (const side of this.#sides) {
      const spentUntil = this.#prober.spentUntil(side);
      // A restored chunk also brings back the items that had already left it, so those are dropped again.
      side.store.dropUpTo(Math.min(spentUntil, (side.progress.forgottenUntil ??= spentUntil)));
    }
    this.#dropSpent();
  }

  get isOpen(): boolean {
    return this.#sides.some(({ watermark }) => watermark < Infinity);
  }

  push(input: RowSelection, rank = 0): RowSelection {
    const side = this.#sides[rank];
    return this.#start(this.#take(side, side.read(input, this.#state.isCollecting === true)));
  }

  goLive(rank = 0): RowSelection {
    this.#sides[rank].isFinite = false;
    return this.#start(this.#take(this.#sides[rank], []));
  }

  end(rank = 0): RowSelection {
    this.#sides[rank].progress.clock = Infinity;
    return this.goLive(rank);
  }

  idle(ranks: readonly number[]): RowSelection {
    return this.#start(this.#take(this.#sides[0], [], ranks));
  }

  more(): Promise<RowSelection> | undefined {
    return this.#output && this.#resume(this.#output);
  }

  behind(rank: number): number[] {
    const { watermark } = this.#sides[rank];
    return this.#sides.filter((other) => other.watermark < watermark).map((other) => other.rank);
  }

  isCrowded(rank: number): boolean {
    const { length, chunks } = this.#sides[rank];
    return length > this.plan.capacity * AHEAD_SHARE || chunks.bytes > BYTES_MAX * AHEAD_SHARE;
  }

  stalledOn(): { rank: number; idleSeconds: number }[] {
    const next = this.#nextQueued();
    const closed = this.#gates.filter((gate) => next && !this.#passes(next, gate));
    return closed.map(({ rank, member }) => ({ rank, idleSeconds: member.idleSeconds }));
  }

  drainInto(changes: StateEntries): void {
    if (this.#hasChanged) changes.set('clocks', this.#state);
    this.#hasChanged = false;
    for (const { chunks } of this.#sides) chunks.drainInto(changes);
  }

  async #resume(batches: OutputBatches): Promise<RowSelection> {
    await setImmediate();
    return this.#start(batches);
  }

  #start(batches: OutputBatches): RowSelection {
    this.scope.work.resumeAfterYield();
    const { done, value } = batches.next();
    this.#output = done ? undefined : batches;
    this.#hasChanged = true;
    return selectAll(value);
  }

  *#take(side: JoinSide, entries: readonly JoinEntry[], idle: readonly number[] = []): OutputBatches {
    if (!side.member.interval) this.#prober.noteSpans(side.rank, entries);
    if (this.#state.isCollecting) {
      for (const entry of entries) side.unsorted.push(entry);
      side.chunks.adopt(entries);
      const waitsForMore = this.#hasFiniteInput && idle.length === 0 && !this.#largestPastCap();
      if (waitsForMore) return this.#out.take();
      this.#sortCollected();
      return yield* this.#take(side, [], idle);
    }
    const spentUntil = this.#keepsSpare(side) ? -Infinity : this.#prober.spentUntil(side);
    // Unless the rows' order matters, an item that passes all gates needn't queue.
    const canSkipQueue = !this.plan.isOrdered && !this.#nextQueued();
    const passing = canSkipQueue ? Math.min(...this.#gates.map(({ watermark }) => watermark)) : -Infinity;
    for (const entry of entries) {
      if (entry.time < passing && this.#mustQueue(side, entry)) this.#markReleased(side, entry);
      if (side.member.interval) this.#addInterval(side, entry);
      else if (this.#mustQueue(side, entry)) side.pending.add(entry);
      else this.#join(side, entry, spentUntil);
      if (this.#out.length >= OUTPUT_BATCH_ROWS) yield this.#out.take();
    }
    yield* this.#release(this.#gates.filter(({ rank }) => !idle.includes(rank)));
    this.#dropSpent();
    side.chunks.adopt(entries.filter(({ isGone }) => !isGone));
    // The new items' bytes are known only once they are in chunks.
    this.#dropSpent();
    yield* this.#keepToCap();
    return this.#out.take();
  }

  get #hasFiniteInput(): boolean {
    return this.#sides.some(({ isFinite }) => isFinite);
  }

  /** Queues the collected items as if they had come in time order. */
  #sortCollected(): void {
    this.#state.isCollecting = false;
    for (const { member, unsorted, store, pending } of this.#sides) {
      for (const entry of unsorted.splice(0).sort((a, b) => a.time - b.time))
        (member.interval ? store : pending).add(entry);
    }
  }

  #mustQueue({ rank, member }: JoinSide, { time }: JoinEntry): boolean {
    const { released } = this.#state;
    return !member.interval && (time > released[0] || (time === released[0] && rank > released[1]));
  }

  #markReleased({ rank }: JoinSide, { time }: JoinEntry): void {
    this.#state.released[0] = time;
    this.#state.released[1] = rank;
  }

  #addInterval(side: JoinSide, entry: JoinEntry): void {
    side.store.add(entry);
    if (entry.time > this.#state.released[0]) return;
    const loss = `an event of ${side.member.name} came after items at or past its time had been joined without it`;
    this.#reportLoss(side, entry, loss);
  }

  /** Joins an item with those that the others hold, and then holds it unless its time is up to `spentUntil`. */
  #join(side: JoinSide, entry: JoinEntry, spentUntil: number): void {
    this.scope.batch = entry.batch;
    this.scope.row = entry.row;
    if (!this.#prober.probe(side.rank, entry)) {
      const loss = entry.isLate
        ? "came too late for the items that the join keeps, and may lack matches; raise the stream's lateness"
        : 'may lack matches, since the join had to drop items to keep to its cap';
      this.#reportLoss(side, entry, `items of ${side.member.name} ${loss}`);
    }
    if (entry.time > spentUntil) return side.store.add(entry);
    side.forget(entry.time);
    entry.leave();
  }

  #reportLoss({ isFinite }: JoinSide, { batch, row }: JoinEntry, message: string): void {
    if (isFinite) throw this.#pastCap();
    Object.assign(this.scope, { batch, row }).report(message);
  }

  #pastCap(): Error {
    return new Error(
      `the join can't be exact, since it would have to hold more than ${this.plan.capacity} items or ${RUN_LIMITS.joinMegabytes} MB; narrow its bounds on time, or raise --join-items (a subscription's joinItems)`,
    );
  }

  #nextQueued(): JoinSide | undefined {
    let next: JoinSide | undefined;
    for (const side of this.#sides)
      if ((side.pending.first?.time ?? Infinity) < (next?.pending.first?.time ?? Infinity)) next = side;
    return next;
  }

  /** Whether a gate lets a member's first queued item pass, because it can bring nothing that must come before. */
  #passes({ pending, rank }: JoinSide, gate: JoinSide): boolean {
    const { time } = pending.first as JoinEntry;
    return gate.watermark > time || (gate.watermark === time && !gate.member.interval && gate.rank >= rank);
  }

  /** Joins the queued items that pass the gates, up to a time. */
  *#release(gates: readonly JoinSide[], until = Infinity): Generator<Batch, void> {
    const isAlone = this.#sides.filter(({ member }) => !member.interval).length === 1;
    for (let side; (side = this.#nextQueued());) {
      for (const gate of gates) if (!this.#passes(side, gate)) return;
      if ((side.pending.first as JoinEntry).time > until) return;
      const entry = side.pending.takeFirst();
      this.#markReleased(side, entry);
      this.#join(side, entry, isAlone ? Infinity : -Infinity);
      if (this.#out.length >= OUTPUT_BATCH_ROWS) yield this.#out.take();
    }
  }

  /** Whether a member keeps its spent items, because another member may still bring a late item. */
  #keepsSpare(side: JoinSide): boolean {
    return this.#sides.some((other) => other !== side && other.joinsLateItems && other.watermark < Infinity);
  }

  #hasRoomToSpare({ store, chunks }: JoinSide): boolean {
    const isSmall =
      store.length <= this.plan.capacity * SPARE_SHARES.items && chunks.bytes <= BYTES_MAX * SPARE_SHARES.bytes;
    return isSmall && !this.#largestPastCap();
  }

  #dropSpent(): void {
    for (const side of this.#sides) {
      const { store, progress } = side;
      const spentUntil = this.#prober.spentUntil(side);
      store.dropUpTo(progress.lostUntil);
      if (this.#keepsSpare(side)) {
        while (store.length > 0 && store.oldest <= spentUntil && !this.#hasRoomToSpare(side)) {
          side.forget(store.oldest);
          store.dropUpTo(store.oldest);
        }
      } else {
        side.forget(spentUntil);
        store.dropUpTo(spentUntil);
      }
    }
  }

  /** Sheds items past the cap. The fullest member gives way, so a fast stream can't crowd out a slow one. */
  *#keepToCap(): Generator<Batch, void> {
    for (let side; (side = this.#largestPastCap());) {
      const { oldest } = side.store;
      const queued = side.pending.first;
      if (oldest < Infinity) side.store.dropUpTo((side.progress.lostUntil = Math.max(side.progress.lostUntil, oldest)));
      else if (queued && this.#gates.some((gate) => gate.isFinite && !this.#passes(side, gate))) throw this.#pastCap();
      else if (queued) yield* this.#release([], queued.time);
      else throw new Error(`the events of ${side.member.name} that are in force are more than the join's cap allows`);
    }
  }

  #largestPastCap(): JoinSide | undefined {
    const largestPast = (cap: number, sizeOf: (side: JoinSide) => number): JoinSide | undefined =>
      this.#sides.reduce((sum, side) => sum + sizeOf(side), 0) > cap
        ? this.#sides.reduce((largest, side) => (sizeOf(side) > sizeOf(largest) ? side : largest))
        : undefined;
    return (
      largestPast(this.plan.capacity, ({ length }) => length) ?? largestPast(BYTES_MAX, ({ chunks }) => chunks.bytes)
    );
  }
}
