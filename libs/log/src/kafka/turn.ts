import { setTimeout } from 'node:timers/promises';
import { LogUnavailable, TopicEnded } from '../log-errors.js';
import type { Append, LogRecord, Partition } from '../log.js';
import type { Cluster } from './cluster.js';
import type { Ledger, Receipt, Tail } from './ledger.js';
import { toPieces } from './pieces.js';
import { keyOf, Producer } from './producer.js';

/** A writer that holds its turn for longer, while another waits, is taken for dead and fenced. */
const TURN_MS_MAX = 4000;
/** For the wait after a commit, and for each of the turns that others hold. */
const WAIT_MS_MAX = 15_000;

export interface Addition extends Append {
  /** The partitions to close after its records. */
  readonly closes?: readonly Partition[];
}

export interface Taken {
  /** One for each addition, which holds once the transaction has committed. */
  readonly answers: readonly (number | TopicEnded)[];
  /** Call it after the commit. The markers follow the commit's answer, and whoever is told of the items must find them counted. */
  settle(): Promise<void>;
}

/** What one transaction will write. */
class Draft {
  readonly records: (Partition & LogRecord)[] = [];
  readonly receipts = new Map<string, Receipt>();
  readonly #ends = new Map<number, number>();
  #isEnded: boolean;

  constructor(
    private readonly topic: string,
    private readonly ledger: Ledger,
  ) {
    this.#isEnded = ledger.tail.isEnded;
  }

  /** Returns the answer to give once the transaction has committed. */
  add({ records, key, closes }: Addition): number | TopicEnded {
    const earlier = key === undefined ? undefined : (this.receipts.get(key) ?? this.ledger.receipts.get(key));
    if (earlier) return earlier.accepted;
    if (this.#isEnded) return closes ? 0 : new TopicEnded(this.topic);
    for (const { partition, count, bytes } of [
      ...records,
      ...(closes ?? []).map((target) => ({ ...target, count: 0, bytes: Buffer.alloc(0) })),
    ]) {
      const first = this.#ends.get(partition) ?? this.ledger.tail.partitions[partition]?.end ?? 0;
      this.records.push({ topic: this.topic, partition, first, count, bytes });
      this.#ends.set(partition, first + count);
    }
    this.#isEnded = closes !== undefined;
    const accepted = records.reduce((sum, { count }) => sum + count, 0);
    if (key !== undefined) this.receipts.set(key, { accepted, storedMs: Date.now() });
    return accepted;
  }

  tail(offsets: ReadonlyMap<string, number>): Tail {
    const { tail } = this.ledger;
    const moved = [...this.#ends].map(
      ([partition, end]) =>
        [partition, { end, offset: Number(offsets.get(keyOf({ topic: this.topic, partition }))) }] as const,
    );
    return { ...tail, partitions: { ...tail.partitions, ...Object.fromEntries(moved) }, isEnded: this.#isEnded };
  }
}

/** Lets any producer's transaction append to one stream, when its turn has come. */
export class Turns {
  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
    private readonly ledger: Ledger,
  ) {}

  async take(producer: Producer, additions: readonly Addition[]): Promise<Taken> {
    const { ledger } = this;
    const [afterTurn] = (await producer.send([ledger.turnMessage(producer.transactionalId)])).values();
    await this.#awaitTurnsUpTo(afterTurn - 2);
    const draft = new Draft(this.topic, ledger);
    const answers = additions.map((addition) => draft.add(addition));
    const offsets = await producer.send(draft.records.flatMap(toPieces));
    await producer.send(ledger.entries(draft.tail(offsets), draft.receipts));
    return { answers, settle: () => this.#awaitTurnsUpTo(afterTurn - 1) };
  }

  async #awaitTurnsUpTo(offset: number): Promise<void> {
    const { ledger } = this;
    let blocking: { offset?: number; sinceMs: number } = { sinceMs: performance.now() };
    for (let pauseMs = 1; ; pauseMs = Math.min(50, pauseMs * 1.5)) {
      await ledger.catchUp();
      const turn = ledger.openTurn(offset);
      if (!turn && ledger.hasRead(offset)) return;
      if (turn?.offset !== blocking.offset) blocking = { offset: turn?.offset, sinceMs: performance.now() };
      const waitedMs = performance.now() - blocking.sinceMs;
      if (waitedMs > WAIT_MS_MAX) throw new LogUnavailable(`a transaction on ${this.topic} does not end`);
      if (turn && waitedMs > TURN_MS_MAX) (await Producer.open(this.cluster, turn.transactionalId)).close();
      else await setTimeout(pauseMs);
    }
  }
}
