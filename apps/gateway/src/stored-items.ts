import type { Batch } from '#batch';
import { Expired, type TopicPartition } from '#common';
import type { StreamInfo } from '#control';
import type { FieldChoice } from '#formats';
import type { LogReader, LogRecord } from '#log';
import { decodeItems } from '#records';

/** The positions of a partition from `start` up to `end`. */
export interface ItemRange extends TopicPartition {
  readonly start: number;
  readonly end: number;
}

export interface StoredBatch {
  readonly batch: Batch;
  /** The position of the batch's first item. */
  readonly first: number;
}

export function itemsIn(ranges: readonly ItemRange[]): number {
  return ranges.reduce((sum, { start, end }) => sum + end - start, 0);
}

export function partitionsOf({ topic, partitions }: Pick<StreamInfo, 'topic' | 'partitions'>): TopicPartition[] {
  return Array.from({ length: partitions }, (_, partition) => ({ topic, partition }));
}

/** Returns the range of positions that each of a stream's partitions has stored. */
export function storedRangesOf(log: LogReader, stream: StreamInfo): Promise<ItemRange[]> {
  return Promise.all(
    partitionsOf(stream).map(async (partition) => {
      const { start, end } = await log.extent(partition);
      return { ...partition, start, end };
    }),
  );
}

/** Reads the items of a range, and skips those that retention removes meanwhile. */
export async function* readRange(
  log: LogReader,
  { start, end, ...partition }: ItemRange,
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
