import type Broker from 'kafkajs/src/broker';
import { Fenced, type TopicPartition } from '#common';
import { encodeBatch, sizeBound, type MessageContent } from './batches/encode-batch.js';
import { errorType, type Cluster } from './connections/cluster.js';
import { Connections } from './connections/connections.js';
import { byTopic, keyOf } from './partitions.js';
import { produceBatches } from './protocol/produce.js';

const TRANSACTION_TIMEOUT_MS = 60_000;
const TRANSACTION_COORDINATOR = 1;
/** The limit is below a broker's default of 1 MB. A single larger message gets a batch of its own. */
const BATCH_BYTES_MAX = 900_000;
const REQUEST_BYTES_MAX = 8 * 2 ** 20;

export type OutgoingMessage = TopicPartition & MessageContent;

/**
 * Decides whether a producer may go on after Kafka has forgotten its transactional id. It calls `renew`, which takes a
 * new epoch, or throws if someone else may have used the id meanwhile.
 */
export type EpochRenewal = (renew: () => Promise<void>) => Promise<void>;

interface ProducerBatch extends TopicPartition {
  readonly messages: OutgoingMessage[];
  size: number;
  sizeMax: number;
}

/** Gives the largest size of a batch that holds a message of this size. */
type BatchLimit = (messageBytes: number) => number;

/** Packs messages into batches, and returns one queue of batches for each partition. */
function batchQueuesOf(messages: readonly OutgoingMessage[], limitOf: BatchLimit): ProducerBatch[][] {
  const queues = new Map<string, ProducerBatch[]>();
  let open: ProducerBatch | undefined;
  for (const message of messages) {
    const { topic, partition } = message;
    const size = sizeBound(message);
    const sizeMax = Math.min(limitOf(size), BATCH_BYTES_MAX);
    if (open?.topic !== topic || open.partition !== partition) open = queues.get(keyOf(message))?.at(-1);
    if (!open || open.size + size > Math.min(open.sizeMax, sizeMax)) {
      open = { topic, partition, messages: [], size: 0, sizeMax };
      (queues.get(keyOf(open)) ?? queues.set(keyOf(open), []).get(keyOf(open)))?.push(open);
    }
    open.messages.push(message);
    open.size += size;
    open.sizeMax = Math.min(open.sizeMax, sizeMax);
  }
  return [...queues.values()];
}

/** Takes batches from the queues in rounds, since a request may have only one batch for each partition. */
function* roundsOf(queues: readonly ProducerBatch[][]): Generator<ProducerBatch[]> {
  for (let depth = 0; queues.length > 0; queues = queues.filter((queue) => queue.length > depth)) {
    let round: ProducerBatch[] = [];
    let size = 0;
    for (const { [depth]: batch } of queues) {
      if (round.length > 0 && size + batch.size > REQUEST_BYTES_MAX) {
        yield round;
        round = [];
        size = 0;
      }
      round.push(batch);
      size += batch.size;
    }
    yield round;
    depth++;
  }
}

