import type { SubscriptionInfo } from '#control';
import type { Extent, Log, LogReadResult } from '#log';
import { DamagedRecord, encodeClosing, isDamaged, signatureOf, sumProgress } from '#records';

// A named stream's topic holds the results of every query that it has had. These functions show a subscription only its
// own part of the topic, with positions that count from its first result.

/** If the next record was written by a replacement, makes up a closing that says so. Else returns `last`. */
function ownClosing({ serial, request }: SubscriptionInfo, last: Buffer | undefined): Buffer | undefined {
  if (!last || signatureOf(last) <= serial) return last;
  const failure = `it was replaced. The stream "${request.name}" goes on with the results of the new query.`;
  return encodeClosing({ ...sumProgress([]), isEnded: true, failure });
}

export async function extentOfOwn(log: Log, subscription: SubscriptionInfo): Promise<Extent> {
  const { results: topic, firstResult } = subscription;
  const { start, end, closing } = await log.extent({ topic, partition: 0 });
  return {
    start: Math.max(0, start - firstResult),
    end: end - firstResult,
    closing: ownClosing(subscription, closing),
  };
}

/** Cuts a read off before its first damaged record. The next read starts with that record, and throws. */
function beforeDamage(reading: LogReadResult, firstResult: number): LogReadResult {
  const index = reading.records.findIndex(({ bytes }) => isDamaged(bytes));
  if (index < 0) return reading;
  if (index > 0) return { records: reading.records.slice(0, index) };
  const { first, count } = reading.records[0];
  const before = first - firstResult;
  throw new DamagedRecord(`the one with the results ${before + 1} to ${before + count} fails its checksum`);
}

export async function readOwn(
  log: Log,
  subscription: SubscriptionInfo,
  position: number,
  waitUntil: AbortSignal,
): Promise<LogReadResult> {
  const { results: topic, firstResult, serial } = subscription;
  const reading = await log.read({ topic, partition: 0 }, firstResult + position, waitUntil);
  const { records, closing } = beforeDamage(reading, firstResult);
  const own = records.filter(({ bytes }) => signatureOf(bytes) <= serial);
  return {
    records: own.map((record) => ({ ...record, first: record.first - firstResult })),
    closing: ownClosing(subscription, records.at(own.length)?.bytes ?? closing),
  };
}
