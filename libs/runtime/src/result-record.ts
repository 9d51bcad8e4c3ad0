import type { Commit } from '#log';
import { signResults } from '#records';
import type { SubscriptionMember } from './assignment.js';

/** `first` counts the subscription's own results. In the topic, they follow those of the subscriptions that it has replaced. */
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
