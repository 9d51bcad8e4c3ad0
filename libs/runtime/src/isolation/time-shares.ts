import { ThreadClock } from './thread-clock.js';

/** An owner's work may take this part of a thread's time, and run ahead of that by so much. */
const OWNER_TIME = { burstMs: 100, share: 0.5 };

interface Account {
  /** How many of its members the thread's shared pipelines have. */
  members: number;
  creditMs: number;
  updatedMs: number;
}

/** The clock of one thread, and what each owner has used of its time. All pipelines of the thread have the same. */
export class TimeShares {
  readonly #accounts = new Map<string | undefined, Account>();
  readonly #clock = new ThreadClock();

  readonly nowMs = (): number => performance.now();

  /** The time that the thread has computed since anyone last asked. So work that waits isn't charged for others' work. */
  lap(): number {
    return this.#clock.lap();
  }

  /** An owner who has the thread alone takes nothing from anyone. */
  get isContended(): boolean {
    return this.#accounts.size > 1;
  }

  /** Counts members of an owner that come, or with a negative count go. */
  count(owner: string | undefined, members: number): void {
    const account = this.#accounts.get(owner) ?? { members: 0, creditMs: OWNER_TIME.burstMs, updatedMs: 0 };
    account.members += members;
    if (account.members > 0) this.#accounts.set(owner, account);
    else this.#accounts.delete(owner);
  }

  /** At most `chargedMsMax` of the work counts against the owner, but none of it earns credit. */
  charge(owner: string | undefined, ms: number, chargedMsMax = Infinity): void {
    const account = this.#accounts.get(owner);
    if (!account) return;
    const nowMs = this.#ownMs();
    const earnedMs = OWNER_TIME.share * Math.max(0, nowMs - account.updatedMs - ms);
    const spentMs = (1 - OWNER_TIME.share) * Math.min(ms, chargedMsMax);
    const creditMs = Math.min(OWNER_TIME.burstMs, account.creditMs + earnedMs) - spentMs;
    account.creditMs = Math.max(-OWNER_TIME.burstMs, creditMs);
    account.updatedMs = nowMs;
  }

  /** How much work in one go would use up an owner's share. */
  remainingMs(owner: string | undefined): number {
    const account = this.#accounts.get(owner);
    if (!account || !this.isContended) return Infinity;
    const earnedMs = OWNER_TIME.share * Math.max(0, this.#ownMs() - account.updatedMs);
    return Math.min(OWNER_TIME.burstMs, account.creditMs + earnedMs) / (1 - OWNER_TIME.share);
  }

  isExhausted(owner: string | undefined): boolean {
    const account = this.#accounts.get(owner);
    if (!account || account.creditMs > 0 || !this.isContended) return false;
    this.charge(owner, 0);
    return account.creditMs <= 0;
  }

  /** Time in which the thread could not run is not time that an owner has left to others. */
  #ownMs(): number {
    return this.nowMs() - this.#clock.waitedMs;
  }
}
