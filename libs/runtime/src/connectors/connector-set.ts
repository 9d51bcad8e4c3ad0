import type { Append, Commit, PlainMessage } from '#log';
import type { EntryChanges } from '../checkpoint/entries.js';
import type { ConnectorStatus } from '../services.js';
import type { ConnectorAssignment } from './connector.js';
import { ConnectorSlot, type SlotContext, type StagedCommit } from './connector-slot.js';

/** What connectors add to a step's transaction. */
interface ConnectorWrites extends Pick<Commit, 'appends' | 'messages' | 'joined'> {
  readonly statuses: readonly ConnectorStatus[];
}

/** Collects the appended items by stream. The streams are sorted, since all commits must list them in one order. */
function appendsOf(staged: readonly StagedCommit[]): Map<string, Append['records']> {
  const appends = new Map<string, Append['records']>();
  for (const { commit } of staged)
    for (const [topic, records] of commit.appends ?? [])
      appends.set(topic, [...(appends.get(topic) ?? []), ...records]);
  return new Map([...appends].sort(([a], [b]) => (a < b ? -1 : 1)));
}

function mergeCommits(staged: readonly StagedCommit[]): Omit<ConnectorWrites, 'statuses'> {
  const joined = new Map<string, EntryChanges>();
  for (const { id, commit } of staged) {
    const state = joined.get(id) ?? (new Map() as EntryChanges);
    for (const [key, bytes] of commit.state) state.set(key, bytes);
    joined.set(id, state);
  }
  const messages = staged.flatMap(({ commit }): readonly PlainMessage[] => commit.messages ?? []);
  return { appends: appendsOf(staged), messages, joined };
}

/** A pipeline's sources and deliveries. Each works at its own pace, and its commits join the pipeline's next one. */
export class ConnectorSet<Spec> {
  readonly #running = new Map<string, ConnectorSlot<Spec>>();
  /** The slots that have been stopped, and may still commit their last work. */
  readonly #stopping = new Set<ConnectorSlot<Spec>>();
  /** For each connector id, a promise that resolves when its last stopped slot has finished. */
  readonly #ends = new Map<string, Promise<void>>();
  /** The commits that go with the present step. */
  #taken: StagedCommit[] = [];

  constructor(private readonly context: SlotContext<Spec>) {}

  get isEmpty(): boolean {
    return this.#slots.length === 0;
  }

  get hasWork(): boolean {
    return this.#slots.some((slot) => slot.hasWork);
  }

  follow(orders: readonly ConnectorAssignment<Spec>[]): void {
    const generations = new Map(orders.map(({ id, generation }) => [id, generation]));
    for (const [id, slot] of this.#running) if (generations.get(id) !== slot.generation) this.#stop(id, slot);
    for (const order of orders) {
      const slot = this.#running.get(order.id);
      if (slot) slot.follow(order);
      else this.#running.set(order.id, new ConnectorSlot(order, this.#ends.get(order.id), this.context));
    }
  }

  /** Starts a step by taking the commits that are waiting. Returns the items that they append. */
  takeAppends(): Map<string, Append['records']> {
    this.#take(true);
    return appendsOf(this.#taken);
  }

  /**
   * Ends a step. It also takes the commits that have come since the start and append no items, and passes them all to
   * `store`. Returns the promise of `store`, or undefined if there is nothing to store and `isNeeded` is false.
   */
  commit(isNeeded: boolean, store: (part: ConnectorWrites) => Promise<void>): Promise<void> | undefined {
    this.#take(false);
    const taken = this.#taken.splice(0);
    const statuses = this.#slots.flatMap((slot) => slot.takeStatus() ?? []);
    if (!isNeeded && taken.length + statuses.length === 0) return undefined;
    const stored = store({ ...mergeCommits(taken), statuses });
    for (const { settle } of taken) settle(stored);
    return stored;
  }

  /** Fails the waiting commits and all later ones. Call it when the pipeline has failed. */
  abandon(): void {
    this.follow([]);
    const spent = Promise.reject(new Error('the pipeline has stopped'));
    spent.catch(() => undefined);
    for (const slot of this.#slots) slot.spent = spent;
    this.#take(true);
    for (const { settle } of this.#taken.splice(0)) settle(spent);
  }

  #take(withItems: boolean): void {
    this.#taken.push(...this.#slots.flatMap((slot) => slot.takeCommits(withItems)));
  }

  get #slots(): ConnectorSlot<Spec>[] {
    return [...this.#stopping, ...this.#running.values()];
  }

  #stop(id: string, slot: ConnectorSlot<Spec>): void {
    slot.stop();
    this.#running.delete(id);
    this.#stopping.add(slot);
    const end = slot.finished.then(async () => {
      // If closing fails, the checkpoint's next claim fences this one instead.
      if (!this.#running.has(id)) await this.context.services.closeConnector(id).catch(() => undefined);
      this.#stopping.delete(slot);
      if (this.#ends.get(id) === end) this.#ends.delete(id);
      this.context.wake();
    });
    this.#ends.set(id, end);
  }
}
