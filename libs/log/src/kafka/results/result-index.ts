import { EventEmitter } from 'node:events';
import { pause, SharedCall, type TopicPartition } from '#common';
import {
  Connections,
  keyOf,
  PartitionReader,
  type Cluster,
  type LongPoll,
  type MessageBatch,
  type OutgoingMessage,
  type Producer,
} from '#kafka';
import { awaitTransactionEnd } from '../transaction-end.js';
import type { IndexKey, IndexKind, IndexValues } from './result-format.js';

const FETCH = { maxBytes: 4 * 2 ** 20, seesUncommitted: true };
const POLL_MS = 500;
const FAULT_PAUSE_MS = 100;
/** A copy that has not read for so long starts over, well before compaction can drop unread tombstones and markers. */
const STALE_MS = 3600_000;

/** Changes to the index, by key. A value of `undefined` removes the key. */
export type IndexChanges = Map<IndexKey, IndexValues[IndexKind] | undefined>;

/** A value with its message's offset. It stays JSON text until it is asked for, since a process needs few values. */
interface IndexedValue {
  readonly offset: number;
  value: string | IndexValues[IndexKind] | undefined;
}

type OpenTransaction = Map<string, IndexedValue>;

/**
 * A process's copy of the index of results, which has a few small values for each logical topic. It reads uncommitted
 * messages and follows the markers itself, so an open transaction holds up only its own changes.
 */
export class ResultIndex {
  readonly #values = new Map<string, IndexedValue>();
  /** The uncommitted values of the open transactions, by producer id. */
  readonly #open = new Map<string, OpenTransaction>();
  readonly #waiters = new Map<string, Set<(hasFailed: boolean) => void>>();
  /** Emits the keys that have changed, whenever the copy has reached the topic's end. */
  readonly changes = new EventEmitter<{ keys: [ReadonlySet<string>] }>();
  readonly #reader: PartitionReader;
  readonly #poll: LongPoll;
  #changed = new Set<string>();
  #offset = 0;
  #readMs = 0;
  #currentMs = 0;
  readonly #catchingUp = new SharedCall(() => this.#readToEnd());
  #isPolling = false;

  constructor(
    cluster: Cluster,
    readonly target: TopicPartition,
  ) {
    this.#reader = new PartitionReader(cluster, target);
    this.#poll = { connections: new Connections(cluster.settings), waitMs: POLL_MS };
  }

  /** How long ago the copy was last known to be up to date. */
  get ageMs(): number {
    return Date.now() - this.#currentMs;
  }

  get<Kind extends IndexKind>(kind: Kind, name: string): IndexValues[Kind] | undefined {
    const stored = this.#values.get(`${kind}/${name}`);
    if (typeof stored?.value === 'string') stored.value = JSON.parse(stored.value) as IndexValues[Kind];
    return stored?.value as IndexValues[Kind] | undefined;
  }

  keys(): string[] {
    return [...this.#values.keys()];
  }

  /** Reads all that was written before the call. Calls that arrive during one read share the next. */
  catchUp(): Promise<void> {
    return this.#catchingUp.ask();
  }

  /** Catches up, and waits for the open transactions that have written any of the keys. */
  settle(keys: readonly IndexKey[]): Promise<void> {
    return this.#awaitTransactions((open) => keys.some((key) => open.has(key)));
  }

  /** Resolves when one of the keys changes, or on abort. After an error it gives true, and the copy may be behind. */
  changeOf(keys: readonly IndexKey[], signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const giveUp = (): void => wake(false);
      const wake = (hasFailed: boolean): void => {
        for (const key of keys) {
          const waiters = this.#waiters.get(key);
          if (waiters?.delete(wake) && waiters.size === 0) this.#waiters.delete(key);
        }
        signal.removeEventListener('abort', giveUp);
        resolve(hasFailed);
      };
      for (const key of keys) this.#waiters.set(key, (this.#waiters.get(key) ?? new Set()).add(wake));
      signal.addEventListener('abort', giveUp);
      if (!this.#isPolling) void this.#pollWhileWanted();
    });
  }