/**
 * A transactional producer, which holds one epoch of a transactional id. Unlike kafkajs's, it fences when it is opened,
 * retries every step, and takes a new epoch only when Kafka has forgotten the id. After a failure it must be closed.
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
    private readonly renewal: EpochRenewal,
  ) {
    this.#connections = new Connections(cluster.settings);
    this.#identity = { transactionalId, producerId: '', producerEpoch: 0 };
  }

  /** Fences the id's earlier producers, and returns once their last transaction has committed or aborted. */
  static async open(
    cluster: Cluster,
    transactionalId: string,
    renewal: EpochRenewal = (renew) => renew(),
  ): Promise<Producer> {
    const producer = new Producer(cluster, transactionalId, renewal);
    try {
      await producer.#takeEpoch();
      return producer;
    } catch (error) {
      producer.close();
      throw error;
    }
  }

  /** Ends the id's open transaction, and makes Kafka refuse all further ones of the id's present producer. */
  static async fence(cluster: Cluster, transactionalId: string): Promise<void> {
    (await Producer.open(cluster, transactionalId)).close();
  }

  get transactionalId(): string {
    return this.#identity.transactionalId;
  }

  /** Adds messages to the transaction, starting it if need be. Returns the offset after them, by `keyOf` partition. */
  async send(messages: readonly OutgoingMessage[]): Promise<Map<string, number>> {
    const ends = new Map<string, number>();
    for (const [batch, offset] of await this.#sendBatches(messages, () => Infinity))
      ends.set(keyOf(batch), offset + batch.messages.length);
    return ends;
  }

  /** Sends as `send` does, but with a limit on batches. Returns the offset at which each message's batch starts. */
  async sendInBatches(
    messages: readonly OutgoingMessage[],
    limitOf: BatchLimit,
  ): Promise<Map<OutgoingMessage, number>> {
    const offsets = new Map<OutgoingMessage, number>();
    for (const [batch, offset] of await this.#sendBatches(messages, limitOf))
      for (const message of batch.messages) offsets.set(message, offset);
    return offsets;
  }

  /** Adds partitions to the transaction. `send` does so too, so this only saves requests before several sends. */
  async enlist(targets: readonly TopicPartition[]): Promise<void> {
    const fresh = new Map<string, TopicPartition>();
    let last: TopicPartition | undefined;
    for (const target of targets) {
      // Skip repeats cheaply, since a commit has thousands of messages in a row for one partition.
      if (target.topic === last?.topic && target.partition === last.partition) continue;
      if (!this.#enlisted.has(keyOf(target))) fresh.set(keyOf(target), target);
      last = target;
    }
    if (fresh.size > 0) await this.#enlistOrRenew([...fresh.values()]);
    for (const key of fresh.keys()) this.#enlisted.add(key);
  }

  commit(): Promise<void> {
    return this.#end(true);
  }

  async abort(): Promise<void> {
    if (this.#enlisted.size > 0) await this.#end(false);
  }

  close(): void {
    this.#connections.close();
  }

  /** Returns the batches with the offsets at which they were stored. Those of one partition are in order. */
  async #sendBatches(messages: readonly OutgoingMessage[], limitOf: BatchLimit): Promise<Map<ProducerBatch, number>> {
    const queues = batchQueuesOf(messages, limitOf);
    await this.enlist(queues.map(([first]) => first));
    const offsets = new Map<ProducerBatch, number>();
    for (const round of roundsOf(queues)) await this.#produce(round, offsets);
    return offsets;
  }

  async #end(transactionResult: boolean): Promise<void> {
    await this.#coordinate([], (broker) => broker.endTxn({ ...this.#identity, transactionResult }));
    this.#enlisted.clear();
  }

  async #takeEpoch(): Promise<void> {
    const { transactionalId } = this;
    const { producerId, producerEpoch } = await this.#coordinate([], (broker) =>
      broker.initProducerId({ transactionalId, transactionTimeout: TRANSACTION_TIMEOUT_MS }),
    );
    this.#identity = { transactionalId, producerId, producerEpoch };
    this.#sequences.clear();
  }

  /**
   * Kafka forgets an id that has been idle for `transactional.id.expiration.ms`, by default seven days. That shows at the
   * start of the next transaction, when nothing is written yet, so the transaction can start again under a new epoch.
   */
  async #enlistOrRenew(targets: readonly TopicPartition[]): Promise<void> {
    try {
      await this.#addPartitions(targets);
    } catch (error) {
      if (errorType(error) !== 'INVALID_PRODUCER_ID_MAPPING' || this.#enlisted.size > 0) throw error;
      await this.renewal(() => this.#takeEpoch());
      await this.#addPartitions(targets);
    }
  }

  async #addPartitions(targets: readonly TopicPartition[]): Promise<void> {
    const groups = byTopic(targets);
    const topics = [...groups].map(([topic, own]) => ({ topic, partitions: own.map(({ partition }) => partition) }));
    // Kafka reports a missing topic here only beside other errors, so the leaders are looked up first to find it.
    await this.#coordinate([...groups.keys()], (broker) =>
      this.cluster.byLeader(targets).then(() => broker.addPartitionsToTxn({ ...this.#identity, topics })),
    );
  }

  /** Sends one round. A batch that is retried keeps its sequence number, so the broker stores it only once. */
  async #produce(round: readonly ProducerBatch[], offsets: Map<ProducerBatch, number>): Promise<void> {
    const sequenceOf = (batch: ProducerBatch): number => this.#sequences.get(keyOf(batch)) ?? 0;
    const encoded = round.map((batch) => ({
      topic: batch.topic,
      partition: batch.partition,
      buffers: encodeBatch(batch, this.#identity, sequenceOf(batch)),
    }));
    const bases = new Map<string, number>();
    const sendTo = async ([address, batches]: [string, typeof encoded]): Promise<void> => {
      const stored = await this.#connections.request(address, (broker) =>
        produceBatches(broker, this.transactionalId, batches),
      );
      for (const batch of stored) bases.set(keyOf(batch), batch.offset);
    };
    const topics = round.map(({ topic }) => topic);
    await this.#retrying(topics, async () => {
      const outcomes = await Promise.allSettled([...(await this.cluster.byLeader(encoded))].map(sendTo));
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    });
    for (const batch of round) {
      const key = keyOf(batch);
      offsets.set(batch, Number(bases.get(key)));
      this.#sequences.set(key, (sequenceOf(batch) + batch.messages.length) % 2 ** 31);
    }
  }

  /** Sends a request to the transaction coordinator, which is looked up again after an error. */
  #coordinate<Answer>(topics: readonly string[], send: (broker: Broker) => Promise<Answer>): Promise<Answer> {
    const lookUp = { groupId: this.transactionalId, coordinatorType: TRANSACTION_COORDINATOR };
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
      throw errorType(error) === 'INVALID_PRODUCER_EPOCH' ? new Fenced(this.transactionalId) : error;
    });
  }
}
