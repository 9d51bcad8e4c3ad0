import { crc32c } from '@node-rs/crc32';
import type { TopicPartition } from '#common';
import type { Message } from '../batches/decode-batch.js';
import type { ListedPartition } from '../protocol/list-partitions.js';

/** The offsets that stand for a partition's start and end in a position that has not been resolved yet. */
export const UNRESOLVED_OFFSET = { start: -2, end: -1 } as const;

/**
 * A reader's position in someone else's partition, with the evidence that shows whether the partition is still the log
 * that was read. Checkpoints store it, so its properties must keep their names.
 */
export interface FetchPosition {
  /** The next offset to read. */
  readonly offset: number;
  readonly topicId?: string;
  /** The leader epoch of the last batch that was read. */
  readonly epoch?: number;
  /** An earlier message. On brokers without topic ids it identifies the topic, since a stored message never changes. */
  readonly witness?: MessageFingerprint;
}

export interface MessageFingerprint {
  readonly offset: number;
  readonly checksum: number;
}

/** A range of offsets whose messages can't be read, or have been replaced. */
export interface LostOffsets {
  readonly first: number;
  readonly last: number;
  readonly reason: string;
  readonly bytes?: Buffer;
}

/** The messages and losses of one partition between two positions. */
export interface PartitionUpdate extends TopicPartition {
  readonly from: FetchPosition;
  readonly next: FetchPosition;
  readonly lag: number;
  readonly messages: readonly Message[];
  readonly losses: readonly LostOffsets[];
}

/** What a partition's leader reports about its log. */
export interface LogState {
  readonly start: number;
  readonly stableEnd: number;
  readonly end: number;
  /** The leader's latest epoch that is not above the position's, and the offset at which that epoch ends. */
  readonly epochEnd?: { readonly epoch: number; readonly offset: number };
  /** The message that is stored at the offset of the position's `witness`, or else the one before the position. */
  readonly fingerprint?: MessageFingerprint;
}

interface ValidatedPosition {
  readonly next: FetchPosition;
  readonly loss?: LostOffsets;
}

export function fingerprintOf({ offset, bytes, start, end }: Message): MessageFingerprint {
  return { offset, checksum: crc32c(bytes.subarray(start, end)) };
}

/** The offset from which the log has lost messages that were read, if it has been truncated. */
function truncationOf({ offset }: FetchPosition, { epochEnd, end }: LogState): number | undefined {
  const common = Math.min(epochEnd?.offset ?? Infinity, end);
  return common < offset ? common : undefined;
}

function isAnotherTopic(position: FetchPosition, { topicId, leaderEpoch }: ListedPartition, log: LogState): boolean {
  if (position.topicId !== undefined && topicId !== undefined) return position.topicId !== topicId;
  if (position.epoch === undefined) return false;
  // Epochs never fall, and a log is only truncated when its leader changes.
  if (truncationOf(position, log) !== undefined) return leaderEpoch <= position.epoch;
  const hasOtherMessage = position.witness && log.fingerprint && position.witness.checksum !== log.fingerprint.checksum;
  return leaderEpoch < position.epoch || hasOtherMessage === true;
}

/**
 * Checks a position against the log as it is, and returns where to go on and what was lost. A position with only an
 * offset can't tell a new topic from a truncated one, so `inDoubt` says where it goes on if the log ends before it.
 */
export function validatePosition(
  position: FetchPosition,
  partition: ListedPartition,
  log: LogState,
  inDoubt: 'start' | 'end',
): ValidatedPosition {
  const { topicId, leaderEpoch } = partition;
  const { offset } = position;
  const atStart = { offset: log.start, topicId };
  const isNew = isAnotherTopic(position, partition, log);
  if (offset === UNRESOLVED_OFFSET.start || (offset === UNRESOLVED_OFFSET.end && isNew)) return { next: atStart };
  if (offset === UNRESOLVED_OFFSET.end)
    return { next: { offset: log.stableEnd, topicId, epoch: leaderEpoch, witness: log.fingerprint } };

  const truncation = truncationOf(position, log);
  const isInDoubt = truncation !== undefined && position.topicId === undefined && position.epoch === undefined;
  if (isNew || (isInDoubt && inDoubt === 'start')) {
    const reason =
      'the topic has been replaced by one of the same name, which is read from its start. Whatever the old one had from this offset on was not read.';
    return { next: atStart, loss: { first: offset, last: offset, reason } };
  }
  if (truncation !== undefined) {
    const reason = isInDoubt
      ? `the topic now ends before them, so it was truncated or replaced. The source goes on at its end, and has not read what it has before offset ${truncation}.`
      : 'the brokers have lost them, as after a crash. Those that were read stay in the stream, and the messages that take their offsets are read too.';
    const next = { offset: truncation, topicId, epoch: log.epochEnd?.epoch ?? leaderEpoch };
    return { next, loss: { first: truncation, last: offset - 1, reason } };
  }
  if (offset < log.start) {
    const reason = "the topic's retention took them before they were read.";
    return { next: atStart, loss: { first: offset, last: log.start - 1, reason } };
  }
  // The log is as it was read, so a position without an epoch can take the leader's. A position at the log's start gets
  // its epoch from the first batch instead.
  const epoch = position.epoch ?? (offset > log.start ? leaderEpoch : undefined);
  return { next: { offset, topicId, epoch, witness: log.fingerprint ?? position.witness } };
}
