import { SharedCall, type TopicPartition } from '#common';
import type { Message, MessageBatch, OutgoingMessage, PartitionReader } from '#kafka';
import { IDEMPOTENCY } from '../../log.js';

const LEDGER_VERSION = 1;
const FETCH = { maxBytes: 2 ** 20, seesUncommitted: true };
const EXPIRIES_PER_APPEND = 1000;
const BEGIN = 'turn';
const TAIL = 'tail';
const KEY = 'key/';

/** How far a stream has been written, and whether it has ended. */
export interface StreamTail {
  readonly version: number;
  /** For each partition that has records, the position and the Kafka offset after its last record. */
  readonly partitions: Readonly<Record<number, { readonly end: number; readonly offset: number } | undefined>>;
  readonly isEnded: boolean;
}

/** What the ledger remembers of an append with an idempotency key. */
export interface AppendReceipt {
  readonly accepted: number;
  readonly storedMs: number;
}

/** An append's transaction that has written its first message to the ledger, and has not ended yet. */
interface OpenAppend {
  readonly offset: number;
  readonly transactionalId: string;
  readonly messages: Message[];
}

/**
 * A compacted topic beside each stream, with its item counts and idempotency keys. Each append's transaction starts
 * with a message here, and goes on once those that started before it have ended. Kafka's order thus lets any number
 * of gateways count items and recognize keys, with no lock and no other store.
 */
export class Ledger {
  tail: StreamTail = { version: LEDGER_VERSION, partitions: {}, isEnded: false };
  readonly receipts = new Map<string, AppendReceipt>();
  /** The open appends by producer id, oldest first. */
  readonly #open = new Map<string, OpenAppend>();
  readonly #catchingUp = new SharedCall(() => this.#readToEnd());
  #offset = 0;

  constructor(private readonly reader: PartitionReader) {}

  get topic(): TopicPartition {
    return this.reader.target;
  }

  /**
   * Reads all that has been written so far. It reads uncommitted messages and follows the markers itself, since a read
   * of committed messages would stop at the first open append.
   */
  catchUp(): Promise<void> {
    return this.#catchingUp.ask();
  }

  hasRead(offset: number): boolean {
    return this.#offset > offset;
  }

  /** Returns the oldest open append, if that began at or before the offset. */
  oldestOpenAppend(offset: number): OpenAppend | undefined {
    const [oldest] = this.#open.values();
    return oldest && oldest.offset <= offset ? oldest : undefined;
  }

  /** The message with which an append begins. It names the writer, so that others can fence it if it dies. */
  beginMessage(transactionalId: string): OutgoingMessage {
    return { ...this.topic, key: BEGIN, value: Buffer.from(transactionalId) };
  }

  /** The messages that record an append, and the tombstones for idempotency keys that have expired. */
  entries(tail: StreamTail, receipts: ReadonlyMap<string, AppendReceipt>): OutgoingMessage[] {
    const entry = (key: string, value: object | null): OutgoingMessage => ({
      ...this.topic,
      key,
      value: value && Buffer.from(JSON.stringify(value)),
    });
    const expired: OutgoingMessage[] = [];
    for (const [key, { storedMs }] of this.receipts) {
      const isDue =
        this.receipts.size - expired.length > IDEMPOTENCY.keysPerTopic ||
        Date.now() - storedMs > IDEMPOTENCY.seconds * 1000;
      if (!isDue || expired.length >= receipts.size + EXPIRIES_PER_APPEND) break;
      expired.push(entry(KEY + key, null));
    }
    return [...expired, ...[...receipts].map(([key, receipt]) => entry(KEY + key, receipt)), entry(TAIL, tail)];
  }

  async #readToEnd(): Promise<void> {
    for (;;) {
      const { batches, next, logEnd, stableEnd } = await this.reader.fetch(this.#offset, FETCH);
      for (const batch of batches) this.#take(batch);
      const isStuck = next === this.#offset;
      this.#offset = next;
      if (next < logEnd && !isStuck) continue;
      // Drop the appends that must have ended, since compaction may have removed their markers while nobody read.
      for (const [producer, { offset }] of this.#open)
        if (offset < stableEnd && next >= logEnd) this.#open.delete(producer);
      return;
    }
  }

  #take({ producer = '', outcome, messages }: MessageBatch): void {
    const append = this.#open.get(producer);
    if (outcome === 'commit') for (const message of append?.messages ?? []) this.#apply(message);
    if (outcome) this.#open.delete(producer);
    else if (append) append.messages.push(...messages);
    else if (messages.length > 0)
      this.#open.set(producer, {
        offset: messages[0].offset,
        transactionalId: String(messages[0].value),
        messages: [...messages],
      });
  }

  #apply({ key, value }: Message): void {
    const name = String(key);
    if (name === TAIL) this.tail = JSON.parse(String(value)) as StreamTail;
    if (this.tail.version > LEDGER_VERSION)
      throw new Error(`${this.topic.topic} has version ${this.tail.version}, which needs a newer StarGlobe`);
    if (!name.startsWith(KEY)) return;
    if (value === null) this.receipts.delete(name.slice(KEY.length));
    else this.receipts.set(name.slice(KEY.length), JSON.parse(String(value)) as AppendReceipt);
  }
}
