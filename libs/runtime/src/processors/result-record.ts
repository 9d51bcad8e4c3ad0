import type { Commit } from '#log';
import { signResults } from '#records';
import type { SubscriptionMember } from '../assignment.js';

/** Places results in their topic. `first` counts only this subscription's, which follow those of any it replaced. */
export function resultRecord(
  { output: topic, serial, succession }: SubscriptionMember,
  first: number,
  count: number,
  bytes: Buffer,
): Commit['outputs'][number] {
  if (!succession) return { topic, partition: 0, first, count, bytes };
  return {
    topic,
    partition: 0,
    first: succession.firstResult + first,
    count,
    bytes: signResults({ serial: succession.signature ?? serial, count, bytes }),
  };
}
