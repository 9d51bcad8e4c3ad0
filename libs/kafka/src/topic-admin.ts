import { setImmediate } from 'node:timers/promises';
import { ConfigResourceTypes, type ITopicConfig } from 'kafkajs';
import type Broker from 'kafkajs/src/broker';
import type { Retention } from '#common';
import { errorType, type Cluster } from './connections/cluster.js';
import { Connections, REQUEST_TIMEOUT_MS } from './connections/connections.js';
import { PartitionReader } from './consumer/partition-reader.js';

const TIMEOUT_MS = REQUEST_TIMEOUT_MS / 2;

export type TopicConfig = Record<string, string | number>;

/** Creates and deletes topics. It has its own connections, since the controller can take a while to answer. */
export class TopicAdmin {
  readonly #connections: Connections;
  /** The next CreateTopics request, which still takes further topics. */
  #creation: { readonly topics: Map<string, ITopicConfig>; readonly done: Promise<unknown> } | undefined;

  constructor(private readonly cluster: Cluster) {
    this.#connections = new Connections(cluster.settings);
  }

  /** Creates the topic, or updates its settings if it exists. Returns once every partition can be read. */
  async ensure(topic: string, numPartitions: number, config: TopicConfig): Promise<void> {
    const { cluster } = this;
    const { replicationFactor } = cluster.settings;
    const inSync = replicationFactor === undefined ? {} : { 'min.insync.replicas': Math.max(1, replicationFactor - 1) };
    const configEntries = Object.entries({ ...config, ...inSync, 'unclean.leader.election.enable': 'false' }).map(
      ([name, value]) => ({ name, value: String(value) }),
    );
    await cluster.retrying([topic], async () => {
      try {
        await this.#create({ topic, numPartitions, replicationFactor: replicationFactor ?? -1, configEntries });
      } catch (error) {
        if (errorType(error) !== 'TOPIC_ALREADY_EXISTS') throw error;
        const resources = [{ type: ConfigResourceTypes.TOPIC, name: topic, configEntries }];
        await cluster.anyBroker((broker) => broker.alterConfigs({ resources }), this.#connections);
      }
    });
    for (let partition = 0; partition < numPartitions; partition++)
      await new PartitionReader(cluster, { topic, partition }).start();
  }

  /** Lists the topics that have the cluster's name as their prefix, without that prefix. */
  async list(): Promise<string[]> {
    const prefix = `${this.cluster.settings.cluster}.`;
    const { topicMetadata } = await this.cluster.request([], (broker) => broker.metadata([]));
    return topicMetadata.flatMap(({ topic }) => (topic.startsWith(prefix) ? topic.slice(prefix.length) : []));
  }

  async retentionOf(topic: string): Promise<Retention> {
    const asked = [{ type: ConfigResourceTypes.TOPIC, name: topic, configNames: ['retention.ms', 'retention.bytes'] }];
    const { resources } = await this.cluster.request([topic], (broker) => broker.describeConfigs({ resources: asked }));
    const limitOf = (name: string): number => {
      const limit = Number(resources[0].configEntries.find(({ configName }) => configName === name)?.configValue);
      // In Kafka, a negative value means that there is no limit.
      return limit >= 0 ? limit : Number.MAX_SAFE_INTEGER;
    };
    return { seconds: limitOf('retention.ms') / 1000, bytes: limitOf('retention.bytes') };
  }

  /** Throws the error that Kafka would give for a new topic, without creating one. */
  async checkSettings(): Promise<void> {
    const { cluster, replicationFactor = -1 } = this.cluster.settings;
    const topics = [{ topic: `${cluster}.probe`, numPartitions: 1, replicationFactor }];
    const request = { timeout: TIMEOUT_MS, topics, validateOnly: true };
    await this.cluster.request([], (broker) => broker.createTopics(request), this.#connections);
  }

  async delete(topic: string): Promise<void> {
    const send = (broker: Broker): Promise<unknown> =>
      broker.deleteTopics({ topics: [topic], timeout: TIMEOUT_MS }).catch((error: unknown) => {
        if (errorType(error) !== 'UNKNOWN_TOPIC_OR_PARTITION') throw error;
      });
    await this.cluster.request([topic], send, this.#connections);
  }

  close(): void {
    this.#connections.close();
  }

  /** Topics that are created together share a request, since the controller takes as long for many as for one. */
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
