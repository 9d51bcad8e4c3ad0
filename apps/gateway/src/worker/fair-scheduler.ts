/** One request's work in a thread. */
export interface WorkerJob {
  /** The id is above 0, and unique in the gateway. */
  readonly id: number;
  readonly owner: string;
}

interface OwnerAccount {
  /** The time that the owner has used, on the scale of `FairScheduler.#clockMs`. */
  usedMs: number;
  readonly waiting: { readonly id: number; readonly start: () => void }[];
}

/**
 * Lets a thread's jobs compute one at a time, in turns, by start-time fair queuing. The owner who has used the least
 * time goes next, so one with little work waits only for the running turn. An owner's jobs go in the order in which
 * they ask.
 */
export class FairScheduler {
  readonly #accounts = new Map<string, OwnerAccount>();
  readonly #waiting = new Set<OwnerAccount>();
  /** The virtual time: what the last turn's owner had used before it. Idle owners start here, and save up nothing. */
  #clockMs = 0;
  #isScheduled = false;

  /** `onStart` is called with the id of each job whose turn starts. */
  constructor(
    private readonly onStart: (id: number) => void,
    private readonly nowMs = () => performance.now(),
  ) {}

  /** Resolves when the job's turn starts. The turn lasts until the job next waits for a message, a timer or a turn. */
  takeTurn({ id, owner }: WorkerJob): Promise<void> {
    const account = this.#accounts.get(owner) ?? { usedMs: 0, waiting: [] };
    account.usedMs = Math.max(account.usedMs, this.#clockMs);
    this.#accounts.set(owner, account);
    this.#waiting.add(account);
    this.#schedule();
    return new Promise((start) => account.waiting.push({ id, start }));
  }

  /** Starts and times a turn. Node runs all its microtasks between the two callbacks, and reads messages afterwards. */
  #schedule(): void {
    if (this.#isScheduled || this.#waiting.size === 0) return;
    this.#isScheduled = true;
    let account: OwnerAccount;
    let startMs: number;
    setImmediate(() => {
      account = this.#startNext();
      startMs = this.nowMs();
    });
    setImmediate(() => {
      account.usedMs += this.nowMs() - startMs;
      this.#isScheduled = false;
      this.#schedule();
    });
  }

  #startNext(): OwnerAccount {
    let [next] = this.#waiting;
    for (const account of this.#waiting) if (account.usedMs < next.usedMs) next = account;
    const [{ id, start }] = next.waiting.splice(0, 1);
    if (next.waiting.length === 0) this.#waiting.delete(next);
    this.#clockMs = next.usedMs;
    this.onStart(id);
    start();
    return next;
  }
}
