import type Broker from 'kafkajs/src/broker';
import { Fenced } from '../log-errors.js';
import type { Partition } from '../log.js';
import { errorType, type Cluster } from './cluster.js';
import { Connections, REQUEST_TIMEOUT_MS } from './connections.js';

const TRANSACTION_TIMEOUT_MS = 60_000;
const TRANSACTION_COORDINATOR = 1;
/** Below a broker's default limit of 1 MB. A single larger message goes alone. */
const BATCH_BYTES_MAX = 900_000;
const MESSAGE_OVERHEAD_BYTES = 100;
const REQUEST_BYTES_MAX = 8 * 2 ** 20;

export interface Outgoing extends Partition {
  readonly key?: string;
  readonly value: Buffer | null;
  readonly headers?: Record<string, string>;
}

interface Batch extends Partition {
  readonly messages: readonly Outgoing[];
}

export function keyOf({ topic, partition }: Partition): string {
  return `${topic}/${partition}`;
}

/** Splits messages into rounds, each with at most one batch for a partition, in their order. */
function* roundsOf(messages: readonly Outgoing[]): Generator<Batch[]> {
  const round = new Map<string, Batch & { messages: Outgoing[]; bytes: number }>();
  let roundBytes = 0;
  for (const message of messages) {
    const bytes = (message.value?.length ?? 0) + 3 * (message.key?.length ?? 0) + MESSAGE_OVERHEAD_BYTES;
    const key = keyOf(message);
    if (
      round.size > 0 &&
      (roundBytes + bytes > REQUEST_BYTES_MAX || (round.get(key)?.bytes ?? -Infinity) + bytes > BATCH_BYTES_MAX)
    ) {
      yield [...round.values()];
      round.clear();
      roundBytes = 0;
    }
    const batch = round.get(key) ?? { topic: message.topic, partition: message.partition, messages: [], bytes: 0 };
    batch.messages.push(message);
    batch.bytes += bytes;
    roundBytes += bytes;
    round.set(key, batch);
  }
  if (round.size > 0) yield [...round.values()];
}

function byTopic<Target extends Partition, Entry>(
  targets: readonly Target[],
  toEntry: (target: Target) => Entry,
): { topic: string; partitions: Entry[] }[] {
  const topics = new Map<string, Entry[]>();
  for (const target of targets) topics.set(target.topic, [...(topics.get(target.topic) ?? []), toEntry(target)]);
  return [...topics].map(([topic, partitions]) => ({ topic, partitions }));
}

/**
 * One epoch of a transactional id. Unlike kafkajs's producer, it fences when it is opened, repeats every step through
 * passing faults, and never takes a new epoch by itself. After a failure, close it.
 */
export class Producer {
  readonly #connections: Connections;
  readonly #sequences = new Map<string, number>();
  readonly #enlisted = new Set<string>();
  #identity: { transactionalId: string; producerId: string; producerEpoch: number };
  #coordinator: string | undefined;

  private constructor(
    private readonly cluster: Cluster,
    transactionalId: string,
  ) {
    this.#connections = new Connections(cluster.settings);
    this.#identity = { transactionalId, producerId: '', producerEpoch: 0 };
  }

  /** Fences the id's earlier producers, and returns once their last transaction has ended one way or the other. */
  static async open(cluster: Cluster, transactionalId: string): Promise<Producer> {
    const producer = new Producer(cluster, transactionalId);
    try {
      const { producerId, producerEpoch } = await producer.#coordinate([], (broker) =>
        broker.initProducerId({ transactionalId, transactionTimeout: TRANSACTION_TIMEOUT_MS }),
      );
      producer.#identity = { transactionalId, producerId, producerEpoch };
      return producer;
    } catch (error) {
      producer.close();
      throw error;
    }
  }

  get transactionalId(): string {
    return this.#identity.transactionalId;
  }

  /** Adds messages to the transaction, which the first of them starts. Returns the offset after them in each partition. */
  async send(messages: readonly Outgoing[]): Promise<Map<string, number>> {
    const fresh = [...new Map(messages.map((message) => [keyOf(message), message])).values()].filter(
      (target) => !this.#enlisted.has(keyOf(target)),
    );
    const topics = byTopic(fresh, ({ partition }) => partition);
    const names = topics.map(({ topic }) => topic);
    if (fresh.length > 0) {
      // Kafka reports a missing topic here only beside other errors, so the look-up has to find it.
      await this.#coordinate(names, (broker) =>
        this.cluster.byLeader(fresh).then(() => broker.addPartitionsToTxn({ ...this.#identity, topics })),
      );
    }
    for (const target of fresh) this.#enlisted.add(keyOf(target));
    const ends = new Map<string, number>();
    for (const round of roundsOf(messages)) await this.#produce(round, ends);
    return ends;
  }

  async commit(): Promise<void> {
    await this.#coordinate([], (broker) => broker.endTxn({ ...this.#identity, transactionResult: true }));
    this.#enlisted.clear();
  }

  close(): void {
    this.#connections.close();
  }

  /** A batch that is sent again has the same sequence number, by which the broker stores it once. */
  async #produce(round: readonly Batch[], ends: Map<string, number>): Promise<void> {
    const sequenceOf = (batch: Batch): number => this.#sequences.get(keyOf(batch)) ?? 0;
    const sendTo = async ([address, batches]: [string, Batch[]]): Promise<void> => {
      const topicData = byTopic(batches, (batch) => ({
        partition: batch.partition,
        messages: batch.messages,
        firstSequence: sequenceOf(batch),
      }));
      const { topics } = await this.#connections.request(address, (broker) =>
        broker.produce({ ...this.#identity, acks: -1, timeout: REQUEST_TIMEOUT_MS / 2, topicData }),
      );
      const bases = new Map(
        topics.flatMap(({ topicName, partitions }) =>
          partitions.map(({ partition, baseOffset }) => [keyOf({ topic: topicName, partition }), Number(baseOffset)]),
        ),
      );
      for (const batch of batches) ends.set(keyOf(batch), Number(bases.get(keyOf(batch))) + batch.messages.length);
    };
    await this.#retrying(
      round.map(({ topic }) => topic),
      async () => {
        const outcomes = await Promise.allSettled([...(await this.cluster.byLeader(round))].map(sendTo));
        for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
      },
    );
    for (const batch of round) this.#sequences.set(keyOf(batch), (sequenceOf(batch) + batch.messages.length) % 2 ** 31);
  }

  #coordinate<Answer>(topics: readonly string[], send: (broker: Broker) => Promise<Answer>): Promise<Answer> {
    const lookUp = { groupId: this.#identity.transactionalId, coordinatorType: TRANSACTION_COORDINATOR };
    return this.#retrying(topics, async () => {
      try {
        if (this.#coordinator === undefined) {
          const { coordinator } = await this.cluster.anyBroker((broker) => broker.findGroupCoordinator(lookUp));
          this.#coordinator = `${coordinator.host}:${coordinator.port}`;
        }
        return await this.#connections.request(this.#coordinator, send);
      } catch (error) {
        if (errorType(error) !== 'CONCURRENT_TRANSACTIONS') this.#coordinator = undefined;
        throw error;
      }
    });
  }

  #retrying<Result>(topics: readonly string[], attempt: () => Promise<Result>): Promise<Result> {
    return this.cluster.retrying(topics, attempt).catch((error: unknown) => {
      throw errorType(error) === 'INVALID_PRODUCER_EPOCH' ? new Fenced(this.#identity.transactionalId) : error;
    });
  }
}
