import type { Batch, Field } from '#batch';
import { describeProblem, QueryRunner, unseenPathWarnings, type Problem, type StateEntries } from '#operators';
import type { Query } from '#plan';
import { encodeClosing, encodeResults, type Progress } from '#records';
import type { Member } from './assignment.js';
import type { Checkpoint } from './checkpoint.js';

const SWITCH_NOTES_MAX = 10;

/** A subscription's entry in a checkpoint. */
export interface SavedSubscriber {
  /** It is at the position of this shared cursor; without one, at `position`. */
  cursor?: number;
  position: number;
  emitted: number;
  /** Items that retention removed before it read them. */
  expired: number;
  isOnFallback: boolean;
  /** Where it changed between its query and its fallback. */
  switches: string[];
  /** Set once its results are closed. */
  last?: Progress;
}

/** Sends one of a subscription's records on. A count of 0 closes its results. */
export type Deliver = (member: Member, first: number, count: number, bytes: Buffer) => void;

export interface SubscriberContext {
  readonly checkpoint: Checkpoint;
  readonly deliver: Deliver;
  readonly partition: number;
  /** The paths that the pipeline has seen, in an array that is replaced when they change. */
  fields(): readonly Field[];
}

export function forgetSubscriber(checkpoint: Checkpoint, id: string, stateKeys: Iterable<string>): void {
  checkpoint.set(`subscriber/${id}`, undefined);
  for (const key of stateKeys) checkpoint.set(`state/${id}/${key}`, undefined);
}

/** One subscription's query on one partition. Whatever goes wrong in it fails this subscription alone. */
export class Subscriber {
  #runner: QueryRunner | undefined;
  #state: StateEntries;
  readonly #stateKeys: Set<string>;
  #pathWarnings: { fields: readonly Field[]; warnings: string[] } | undefined;

  constructor(
    private readonly member: Member,
    readonly saved: SavedSubscriber,
    state: StateEntries,
    private readonly context: SubscriberContext,
  ) {
    this.#state = state;
    this.#stateKeys = new Set(state.keys());
  }

  get id(): string {
    return this.member.id;
  }

  /** Returns false if it has to wait, or is done. A switch starts the other query afresh, since its windows would have gaps. */
  activate(isFallback: boolean): boolean {
    const { saved } = this;
    if (saved.last || (isFallback && !this.member.fallback)) return false;
    if (saved.isOnFallback !== isFallback) {
      this.#dropWindows();
      saved.isOnFallback = isFallback;
      const note = `the ${isFallback ? 'fallback' : 'main'} query took over after item ${saved.position}; windows that were open then were dropped`;
      saved.switches = [...saved.switches, note].slice(-SWITCH_NOTES_MAX);
      this.save();
    }
    return true;
  }

  push(batch: Batch): void {
    this.#guarded((runner) => this.#emit(runner.push(batch)));
    if (!this.saved.last) this.saved.position += batch.length;
  }

  end(): void {
    this.#guarded((runner) => this.#emit(runner.end()));
    if (!this.saved.last) this.#close();
  }

  fail(error: unknown): void {
    if (!this.saved.last) this.#close(error instanceof Error ? error.message : String(error));
  }

  skipTo(position: number): void {
    this.saved.expired += position - this.saved.position;
    this.saved.position = position;
    this.save();
  }

  save(): void {
    this.context.checkpoint.set(`subscriber/${this.id}`, this.saved);
  }

  saveState(): void {
    this.#guarded((runner) => {
      for (const [key, value] of runner.takeChanges()) this.#setState(key, value);
    });
  }

  forget(): void {
    forgetSubscriber(this.context.checkpoint, this.id, this.#stateKeys);
  }

  progress(): Progress {
    const { position, emitted, expired, switches, last } = this.saved;
    if (last) return last;
    const problems = this.#runner?.problems.list() ?? (this.#state.get('problems') as Problem[] | undefined) ?? [];
    const seen = position - this.member.starts[this.context.partition] - expired;
    const expiry = expired > 0 ? [`${expired} items passed the stream's retention before they were read`] : [];
    const warnings = [
      ...(seen > 0 ? this.#unseenPaths() : []),
      ...problems.map(describeProblem),
      ...expiry,
      ...switches,
    ];
    return { seen, expired, emitted, rejected: problems.reduce((sum, { count }) => sum + count, expired), warnings };
  }

  get #query(): Query {
    return (this.saved.isOnFallback && this.member.fallback) || this.member.query;
  }

  #unseenPaths(): string[] {
    const fields = this.context.fields();
    if (this.#pathWarnings?.fields !== fields)
      this.#pathWarnings = { fields, warnings: unseenPathWarnings(this.#query, fields) };
    return this.#pathWarnings.warnings;
  }

  #guarded(work: (runner: QueryRunner) => void): void {
    if (this.saved.last) return;
    try {
      if (!this.#runner)
        [this.#runner, this.#state] = [new QueryRunner(this.#query, this.#state), new Map<string, unknown>()];
      work(this.#runner);
    } catch (error) {
      this.fail(error);
    }
  }

  #emit(results: Batch): void {
    if (results.length === 0) return;
    this.context.deliver(this.member, this.saved.emitted, results.length, encodeResults(results));
    this.saved.emitted += results.length;
    this.save();
  }

  #close(failure?: string): void {
    const last = { ...this.progress(), isEnded: true, failure };
    this.context.deliver(this.member, last.emitted, 0, encodeClosing(last));
    Object.assign(this.saved, { last, cursor: undefined });
    for (const key of [...this.#stateKeys]) this.#setState(key, undefined);
    this.#runner = undefined;
    this.save();
  }

  #dropWindows(): void {
    for (const key of [...this.#stateKeys].filter((other) => other !== 'problems')) {
      this.#state.delete(key);
      this.#setState(key, undefined);
    }
  }

  #setState(key: string, value: unknown): void {
    this.context.checkpoint.set(`state/${this.id}/${key}`, value);
    if (value === undefined) this.#stateKeys.delete(key);
    else this.#stateKeys.add(key);
  }
}
