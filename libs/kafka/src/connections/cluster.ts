import type Broker from 'kafkajs/src/broker';
import { BackOff, LogUnavailable, TopicMissing, type TopicPartition } from '#common';
import { groupBy } from '../partitions.js';
import type { KafkaSettings } from './client-config.js';
import { ConnectionLost, Connections } from './connections.js';

/** How long a request is retried before Kafka counts as unavailable. */
const PATIENCE_MS = 4000;
const BACK_OFF = { firstMs: 2, mostMs: 250 };
/** How long a request for an unknown topic is retried. A new topic takes a moment to reach every broker. */
const UNKNOWN_TOPIC_PATIENCE_MS = 1000;
const CACHED_TOPICS_MAX = 200_000;
/** These errors go away on a retry, although kafkajs doesn't mark them as retriable. */
const ALSO_RETRIABLE = ['CONCURRENT_TRANSACTIONS', 'OPERATION_NOT_ATTEMPTED', 'REPLICA_NOT_AVAILABLE'];

interface KafkaFailure extends Error {
  readonly type?: string;
  readonly retriable?: boolean;
  readonly errors?: readonly KafkaFailure[];
}

function unwrap(error: unknown): KafkaFailure {
  return (error as KafkaFailure).errors?.[0] ?? (error as KafkaFailure);
}

/** The name of Kafka's error code, if the error has one. */
export function errorType(error: unknown): string | undefined {
  return unwrap(error).type;
}

/** Whether the same request may well succeed in a moment, or at another broker. */
export function isRetriable(error: unknown): boolean {
  const { type = '', retriable = false } = unwrap(error);
  return error instanceof ConnectionLost || retriable || ALSO_RETRIABLE.includes(type);
}

/**
 * Finds the broker for each request, and retries requests after retriable errors. It replaces kafkajs's own cluster
 * object, which one deleted topic or one lost seed broker can block for good.
 */
export class Cluster {
  /** The connections for all requests that a broker answers at once. */
  readonly shared: Connections;
  readonly #addresses: string[];
  readonly #leaders = new Map<string, string[]>();

  constructor(readonly settings: KafkaSettings) {
    this.shared = new Connections(settings);
    this.#addresses = [...settings.brokers];
  }

  /** Retries `attempt`, which must be safe to repeat. After an error, the leaders of `topics` are looked up again. */
  async retrying<Result>(topics: readonly string[], attempt: () => Promise<Result>): Promise<Result> {
    const startMs = performance.now();
    for (const backOff = new BackOff(BACK_OFF); ; await backOff.wait()) {
      try {
        return await attempt();
      } catch (error) {
        if (!isRetriable(error)) throw error;
        const { type, message } = unwrap(error);
        if (type !== 'CONCURRENT_TRANSACTIONS') for (const topic of topics) this.#leaders.delete(topic);
        const waitedMs = performance.now() - startMs;
        if (type === 'UNKNOWN_TOPIC_OR_PARTITION' && waitedMs > UNKNOWN_TOPIC_PATIENCE_MS)
          throw new TopicMissing(topics.slice(0, 3).join(' or '));
        if (waitedMs > PATIENCE_MS) throw new LogUnavailable(`Kafka can't be reached (${message})`);
      }
    }
  }

  /** Sends a request once, to the broker that was used last. If that broker fails, the next call uses another. */
  async anyBroker<Answer>(send: (broker: Broker) => Promise<Answer>, connections = this.shared): Promise<Answer> {
    const [address] = this.#addresses;
    try {
      return await connections.request(address, send);
    } catch (error) {
      const isElsewhere = errorType(error) === undefined || errorType(error) === 'NOT_CONTROLLER';
      if (isElsewhere && this.#addresses[0] === address) this.#addresses.push(...this.#addresses.splice(0, 1));
      throw error;
    }
  }

  /** Sends a request that any broker can answer, and retries it as `retrying` does. */
  request<Answer>(topics: string[], send: (broker: Broker) => Promise<Answer>, through = this.shared): Promise<Answer> {
    return this.retrying(topics, () => this.anyBroker(send, through));
  }

  /** Adds brokers that `anyBroker` can turn to when the seed brokers are gone. */
  addBrokers(addresses: Iterable<string>): void {
    for (const address of addresses) if (!this.#addresses.includes(address)) this.#addresses.push(address);
  }

  async leaderOf(partition: TopicPartition): Promise<string> {
    const [[address]] = await this.byLeader([partition]);
    return address;
  }

  async byLeader<Target extends TopicPartition>(targets: readonly Target[]): Promise<Map<string, Target[]>> {
    const unknown = [...new Set(targets.map(({ topic }) => topic))].filter((topic) => !this.#leaders.has(topic));
    if (unknown.length > 0) await this.#lookUp(unknown);
    return groupBy(targets, ({ topic, partition }) => {
      const address = this.#leaders.get(topic)?.[partition];
      if (address === undefined) throw new ConnectionLost(`${topic} has no leader`);
      return address;
    });
  }

  async partitionsOf(topic: string): Promise<TopicPartition[]> {
    const { topicMetadata } = await this.request([topic], (broker) => broker.metadata([topic]));
    return topicMetadata[0].partitionMetadata.map((_, partition) => ({ topic, partition }));
  }

  async #lookUp(topics: string[]): Promise<void> {
    const { brokers, topicMetadata } = await this.anyBroker((broker) => broker.metadata(topics));
    const addresses = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, `${host}:${port}`]));
    this.addBrokers(addresses.values());
    if (this.#leaders.size > CACHED_TOPICS_MAX) this.#leaders.clear();
    for (const { topic, partitionMetadata } of topicMetadata) {
      const leaders = partitionMetadata
        .toSorted((a, b) => a.partitionId - b.partitionId)
        .map(({ leader }) => addresses.get(leader));
      if (leaders.every((leader) => leader !== undefined)) this.#leaders.set(topic, leaders);
    }
  }
}
