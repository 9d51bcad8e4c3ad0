export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

/** The oldest records go when either is exceeded. `bytes` is for each partition. */
export interface Retention {
  readonly seconds: number;
  readonly bytes: number;
}

/** The largest message that the hub writes for other people's Kafka clients. */
export const PLAIN_BYTES_MAX = 32 * 2 ** 20;
