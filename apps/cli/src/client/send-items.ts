import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { contentTypeOf, type Part } from '#formats';
import { persisting, route, type HubClient } from './hub-client.js';

const REQUESTS_PER_SECOND = 10;

interface Pace {
  /** Items a second. */
  readonly rate?: number;
  /** Stops the sending between two requests. */
  readonly signal?: AbortSignal;
  readonly onAccepted?: (count: number) => void;
}

/** Sends items in order, each request with a key that makes it safe to repeat. */
export async function sendItems(
  hub: HubClient,
  stream: string,
  parts: AsyncIterable<Part>,
  { rate, signal, onAccepted }: Pace,
): Promise<void> {
  let dueMs = Date.now();
  for await (const part of parts) {
    for (const { options, bytes, count } of part.documents({
      itemsMax: rate && Math.ceil(rate / REQUESTS_PER_SECOND),
    })) {
      if (dueMs > Date.now()) await setTimeout(dueMs - Date.now(), undefined, { signal }).catch(() => undefined);
      if (signal?.aborted) return;
      // After a pause, it doesn't rush to make up for more than a second.
      if (rate) dueMs = Math.max(dueMs, Date.now() - 1000) + (1000 * count) / rate;
      const headers = { 'content-type': contentTypeOf(options), 'idempotency-key': randomUUID() };
      await persisting(() => hub.ask('POST', route`/v1/streams/${stream}/items`, { body: bytes, headers }));
      onAccepted?.(count);
    }
  }
}

export async function endStream(hub: HubClient, stream: string): Promise<void> {
  await persisting(() => hub.ask('POST', route`/v1/streams/${stream}/end`));
}