  messagesOf(changes: IndexChanges): OutgoingMessage[] {
    const { topic, partition } = this.target;
    return [...changes].map(([key, value]) => ({
      topic,
      partition,
      key,
      value: value === undefined ? null : Buffer.from(JSON.stringify(value)),
    }));
  }

  /** Applies what this process has just committed, without waiting for the marker. `ends` is what `send` returned. */
  apply(changes: IndexChanges, ends: ReadonlyMap<string, number>): void {
    const offset = this.#lastOffsetIn(ends);
    changes.forEach((value, key) => this.#set(key, { offset, value }));
  }

  /** Sends the changes and the other messages, and commits. Once it resolves, every process can read them. */
  async commit(producer: Producer, changes: IndexChanges, others: readonly OutgoingMessage[] = []): Promise<void> {
    const offset = this.#lastOffsetIn(await producer.send([...others, ...this.messagesOf(changes)]));
    await producer.commit();
    await this.#awaitTransactions((open) => [...open.values()].some((stored) => stored.offset === offset));
  }

  close(): void {
    this.#poll.connections.close();
  }

  #lastOffsetIn(ends: ReadonlyMap<string, number>): number {
    return Number(ends.get(keyOf(this.target))) - 1;
  }

  async #awaitTransactions(isAwaited: (open: OpenTransaction) => boolean): Promise<void> {
    await awaitTransactionEnd(this.target.topic, async () => {
      await this.catchUp();
      return ![...this.#open.values()].some(isAwaited);
    });
  }

  async #pollWhileWanted(): Promise<void> {
    this.#isPolling = true;
    while (this.#waiters.size > 0) {
      await this.#readToEnd(this.#poll).catch(async () => {
        await pause(FAULT_PAUSE_MS);
        this.#wake([...this.#waiters.keys()], true);
      });
    }
    this.#isPolling = false;
  }

  /** Reads up to the topic's end. A long poll and a catch-up may overlap, so each skips what the other has read. */
  async #readToEnd(poll?: LongPoll): Promise<void> {
    for (let isAtEnd = false; !isAtEnd;) {
      if (Date.now() - this.#readMs > STALE_MS) this.#startOver();
      const from = this.#offset;
      const { batches, next, logEnd } = await this.#reader.fetch(from, { ...FETCH, poll });
      if (from > this.#offset) continue;
      for (const batch of batches) if (batch.end > this.#offset) this.#take(batch);
      this.#offset = Math.max(this.#offset, next);
      this.#readMs = Date.now();
      isAtEnd = this.#offset >= logEnd || next === from;
    }
    this.#currentMs = Date.now();
    const changed = this.#changed;
    this.#changed = new Set();
    this.#wake(changed, false);
    this.changes.emit('keys', changed);
  }

  #startOver(): void {
    for (const key of this.#values.keys()) this.#changed.add(key);
    this.#values.clear();
    this.#open.clear();
    this.#offset = 0;
    this.#readMs = Date.now();
  }

  #take({ producer = '', outcome, messages }: MessageBatch): void {
    const open: OpenTransaction = this.#open.get(producer) ?? new Map<string, IndexedValue>();
    for (const { key, value, offset } of messages) open.set(String(key), { offset, value: value?.toString() });
    if (outcome === 'commit') open.forEach((stored, key) => this.#set(key, stored));
    if (outcome) this.#open.delete(producer);
    else if (open.size > 0) this.#open.set(producer, open);
  }

  /** Stores a value unless the copy has a later one for its key, which is the rule of compaction too. */
  #set(key: string, stored: IndexedValue): void {
    this.#changed.add(key);
    if ((this.#values.get(key)?.offset ?? -1) >= stored.offset) return;
    if (stored.value === undefined) this.#values.delete(key);
    else this.#values.set(key, stored);
  }

  #wake(keys: Iterable<string>, hasFailed: boolean): void {
    for (const key of keys) this.#waiters.get(key)?.forEach((wake) => wake(hasFailed));
  }
}
