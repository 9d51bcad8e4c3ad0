import type { Batch } from '#batch';
import { decodedFor } from '#containment';
import { describeProblem, requireUnambiguousPaths, unseenPathWarnings, type QueryRunner } from '#operators';
import { scansOf, type Query, type FieldsRead } from '#plan';
import { encodeClosing, type FlowEnd, type MemberProgress } from '#records';
import type { SubscriptionMember } from '../../assignment.js';
import type { SavedTask } from '../../checkpoint/saved-task.js';
import { Payload } from '../../reading/payload.js';
import { Outbox } from './outbox.js';
import type { QueryState } from './query-state.js';
import { Task, type TaskContext } from './task.js';

const SWITCH_NOTES_MAX = 10;
const DROPPED_STATE = 'it has replaced a query whose open windows, and what its joins and operators held, were dropped';

/** Runs the part of a subscription's query that no flow has run for it, and stores the results. */
export class SubscriptionTask extends Task<SubscriptionMember> {
  /** The scans that read interval events, which steer the query. */
  readonly steering = scansOf(this.member.query.plan).flatMap(({ steers }, scan) => (steers ? [scan] : []));
  /** The subscription is ordered to halt, but still reads its steering scans for the items that wait on them. */
  isHalting = false;
  readonly #outbox = new Outbox(this.writes);
  readonly #pathWarnings: { paths: object; warnings: string[] }[] = [];
  /** For each scan, the stream's paths when the query's names were last found to be unambiguous. */
  readonly #checkedPaths: object[] = [];

  /** With `isFallback`, the subscription runs its fallback query, or waits if it has none. */
  constructor(
    member: SubscriptionMember,
    saved: SavedTask,
    context: TaskContext,
    override readonly state: QueryState,
    private readonly isFallback: boolean,
  ) {
    super(member, saved, context);
  }

