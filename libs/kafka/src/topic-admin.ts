import { setImmediate } from 'node:timers/promises';
import { ConfigResourceTypes, type ITopicConfig } from 'kafkajs';
import { PLAIN_BYTES_MAX, type Retention } from '#common';
import { errorType, type Cluster } from './connections/cluster.js';
import { Connections, REQUEST_TIMEOUT_MS } from './connections/connections.js';
import { PartitionReader } from './consumer/partition-reader.js';

const MEGABYTE = 2 ** 20;
const TIMEOUT_MS = REQUEST_TIMEOUT_MS / 2;

type TopicConfig = Record<string, string | number>;

/** Small segments are compacted soon, which keeps the reading after a hand-over short. */
export const COMPACTED: TopicConfig = {
  'cleanup.policy': 'compact',
  'segment.bytes': 16 * MEGABYTE,
  'segment.ms': 600_000,
  'max.message.bytes': 9 * MEGABYTE,
};
export const RESULT_SEGMENT_MS = 600_000;
/** Results are read only where the index points, so their tombstones need not last. Compaction rewrites all that is kept. */
export const RESULT_RECORDS: TopicConfig = {
  'cleanup.policy': 'compact',
  'segment.bytes': 128 * MEGABYTE,
  'segment.ms': RESULT_SEGMENT_MS,
  'min.cleanable.dirty.ratio': 0.3,
  'max.compaction.lag.ms': 6 * 3600_000,
  'delete.retention.ms': 600_000,
  'max.message.bytes': MEGABYTE,
};
/** A process that has read the index relies on finding the tombstones and markers that have come since. */
export const RESULT_INDEX: TopicConfig = { ...COMPACTED, 'delete.retention.ms': 24 * 3600_000 };
export const CONTROL: TopicConfig = {
  'cleanup.policy': 'delete',
  'retention.ms': 600_000,
  'segment.ms': 600_000,
  'max.message.bytes': 16 * MEGABYTE,
};

/** Kafka deletes whole segments, so these are a fraction of what is kept. */
export function retaining({ seconds, bytes }: Retention): TopicConfig {
  const clamp = (value: number, least: number, most: number): number =>
    Math.round(Math.max(least, Math.min(most, value)));
  return {
    'cleanup.policy': 'delete',
    'retention.ms': seconds * 1000,
    'retention.bytes': bytes,
    'segment.ms': clamp((seconds * 1000) / 4, 1000, 24 * 3600_000),
    'segment.bytes': clamp(bytes / 4, 2 * MEGABYTE, 256 * MEGABYTE),
    'max.message.bytes': MEGABYTE,
  };
}

/** A plain message is never split, and a segment must hold the largest. */
export function plain(retention: Retention): TopicConfig {
  const config = retaining(retention);
  const largest = PLAIN_BYTES_MAX + MEGABYTE;
  return { ...config, 'max.message.bytes': largest, 'segment.bytes': Math.max(largest, +config['segment.bytes']) };
}

/** Creates and deletes topics, over connections of its own, since that can take the controller a while. */
export class TopicAdmin {
  readonly #connections: Connections;
  /** The request that has not been sent yet. */
  #creation: { readonly topics: Map<string, ITopicConfig>; readonly done: Promise<unknown> } | undefined;

  constructor(private readonly cluster: Cluster) {
    this.#connections = new Connections(cluster.settings);
  }

  /** Returns once every partition can be read. */
  async ensure(topic: string, partitions: number, config: TopicConfig): Promise<void> {
    const { cluster } = this;
    const { replicationFactor } = cluster.settings;
    const inSync = replicationFactor === undefined ? {} : { 'min.insync.replicas': Math.max(1, replicationFactor - 1) };
    const configEntries = Object.entries({ ...config, ...inSync, 'unclean.leader.election.enable': 'false' }).map(
      ([name, value]) => ({ name, value: String(value) }),
    );
    await cluster.retrying([topic], async () => {
      try {
        await this.#create({
          topic,
          numPartitions: partitions,
          replicationFactor: replicationFactor ?? -1,
          configEntries,
        });
      } catch (error) {
        if (errorType(error) !== 'TOPIC_ALREADY_EXISTS') throw error;
        const resources = [{ type: ConfigResourceTypes.TOPIC, name: topic, configEntries }];
        await cluster.anyBroker((broker) => broker.alterConfigs({ resources }), this.#connections);
      }
    });
    for (let partition = 0; partition < partitions; partition++)
      await new PartitionReader(cluster, { topic, partition }).start();
  }

  /** All that have the cluster's name in front, without it. */
  async list(): Promise<string[]> {
    const { cluster } = this;
    const prefix = `${cluster.settings.cluster}.`;
    const { topicMetadata } = await cluster.retrying([], () => cluster.anyBroker((broker) => broker.metadata([])));
    return topicMetadata.flatMap(({ topic }) => (topic.startsWith(prefix) ? topic.slice(prefix.length) : []));
  }

  async retentionOf(topic: string): Promise<Retention> {
    const { cluster } = this;
    const configNames = ['retention.ms', 'retention.bytes'];
    const { resources } = await cluster.retrying([topic], () =>
      cluster.anyBroker((broker) =>
        broker.describeConfigs({ resources: [{ type: ConfigResourceTypes.TOPIC, name: topic, configNames }] }),
      ),
    );
    const limitOf = (name: string): number => {
      const limit = Number(resources[0].configEntries.find(({ configName }) => configName === name)?.configValue);
      // To Kafka, a negative one is none.
      return limit >= 0 ? limit : Number.MAX_SAFE_INTEGER;
    };
    return { seconds: limitOf('retention.ms') / 1000, bytes: limitOf('retention.bytes') };
  }

  /** Throws what Kafka would say to a new topic, without making one. */
  async checkSettings(): Promise<void> {
    const { cluster, replicationFactor = -1 } = this.cluster.settings;
    const topics = [{ topic: `${cluster}.probe`, numPartitions: 1, replicationFactor }];
    await this.cluster.retrying([], () =>
      this.cluster.anyBroker(
        (broker) => broker.createTopics({ timeout: TIMEOUT_MS, topics, validateOnly: true }),
        this.#connections,
      ),
    );
  }

  async delete(topic: string): Promise<void> {
    const attempt = (): Promise<unknown> =>
      this.cluster
        .anyBroker((broker) => broker.deleteTopics({ topics: [topic], timeout: TIMEOUT_MS }), this.#connections)
        .catch((error: unknown) => {
          if (errorType(error) !== 'UNKNOWN_TOPIC_OR_PARTITION') throw error;
        });
    await this.cluster.retrying([topic], attempt);
  }

  close(): void {
    this.#connections.close();
  }

  /** Topics that are asked for together share a request, since the controller takes about as long for many as for one. */
  async #create(config: ITopicConfig): Promise<void> {
    const { topics, done } = (this.#creation ??= { topics: new Map(), done: this.#sendCreation() });
    topics.set(config.topic, config);
    await done.catch((error: Error & { errors?: (Error & { topic?: string })[] }) => {
      const own = error.errors ? error.errors.find(({ topic }) => topic === config.topic) : error;
      if (own) throw own;
    });
  }

  async #sendCreation(): Promise<unknown> {
    await setImmediate();
    const topics = [...(this.#creation?.topics.values() ?? [])];
    this.#creation = undefined;
    return this.cluster.anyBroker((broker) => broker.createTopics({ timeout: TIMEOUT_MS, topics }), this.#connections);
  }
}
