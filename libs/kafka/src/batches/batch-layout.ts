/** Places in the head of a batch of Kafka's messages, which `records` follows. */
export const BATCH_AT = {
  length: 8,
  /** The length counts from here. */
  leaderEpoch: 12,
  magic: 16,
  checksum: 17,
  /** The checksum covers all from here on. */
  attributes: 21,
  lastDelta: 23,
  firstTime: 27,
  lastTime: 35,
  producer: 43,
  epoch: 51,
  sequence: 53,
  count: 57,
  records: 61,
} as const;

export const BATCH_MAGIC = 2;
export const ATTRIBUTES = { codec: 0x07, transactional: 0x10, control: 0x20 } as const;