  /** Switches between the main query and the fallback if need be. Call it once, after all readers have been added. */
  chooseQuery(): void {
    if (this.#canWork && Boolean(this.saved.isOnFallback) !== this.isFallback) this.#switchQuery();
  }

  override get isActive(): boolean {
    return this.reads(0);
  }

  get waitsForSteering(): boolean {
    return this.steering.length > 0 && this.stalledOn().some(({ stream }) => this.steering.includes(stream));
  }

  reads(stream: number): boolean {
    const isAllowed = this.halt === undefined || (this.isHalting && this.steering.includes(stream));
    return this.#canWork && isAllowed && !this.saved.endedStreams?.includes(stream);
  }

  override setHalt(halt: string | undefined): void {
    if (halt === this.halt) return;
    super.setHalt(halt);
    this.isHalting = halt !== undefined && this.waitsForSteering;
  }

  awaited(scan: number): number[] {
    return this.context.guard(this, () => this.#runner?.awaited(scan)) ?? [];
  }

  stalledOn(): ReturnType<QueryRunner['stalledOn']> {
    return (this.#canWork ? this.context.guard(this, () => this.#runner?.stalledOn()) : undefined) ?? [];
  }

  async idle(scans: readonly number[]): Promise<void> {
    await this.#emit(await this.#runner?.idle(scans));
  }

  needs(): readonly FieldsRead[] {
    return [decodedFor(this.#query)];
  }

  override get filter(): Query | undefined {
    const { reads = 'items', sides = [] } = this.member;
    return reads === 'items' && sides.length === 0 ? this.#query : undefined;
  }

  override get needsEveryBatch(): boolean {
    return false;
  }

  override prepare(): void {
    if (this.member.reads !== 'results') this.state.runner(this.#localQuery);
  }

  override flush(): void {
    this.#sendResults();
    super.flush();
  }

  override progress(): MemberProgress {
    const plain = super.progress();
    const { last, switches = [], upstreamProblems = [], expiredOnSides = 0 } = this.saved;
    const expired = plain.expired + expiredOnSides;
    if (last) return last;
    const problems = [...upstreamProblems, ...this.state.problems()];
    const warnings = [
      ...new Set(this.readers.flatMap((_, scan) => this.#unseenPaths(scan))),
      ...problems.map(describeProblem),
      ...(expired > 0 ? [`${expired} items passed the stream's retention before they were read`] : []),
      ...(this.member.succession?.hasDroppedState ? [DROPPED_STATE] : []),
      ...switches,
    ];
    const rejected = problems.reduce((sum, { count }) => sum + count, expired);
    if (this.halt === undefined || this.isHalting) return { ...plain, rejected, warnings, halt: undefined };
    const positions = this.readers.map(({ position }) => position);
    return { ...plain, rejected, warnings, halt: { token: this.halt, positions } };
  }

  takeSide(payload: Payload, stream: number): Promise<void> {
    return this.state.read(this.#localQuery, stream, payload, undefined, this.#emit);
  }

  override requireUnambiguous(scan = 0): void {
    const side = this.member.sides?.[scan - 1];
    const paths = this.context.paths(side?.source);
    if (this.#checkedPaths[scan] !== paths) requireUnambiguousPaths(this.#query, paths.fields, side?.stream);
    this.#checkedPaths[scan] = paths;
  }

  noteExpiredSide(items: number): void {
    this.saved.expiredOnSides = (this.saved.expiredOnSides ?? 0) + items;
    this.save();
  }

  /** Ends one of the subscription's streams. The results are closed with the last stream, or by a failure. */
  async endStream(stream: number, failure: string | undefined): Promise<void> {
    if (failure !== undefined) return this.#close(failure);
    await this.#runner?.end(stream, this.#emit);
    const ended = [...(this.saved.endedStreams ?? []), stream];
    if (ended.length > (this.member.sides?.length ?? 0)) return this.#close(undefined);
    this.saved.endedStreams = ended;
    this.save();
  }

  async take(payload: Payload, rows?: Int32Array): Promise<void> {
    if (payload.notes.problems) {
      this.saved.upstreamProblems = payload.notes.problems;
      this.save();
    }
    const hasRows = payload.length > 0;
    if (this.member.reads === 'results') return this.#emit(hasRows ? payload.batch : undefined);
    const candidates = hasRows ? (rows ?? this.context.candidates(this, payload)) : undefined;
    await this.state.read(this.#localQuery, 0, payload, candidates, this.#emit);
  }

  async finish({ failure, lastRows }: FlowEnd): Promise<void> {
    if (lastRows) await this.take(Payload.of({ first: this.position, count: 0, bytes: lastRows }));
    await this.endStream(0, failure);
  }

  get #isRunning(): boolean {
    return !this.saved.last && (!this.isFallback || this.member.fallback !== undefined);
  }

  get #canWork(): boolean {
    return this.#isRunning && this.saved.failure === undefined && !this.isRemoved;
  }

  get #query(): Query {
    return (this.saved.isOnFallback && this.member.fallback) || this.member.query;
  }

  /** The part of the query that runs on this peer. */
  get #localQuery(): Query {
    return this.member.remainder ?? this.#query;
  }

  get #runner(): QueryRunner | undefined {
    return this.member.reads === 'results' ? undefined : this.state.runner(this.#localQuery);
  }

  /** Switches between the main query and the fallback. The new one starts afresh, since its windows would have gaps. */
  #switchQuery(): void {
    const { saved, isFallback } = this;
    this.begin();
    this.state.dropWindows();
    saved.isOnFallback = isFallback;
    const note = `the ${isFallback ? 'fallback' : 'main'} query took over after item ${this.position}; windows that were open then were dropped`;
    saved.switches = [...(saved.switches ?? []), note].slice(-SWITCH_NOTES_MAX);
    this.save();
  }

  #unseenPaths(scan: number): string[] {
    if (this.readers[scan].seen === 0) return [];
    const side = this.member.sides?.[scan - 1];
    const paths = this.context.paths(side?.source);
    if (this.#pathWarnings[scan]?.paths !== paths)
      this.#pathWarnings[scan] = { paths, warnings: unseenPathWarnings(this.#query, paths.fields, side?.stream) };
    return this.#pathWarnings[scan].warnings;
  }

  readonly #emit = (results: Batch | undefined): Promise<void> => {
    if (results?.length) this.#outbox.add(results);
    return this.context.yieldPoint();
  };

  #sendResults(): void {
    const records = this.#outbox.take();
    if (records.length === 0) return;
    for (const { count, bytes } of records) {
      this.writes.addRecord({ first: this.saved.emitted, count, bytes });
      this.saved.emitted += count;
    }
    this.saved.emittedMs = Date.now();
    this.save();
  }

  #close(failure: string | undefined): void {
    this.#sendResults();
    const last = this.markClosed(failure);
    this.writes.addRecord({ first: last.emitted, count: 0, bytes: encodeClosing(last) });
  }
}
