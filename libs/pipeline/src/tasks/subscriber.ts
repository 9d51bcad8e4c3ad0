import type { Batch } from '#batch';
import { describeProblem, unseenPathWarnings, type QueryRunner } from '#operators';
import type { Query } from '#plan';
import { encodeClosing, encodeResults, type FlowEnd, type Progress } from '#records';
import type { SubscriptionMember } from '../assignment.js';
import { Cargo } from '../cargo.js';
import type { QueryState } from './query-state.js';
import { Task, type SavedTask, type TaskContext } from './task.js';

const SWITCH_NOTES_MAX = 10;

/** Runs what is left of a subscription's query when its input arrives, and stores the results. */
export class Subscriber extends Task<SubscriptionMember> {
  #pathWarnings: { paths: object; warnings: string[] } | undefined;

  /** `isFallback`: it runs its fallback query, or waits if it has none. */
  constructor(
    member: SubscriptionMember,
    saved: SavedTask,
    context: TaskContext,
    private readonly state: QueryState,
    private readonly isFallback: boolean,
  ) {
    super(member, saved, context);
    if (this.isActive && Boolean(saved.isOnFallback) !== isFallback) this.#switchQuery();
  }

  override get isActive(): boolean {
    return super.isActive && (!this.isFallback || this.member.fallback !== undefined);
  }

  override saveState(): void {
    this.guarded(() => this.state.save());
  }

  override forget(): void {
    super.forget();
    this.state.clear();
  }

  override progress(): Progress {
    const plain = super.progress();
    const { last, switches = [], upstreamProblems = [] } = this.saved;
    if (last) return last;
    const problems = [...upstreamProblems, ...this.state.problems()];
    const warnings = [
      ...(plain.seen > 0 ? this.#unseenPaths() : []),
      ...problems.map(describeProblem),
      ...(plain.expired > 0 ? [`${plain.expired} items passed the stream's retention before they were read`] : []),
      ...switches,
    ];
    return { ...plain, rejected: problems.reduce((sum, { count }) => sum + count, plain.expired), warnings };
  }

  protected take(cargo: Cargo): void {
    if (cargo.notes.problems) {
      this.saved.upstreamProblems = cargo.notes.problems;
      this.save();
    }
    if (cargo.length > 0)
      this.#emit(this.#runner?.push(cargo.batch, this.context.candidates(this, cargo)) ?? cargo.batch);
  }

  protected finish({ failure, lastRows }: FlowEnd): void {
    if (lastRows) this.take(new Cargo({ first: this.saved.position, count: 0, bytes: lastRows }));
    const last = failure === undefined ? this.#runner?.end() : undefined;
    if (last) this.#emit(last);
    this.#close(failure);
  }

  protected fail(failure: string): void {
    this.#close(failure);
  }

  get #query(): Query {
    return (this.saved.isOnFallback && this.member.fallback) || this.member.query;
  }

  get #runner(): QueryRunner | undefined {
    return this.member.reads === 'results' ? undefined : this.state.runner(this.member.remainder ?? this.#query);
  }

  /** The other query starts afresh, since its windows would have gaps. */
  #switchQuery(): void {
    const { saved, isFallback } = this;
    this.state.dropWindows();
    saved.isOnFallback = isFallback;
    const note = `the ${isFallback ? 'fallback' : 'main'} query took over after item ${saved.position}; windows that were open then were dropped`;
    saved.switches = [...(saved.switches ?? []), note].slice(-SWITCH_NOTES_MAX);
    this.save();
  }

  #unseenPaths(): string[] {
    const paths = this.context.paths();
    if (this.#pathWarnings?.paths !== paths)
      this.#pathWarnings = { paths, warnings: unseenPathWarnings(this.#query, paths.fields) };
    return this.#pathWarnings.warnings;
  }

  #emit(results: Batch): void {
    if (results.length === 0) return;
    this.context.send(this.member, this.saved.emitted, results.length, encodeResults(results));
    this.saved.emitted += results.length;
    this.save();
  }

  #close(failure: string | undefined): void {
    const last = this.markClosed(failure);
    this.context.send(this.member, last.emitted, 0, encodeClosing(last));
    this.state.clear();
  }
}
