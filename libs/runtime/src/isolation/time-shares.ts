import { ThreadClock } from './thread-clock.js';

/** An owner's work may take `share` of a thread's time, and may run ahead of that share by `burstMs`. */
const OWNER_TIME = { burstMs: 100, share: 0.5 };

interface Account {
  /** How many of the owner's members are in the thread's shared pipelines. */
  members: number;
  creditMs: number;
  updatedMs: number;
}

/** The clock of one thread, and each owner's use of its time. All pipelines of a thread share one instance. */
export class TimeShares {
  readonly #accounts = new Map<string | undefined, Account>();
  readonly #clock = new ThreadClock();

  readonly nowMs = (): number => performance.now();

  /** The time computed since anyone last asked. Work that waits is thus not charged for what others did meanwhile. */
  lap(): number {
    return this.#clock.lap();
  }

  /** Whether several owners share the thread. An owner who has it alone takes time from nobody, and is not limited. */
  get isContended(): boolean {
    return this.#accounts.size > 1;
  }

  /** Adds to the number of an owner's members. A negative number removes members. */
  count(owner: string | undefined, members: number): void {
    const account = this.#accounts.get(owner) ?? { members: 0, creditMs: OWNER_TIME.burstMs, updatedMs: 0 };
    account.members += members;
    if (account.members > 0) this.#accounts.set(owner, account);
    else this.#accounts.delete(owner);
  }

  /** Charges an owner for work. At most `chargedMsMax` of it counts against them, but none of it earns credit. */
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

  /** How much uninterrupted work would use up an owner's share. */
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

  /** The time without waits for a core. An owner has not left those waits to others, so they earn no credit. */
  #ownMs(): number {
    return this.nowMs() - this.#clock.waitedMs;
  }
}
