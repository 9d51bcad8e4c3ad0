/** The byte positions of the fields in the header of a Kafka record batch. The messages start at `records`. */
export const BATCH_AT = {
  length: 8,
  /** The batch's `length` counts the bytes from this field on. */
  leaderEpoch: 12,
  magic: 16,
  checksum: 17,
  /** The checksum covers the bytes from this field on. */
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
