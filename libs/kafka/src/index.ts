export { Message, type MessageBatch } from './batches/decode-batch.js';
export { kafkaClientConfig, type KafkaSettings } from './connections/client-config.js';
export { Cluster, errorType } from './connections/cluster.js';
export { Connections } from './connections/connections.js';
export { MECHANISMS, noteFailure, saslOf, type Fetch, type Login } from './connections/login.js';
export { PartitionReader, type LongPoll } from './consumer/partition-reader.js';
export { OffsetWatcher } from './consumer/offset-watcher.js';
export { UNRESOLVED_OFFSET, type FetchPosition, type PartitionUpdate } from './foreign/fetch-position.js';
export { ForeignTopics } from './foreign/foreign-topics.js';
export { byTopic, keyOf } from './partitions.js';
export { Producer, type OutgoingMessage, type EpochRenewal } from './producer.js';
export { type ListedPartition } from './protocol/list-partitions.js';
export { TopicAdmin, type TopicConfig } from './topic-admin.js';
export type { KafkaClient, KafkaServer } from './nest/transport.js';

/** Loads Nest's Kafka transport. It is no plain export, since worker threads import this library and need no Nest. */
export function loadNestTransport(): Promise<typeof import('./nest/transport.js')> {
  return import('./nest/transport.js');
}
