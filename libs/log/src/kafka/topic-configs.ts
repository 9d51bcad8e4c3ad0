import { PLAIN_BYTES_MAX, type Retention } from '#common';
import type { TopicConfig } from '#kafka';

const MEGABYTE = 2 ** 20;

/** The settings of checkpoints and ledgers. Small segments are compacted soon, so a hand-over has little to read. */
export const COMPACTED: TopicConfig = {
  'cleanup.policy': 'compact',
  'segment.bytes': 16 * MEGABYTE,
  'segment.ms': 600_000,
  'max.message.bytes': 9 * MEGABYTE,
};
export const RESULT_SEGMENT_MS = 600_000;
/** Results are read only where the index points, so tombstones need not last. Compaction rewrites all that is kept. */
export const RESULT_RECORDS: TopicConfig = {
  'cleanup.policy': 'compact',
  'segment.bytes': 128 * MEGABYTE,
  'segment.ms': RESULT_SEGMENT_MS,
  'min.cleanable.dirty.ratio': 0.3,
  'max.compaction.lag.ms': 6 * 3600_000,
  'delete.retention.ms': 600_000,
  'max.message.bytes': MEGABYTE,
};
/** The index keeps tombstones for a day, since a process with a copy relies on finding those that have come since. */
export const RESULT_INDEX: TopicConfig = { ...COMPACTED, 'delete.retention.ms': 24 * 3600_000 };
export const CONTROL: TopicConfig = {
  'cleanup.policy': 'delete',
  'retention.ms': 600_000,
  'segment.ms': 600_000,
  'max.message.bytes': 16 * MEGABYTE,
};

/** The settings of a topic with a retention. Kafka deletes whole segments, so each is a fraction of what is kept. */
export function retentionConfig({ seconds, bytes }: Retention): TopicConfig {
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

/** The settings of a plain topic. A plain message is never split, so a segment must hold the largest one. */
export function plainConfig(retention: Retention): TopicConfig {
  const config = retentionConfig(retention);
  const largest = PLAIN_BYTES_MAX + MEGABYTE;
  return { ...config, 'max.message.bytes': largest, 'segment.bytes': Math.max(largest, +config['segment.bytes']) };
}
