import { REASONS, RECORD_MS_MAX, SHARED_MEMORY_BYTES_MAX } from '../../isolation/limits.js';
import type { TimeShares } from '../../isolation/time-shares.js';
import type { Payload } from '../../reading/payload.js';
import type { Task } from '../tasks/task.js';
import type { WorkCost, Departure, IsolationPolicy } from './policy.js';

/** The most that one owner may write for one record, even alone on a thread, since the main thread must store it. */
const OWNER_WRITING_MS_MAX = 600;
/** A member may take this long even when its owner's share is nearly used up. */
const LIMIT_MS_LEAST = 30;

/** The policy of the shared pipeline. It runs whole records, and isolates members that take too much time or memory. */
export class SharedPolicy implements IsolationPolicy {
  readonly measureAfterMs = 0.5;
  /** The cost of each owner's writes for the present record. */
  readonly #writingMs = new Map<string | undefined, number>();
  /** The owners who have run out of time. They get no more before the next commit, which others are waiting for. */
  readonly #exhausted = new Set<string | undefined>();
  /** How many records in a row took each member too long. One alone may be a first compilation or a busy machine. */
  readonly #overruns = new WeakMap<Task, number>();

  constructor(private readonly shares: TimeShares) {}

  count({ member }: Task, change: 1 | -1): void {
    this.shares.count(member.owner, change);
  }

  requiredMove(task: Task): Departure | undefined {
    if (task.memoryBytes > SHARED_MEMORY_BYTES_MAX) return { to: 'alone', reason: REASONS.memory };
    if ((this.#overruns.get(task) ?? 0) > 1) return { to: 'alone', reason: REASONS.time };
    const { owner } = task.member;
    const hasWrittenTooMuch = (this.#writingMs.get(owner) ?? 0) > OWNER_WRITING_MS_MAX;
    if (hasWrittenTooMuch || this.shares.isExhausted(owner)) this.#exhausted.add(owner);
    return this.#exhausted.has(owner) ? { to: 'owner', reason: REASONS.owner } : undefined;
  }

  limitMs({ member }: Task): number {
    return Math.min(RECORD_MS_MAX, Math.max(LIMIT_MS_LEAST, this.shares.remainingMs(member.owner)));
  }

  noteInterruption({ member }: Task, _: Payload | undefined, limitMs: number): Departure {
    if (limitMs >= RECORD_MS_MAX) return { to: 'alone', reason: REASONS.time };
    this.#exhausted.add(member.owner);
    return { to: 'owner', reason: REASONS.owner };
  }

  noteWork(task: Task, { busyMs, writingMs }: WorkCost): void {
    const { owner } = task.member;
    const costMs = busyMs + writingMs;
    this.#writingMs.set(owner, (this.#writingMs.get(owner) ?? 0) + writingMs);
    if (costMs > RECORD_MS_MAX) this.#overruns.set(task, (this.#overruns.get(task) ?? 0) + 1);
    else this.#overruns.delete(task);
    this.shares.charge(owner, costMs, RECORD_MS_MAX);
  }

  noteSlice(): void {
    this.#writingMs.clear();
  }

  departures(): Map<Task, Departure> {
    this.#exhausted.clear();
    return new Map();
  }
}
