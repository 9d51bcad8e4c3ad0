export { Message, type MessageBatch } from './batches/decode-batch.js';
export { kafkaClientConfig, type KafkaSettings } from './connections/client-config.js';
export { Cluster, errorType } from './connections/cluster.js';
export { Connections } from './connections/connections.js';
export { MECHANISMS, noteFailure, saslOf, type Fetch, type Login } from './connections/login.js';
export { PartitionReader, type LongPoll } from './consumer/partition-reader.js';
export { Watcher } from './consumer/watcher.js';
export { UNPLACED, type Place, type Stretch } from './foreign/foreign-place.js';
export { ForeignTopics } from './foreign/foreign-topics.js';
export { keyOf, Producer, type Outgoing, type Renewal } from './producer.js';
export { type ListedPartition } from './protocol/list-partitions.js';
export { byTopic } from './protocol/produce.js';
export {
  COMPACTED,
  CONTROL,
  plain,
  RESULT_INDEX,
  RESULT_RECORDS,
  RESULT_SEGMENT_MS,
  retaining,
  TopicAdmin,
} from './topic-admin.js';
