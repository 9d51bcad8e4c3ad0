import type { Batch } from '#batch';
import { Expired, type TopicPartition } from '#common';
import type { StreamInfo } from '#control';
import type { FieldChoice } from '#formats';
import type { LogReader, LogRecord } from '#log';
import { decodeItems } from '#records';

/** The positions of a partition from `start` up to `end`. */
export interface Span extends TopicPartition {
  readonly start: number;
  readonly end: number;
}

export interface StoredBatch {
  readonly batch: Batch;
  /** The position of its first item. */
  readonly first: number;
}

export function partitionsOf({ topic, partitions }: Pick<StreamInfo, 'topic' | 'partitions'>): TopicPartition[] {
  return Array.from({ length: partitions }, (_, partition) => ({ topic, partition }));
}

/** What each partition has stored now. */
export function spansOf(log: LogReader, stream: StreamInfo): Promise<Span[]> {
  return Promise.all(
    partitionsOf(stream).map(async (partition) => {
      const { start, end } = await log.extent(partition);
      return { ...partition, start, end };
    }),
  );
}

/** Skips what retention takes meanwhile. */
export async function* readSpan(
  log: LogReader,
  { start, end, ...partition }: Span,
  choice?: FieldChoice,
): AsyncGenerator<StoredBatch> {
  for (let position = start; position < end;) {
    let records: readonly LogRecord[];
    try {
      ({ records } = await log.read(partition, position));
    } catch (error) {
      if (!(error instanceof Expired)) throw error;
      position = error.start;
      continue;
    }
    if (records.length === 0) return;
    for (const { first, count, bytes } of records.filter((record) => record.first < end)) {
      const batch = decodeItems(bytes, first, choice).slice(position - first, Math.min(count, end - first));
      yield { batch, first: position };
      position = first + count;
    }
  }
}
