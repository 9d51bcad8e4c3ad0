import { randomUUID } from 'node:crypto';
import type { Batch } from '#batch';
import type { Retention } from '#common';
import { NOTHING } from '#formats';
import { decodeClosing, decodeResults, FRAMES_MEDIA_TYPE, kindOf, unframe, type MemberProgress } from '#records';
import type { SubscriptionAnswer } from '../../../gateway/src/schemas/subscription-schemas.js';
import { queryFailure, type QueryText } from '../files/query-files.js';
import { HubRefusal, Outage, withRetries, route, Unreachable, type HubClient } from './hub-client.js';

export interface RetentionOptions {
  readonly retentionSeconds?: number;
  readonly retentionBytes?: number;
}

/** The retention that the options ask for, or undefined if neither option is given. */
export function retentionOf(options: RetentionOptions): Partial<Retention> | undefined {
  const { retentionSeconds: seconds, retentionBytes: bytes } = options;
  return seconds === undefined && bytes === undefined ? undefined : { seconds, bytes };
}

/** Sends a query. If the hub finds a fault in it, the error shows the faulty line. */
export async function postQuery<Answer>(
  hub: HubClient,
  path: string,
  query: QueryText,
  more: object,
  method = 'POST',
  headers: Record<string, string> = {},
): Promise<Answer> {
  try {
    return await hub.ask(method, path, { json: { query: query.text, ...more }, headers });
  } catch (error) {
    const { line, column, member = 'query', detail = '' } = error instanceof HubRefusal ? error.problem : {};
    throw line === undefined || column === undefined || member !== 'query'
      ? error
      : queryFailure(query, detail, { line, column });
  }
}

/** Subscribes with an idempotency key, so that a retry after a lost answer makes no second subscription. */
export function postSubscription(hub: HubClient, query: QueryText, more: object): Promise<SubscriptionAnswer> {
  const headers = { 'idempotency-key': randomUUID() };
  const post = (): Promise<SubscriptionAnswer> => postQuery(hub, '/v1/subscriptions', query, more, 'POST', headers);
  // A refusal of the very first connection is not retried, since the hub is not running or is elsewhere.
  return post().catch((error: unknown) => {
    if (!(error instanceof Outage) || error instanceof Unreachable) throw error;
    return withRetries(post);
  });
}

/** Passes on each result after the first `position` exactly once, through outages, until the stream ends. */
export function followResults(
  hub: HubClient,
  id: string,
  position: number,
  /** Results that are whole packets come without decoded fields, since a writer decodes those itself. */
  onResults: (results: Batch) => Promise<void>,
): Promise<MemberProgress> {
  return withRetries(async (onProgress) => {
    const { body } = await hub.send('GET', route`/v1/subscriptions/${id}/results?follow=true&after=${position}`, {
      headers: { accept: FRAMES_MEDIA_TYPE },
    });
    onProgress();
    const records = unframe(body as AsyncIterable<Uint8Array>);
    for (let next; !(next = await hub.orOutage(records.next())).done;) {
      if (kindOf(next.value) === 'closing') return decodeClosing(next.value);
      const results = decodeResults(next.value, NOTHING);
      await onResults(results);
      position += results.length;
    }
    throw new Outage('The hub broke off the results.');
  });
}
