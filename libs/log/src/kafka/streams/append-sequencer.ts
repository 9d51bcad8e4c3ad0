import { BackOff, LogUnavailable, pause, PositionConflict, TopicEnded, type TopicPartition } from '#common';
import { keyOf, Producer, type Cluster, type OutgoingMessage } from '#kafka';
import type { Append, LogRecord } from '../../log.js';
import type { Ledger, AppendReceipt, StreamTail } from './ledger.js';
import { toChunks } from '../records/chunks.js';
import { MARKER_BACK_OFF } from '../transaction-end.js';

/** A writer repeats its begin message this often while it writes, to show that it is alive. */
const HEARTBEAT_MS = 1000;
/** A writer whose append is silent for longer than this, while another waits, is taken for dead and fenced. */
const SILENCE_MS_MAX = 4000;
/** The longest wait for a silent append to end, be it the writer's own after its commit or another's after fencing. */
const WAIT_MS_MAX = 15_000;

export interface StreamAppend extends Append {
  /** The partitions to close after the records. */
  readonly closes?: readonly TopicPartition[];
  /** The position at which partition 0 must end before the records. */
  readonly expectedEnd?: number;
}

export interface PendingAppends {
  /** For each append, its number of items or its refusal. They hold once the transaction has committed. */
  readonly answers: readonly (number | Error)[];
  /** Call this after the commit. It waits for the markers, so that whoever is told of the items finds them counted. */
  settle(): Promise<void>;
}

/** The records and receipts that one transaction will write to a stream. */
class AppendBatch {
  readonly records: (TopicPartition & LogRecord)[] = [];
  readonly receipts = new Map<string, AppendReceipt>();
  readonly #ends = new Map<number, number>();
  #isEnded: boolean;

  constructor(
    private readonly topic: string,
    private readonly ledger: Ledger,
  ) {
    this.#isEnded = ledger.tail.isEnded;
  }

  /** Adds an append, and returns the answer to give for it once the transaction has committed. */
  add({ records, key, closes, expectedEnd }: StreamAppend): number | Error {
    if (expectedEnd !== undefined && expectedEnd !== this.#endOf(0)) return new PositionConflict(this.topic);
    const earlier = key === undefined ? undefined : (this.receipts.get(key) ?? this.ledger.receipts.get(key));
    if (earlier) return earlier.accepted;
    if (this.#isEnded)
      return closes || (expectedEnd !== undefined && records.length === 0) ? 0 : new TopicEnded(this.topic);
    const closings = (closes ?? []).map((target) => ({ ...target, count: 0, bytes: Buffer.alloc(0) }));
    for (const { partition, count, bytes } of [...records, ...closings]) {
      const first = this.#endOf(partition);
      this.records.push({ topic: this.topic, partition, first, count, bytes });
      this.#ends.set(partition, first + count);
    }
    this.#isEnded = closes !== undefined;
    const accepted = records.reduce((sum, { count }) => sum + count, 0);
    if (key !== undefined) this.receipts.set(key, { accepted, storedMs: Date.now() });
    return accepted;
  }

  tail(offsets: ReadonlyMap<string, number>): StreamTail {
    const partitions = { ...this.ledger.tail.partitions };
    for (const [partition, end] of this.#ends)
      partitions[partition] = { end, offset: Number(offsets.get(keyOf({ topic: this.topic, partition }))) };
    return { ...this.ledger.tail, partitions, isEnded: this.#isEnded };
  }

  #endOf(partition: number): number {
    return this.#ends.get(partition) ?? this.ledger.tail.partitions[partition]?.end ?? 0;
  }
}

/** Lets any producer's transaction append to one stream, after all appends that began before it have ended. */
export class AppendSequencer {
  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
    private readonly ledger: Ledger,
  ) {}

  async append(producer: Producer, additions: readonly StreamAppend[]): Promise<PendingAppends> {
    const { ledger } = this;
    const [afterBegin] = (await producer.send([ledger.beginMessage(producer.transactionalId)])).values();
    await this.#awaitAppendsUpTo(afterBegin - 2);
    const batch = new AppendBatch(this.topic, ledger);
    const answers = additions.map((addition) => batch.add(addition));
    const offsets = await this.#sendWithHeartbeats(producer, batch.records.flatMap(toChunks));
    await producer.send(ledger.entries(batch.tail(offsets), batch.receipts));
    return { answers, settle: () => this.#awaitAppendsUpTo(afterBegin - 1) };
  }

  /** Sends with heartbeats. None is under way on return, since one after the commit would begin another append. */
  async #sendWithHeartbeats(producer: Producer, messages: readonly OutgoingMessage[]): Promise<Map<string, number>> {
    const heartbeat = this.ledger.beginMessage(producer.transactionalId);
    const sent = new AbortController();
    const beat = async (): Promise<void> => {
      while (await pause(HEARTBEAT_MS, sent.signal)) await producer.send([heartbeat]);
    };
    const [offsets] = await Promise.all([producer.send(messages).finally(() => sent.abort()), beat()]);
    return offsets;
  }

  /** Waits for the end of all appends that began at or before the offset, and fences a writer that has gone silent. */
  async #awaitAppendsUpTo(offset: number): Promise<void> {
    const { ledger } = this;
    let heard: { offset?: number; sinceMs: number } = { sinceMs: performance.now() };
    const backOff = new BackOff(MARKER_BACK_OFF);
    for (;;) {
      // The time is taken before the read, so that a pause of this process is not blamed on the writer.
      const askedMs = performance.now();
      await ledger.catchUp();
      const open = ledger.oldestOpenAppend(offset);
      if (!open && ledger.hasRead(offset)) return;
      const lastOffset = open?.messages.at(-1)?.offset;
      if (lastOffset !== heard.offset) heard = { offset: lastOffset, sinceMs: performance.now() };
      const silentMs = askedMs - heard.sinceMs;
      if (silentMs > WAIT_MS_MAX) throw new LogUnavailable(`a transaction on ${this.topic} does not end`);
      if (open && silentMs > SILENCE_MS_MAX) await Producer.fence(this.cluster, open.transactionalId);
      else await backOff.wait();
    }
  }
}
