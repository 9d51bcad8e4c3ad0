import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { pause } from '#common';
import { contentTypeOf, MEGABYTE, type Document, type ParsedPart } from '#formats';
import { withRetries, route, type HubClient } from './hub-client.js';

const REQUESTS_PER_SECOND = 10;
/** The size of a bulk request. Each request is a transaction, which costs as much as a megabyte of items. */
const BULK_MAX = { bytes: 8 * MEGABYTE, documents: 100 };

/** The documents that are sent in one request. */
type Upload = (Document & { readonly count: number })[];
type OnAccepted = (count: number) => void;

interface Pace {
  /** The rate in items a second. Without it, items are sent as fast as possible. */
  readonly rate?: number;
  /** This signal stops the sending between two requests. */
  readonly signal?: AbortSignal;
  readonly onAccepted?: OnAccepted;
}

/** Sends one request, with an idempotency key that makes it safe to repeat. */
async function post(hub: HubClient, stream: string, upload: Upload, onAccepted: OnAccepted | undefined): Promise<void> {
  const headers = {
    'content-type': contentTypeOf(upload[0].options),
    'idempotency-key': randomUUID(),
    ...(upload.length > 1 && { 'starglobe-lengths': upload.map(({ bytes }) => bytes.length).join() }),
  };
  const body = Buffer.concat(upload.map(({ bytes }) => bytes));
  await withRetries(() => hub.ask('POST', route`/v1/streams/${stream}/items`, { body, headers }));
  onAccepted?.(upload.reduce((sum, { count }) => sum + count, 0));
}

/** Sends items in order, as they come. */
export async function sendItems(
  hub: HubClient,
  stream: string,
  parts: AsyncIterable<ParsedPart>,
  { rate, signal, onAccepted }: Pace,
): Promise<void> {
  let dueMs = Date.now();
  for await (const part of parts) {
    for (const document of part.documents({ itemsMax: rate && Math.ceil(rate / REQUESTS_PER_SECOND) })) {
      if (dueMs > Date.now()) await pause(dueMs - Date.now(), signal);
      if (signal?.aborted) return;
      // After a delay, the sender catches up on one second at most.
      if (rate) dueMs = Math.max(dueMs, Date.now() - 1000) + (1000 * document.count) / rate;
      await post(hub, stream, [document], onAccepted);
    }
  }
}

async function* uploadsOf(parts: AsyncIterable<ParsedPart>): AsyncGenerator<Upload> {
  let upload: Upload = [];
  let size = 0;
  for await (const part of parts) {
    for (const document of part.documents()) {
      const isFull = size + document.bytes.length > BULK_MAX.bytes || upload.length === BULK_MAX.documents;
      if (upload.length > 0 && (isFull || contentTypeOf(document.options) !== contentTypeOf(upload[0].options))) {
        yield upload;
        upload = [];
        size = 0;
      }
      upload.push(document);
      size += document.bytes.length;
    }
    // Reading files blocks the event loop, so yield to let the previous request go on.
    await setImmediate();
  }
  if (upload.length > 0) yield upload;
}

/** Sends items that are all at hand, in order and in large requests. Each is prepared while the last is under way. */
export async function sendInBulk(
  hub: HubClient,
  stream: string,
  parts: AsyncIterable<ParsedPart>,
  onAccepted: OnAccepted,
): Promise<void> {
  let sending = Promise.resolve();
  try {
    for await (const upload of uploadsOf(parts)) {
      await sending;
      // A failure of this request is thrown when `sending` is next awaited.
      (sending = post(hub, stream, upload, onAccepted)).catch(() => undefined);
    }
  } finally {
    await sending;
  }
}

export async function endStream(hub: HubClient, stream: string): Promise<void> {
  await withRetries(() => hub.ask('POST', route`/v1/streams/${stream}/end`));
}
