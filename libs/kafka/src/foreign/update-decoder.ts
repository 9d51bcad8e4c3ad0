import { crc32c } from '@node-rs/crc32';
import { CompressionError, EXPANDED_BYTES_MAX } from '#common';
import { BATCH_AT, BATCH_MAGIC } from '../batches/batch-layout.js';
import {
  batchStart,
  DAMAGED_FETCHES_MAX,
  DamagedBatch,
  decodeBatch,
  splitBatches,
  type MessageBatch,
} from '../batches/decode-batch.js';
import { keyOf } from '../partitions.js';
import { committedMessages, type FetchedPartition } from '../protocol/fetch.js';
import { fingerprintOf, type LostOffsets, type PartitionUpdate } from './fetch-position.js';
import type { AssignedPartition } from './log-states.js';

/** Decodes a batch and checks that its offsets lie between `lowest` and `logEnd`, since the checksum can't tell. */
async function decodeWithin(bytes: Buffer, lowest: number, logEnd: number): Promise<MessageBatch | Error> {
  const batch = await decodeBatch(bytes).catch((error: Error) => error);
  if (batch instanceof Error) return batch;
  return batchStart(bytes) < lowest || batch.end > logEnd ? new DamagedBatch() : batch;
}

/**
 * The offsets that an unreadable batch stands for. Its header may be what is damaged, so the smaller of its two counts
 * is used. If that is too small, the rest is merely reported as another loss.
 */
function lossOf(bytes: Buffer, error: Error, offset: number, logEnd: number): LostOffsets {
  const stated = batchStart(bytes);
  const start = stated < logEnd ? stated : offset;
  const first = Math.max(start, offset);
  if (bytes[BATCH_AT.magic] !== BATCH_MAGIC || bytes.length < BATCH_AT.records)
    return { first, last: first, bytes, reason: 'it has the message format of Kafka before 0.11.' };
  const count = Math.min(bytes.readInt32BE(BATCH_AT.lastDelta) + 1, bytes.readInt32BE(BATCH_AT.count));
  const reason = `the batch ${error instanceof CompressionError ? error.message : 'is damaged'}.`;
  return { first, last: Math.max(first, start + count - 1), bytes, reason };
}

/** Turns fetched bytes into messages. A damaged batch is fetched again, and is given up only if it stays the same. */
export class UpdateDecoder {
  /** For each partition, the checksum of its last damaged batch, and how often that batch has been fetched. */
  readonly #damage = new Map<string, { readonly checksum: number; readonly fetches: number }>();
  /** How many more bytes the batches of the present answer may expand to. */
  #expandableBytes = 0;

  startAnswer(): void {
    this.#expandableBytes = EXPANDED_BYTES_MAX;
  }

  async decode(
    target: AssignedPartition,
    { bytes, aborted, stableEnd, logEnd }: FetchedPartition,
  ): Promise<PartitionUpdate> {
    const { topic, partition, topicId, leaderEpoch, position } = target;
    const batches: MessageBatch[] = [];
    const losses: LostOffsets[] = [];
    let { offset, epoch } = position;
    for (const raw of splitBatches(bytes)) {
      if (this.#expandableBytes <= 0) break;
      const batch = await decodeWithin(raw, batches.at(-1)?.end ?? 0, logEnd);
      if (batch instanceof Error) {
        const isDamaged = batch instanceof DamagedBatch && raw[BATCH_AT.magic] >= BATCH_MAGIC;
        if (isDamaged && !this.#keepsComing(keyOf(target), raw)) break;
        const loss = lossOf(raw, batch, offset, logEnd);
        losses.push(loss);
        offset = loss.last + 1;
        // The batch may have been an abort marker. Only a new fetch lists the aborted transactions correctly then.
        if (isDamaged) break;
        continue;
      }
      batches.push(batch);
      offset = Math.max(offset, batch.end);
      const stated = raw.readInt32BE(BATCH_AT.leaderEpoch);
      if (stated >= (epoch ?? 0) && stated <= leaderEpoch) epoch = stated;
      this.#expandableBytes -= batch.messages[0]?.bytes.length ?? 0;
    }
    const messages = committedMessages(batches, aborted, position.offset);
    const last = messages.at(-1);
    const witness = topicId === undefined ? (last ? fingerprintOf(last) : position.witness) : undefined;
    const next = offset === position.offset ? position : { offset, topicId, epoch, witness };
    return { topic, partition, from: position, next, lag: Math.max(0, stableEnd - offset), messages, losses };
  }

  #keepsComing(key: string, batch: Buffer): boolean {
    const checksum = crc32c(batch);
    const before = this.#damage.get(key);
    const fetches = before?.checksum === checksum ? before.fetches + 1 : 1;
    this.#damage.set(key, { checksum, fetches });
    return fetches >= DAMAGED_FETCHES_MAX;
  }
}
