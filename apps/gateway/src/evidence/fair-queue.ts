import { addAbortListener } from 'node:events';
import { Refusal } from '#control';

/**
 * Runs a few requests at once, while the others wait in a queue for each owner. Owners take turns. An owner with a
 * running request gets a further slot only while more than half of the slots are free, which leaves the rest to others.
 */
export class FairQueue {
  /** For each owner, the functions that start its waiting requests. The owners are in the order of their turns. */
  readonly #waiting = new Map<string, (() => void)[]>();
  /** The owner of each running request. */
  readonly #running: string[] = [];

  constructor(
    private readonly slots: number,
    private readonly waitingMax: number,
  ) {}

  /** Throws a Refusal if the owner's queue is full, and the signal's reason if that is aborted during the wait. */
  async run<Result>(owner: string, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    await this.#takeSlot(owner, signal);
    try {
      return await work();
    } finally {
      this.#running.splice(this.#running.indexOf(owner), 1);
      this.#moveToBack(owner);
      this.#fillSlots();
    }
  }

  #takeSlot(owner: string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const queue = this.#waiting.get(owner) ?? [];
    if (queue.length >= this.waitingMax)
      throw new Refusal(
        429,
        `You have ${this.waitingMax} queries over stored items waiting already. Try again when one has answered.`,
      );
    return new Promise((resolve, reject) => {
      const listener = addAbortListener(signal, () => {
        queue.splice(queue.indexOf(start), 1);
        if (queue.length === 0) this.#waiting.delete(owner);
        reject(signal.reason as Error);
      });
      const start = (): void => {
        listener[Symbol.dispose]();
        resolve();
      };
      queue.push(start);
      this.#waiting.set(owner, queue);
      this.#fillSlots();
    });
  }

  #fillSlots(): void {
    for (let owner = this.#nextOwner(); owner !== undefined; owner = this.#nextOwner()) {
      this.#running.push(owner);
      this.#waiting.get(owner)?.shift()?.();
      this.#moveToBack(owner);
    }
  }

  #nextOwner(): string | undefined {
    if (this.#running.length >= this.slots) return undefined;
    const owners = [...this.#waiting.keys()];
    const withoutSlot = owners.find((owner) => !this.#running.includes(owner));
    return withoutSlot ?? (this.#running.length < this.slots / 2 ? owners.at(0) : undefined);
  }

  #moveToBack(owner: string): void {
    const queue = this.#waiting.get(owner) ?? [];
    this.#waiting.delete(owner);
    if (queue.length > 0) this.#waiting.set(owner, queue);
  }
}
