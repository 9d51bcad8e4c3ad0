import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { pause } from '#common';
import { contentTypeOf, MEGABYTE, type Document, type Part } from '#formats';
import { persisting, route, type HubClient } from './hub-client.js';

const REQUESTS_PER_SECOND = 10;
/** A request is a transaction, which costs as much as a megabyte of items. */
const BULK_MAX = { bytes: 8 * MEGABYTE, documents: 100 };

type Upload = (Document & { readonly count: number })[];
type OnAccepted = (count: number) => void;

interface Pace {
  /** Items a second. */
  readonly rate?: number;
  /** Stops the sending between two requests. */
  readonly signal?: AbortSignal;
  readonly onAccepted?: OnAccepted;
}

/** The request has a key that makes it safe to repeat. */
async function post(hub: HubClient, stream: string, upload: Upload, onAccepted: OnAccepted | undefined): Promise<void> {
  const headers = {
    'content-type': contentTypeOf(upload[0].options),
    'idempotency-key': randomUUID(),
    ...(upload.length > 1 && { 'starglobe-lengths': upload.map(({ bytes }) => bytes.length).join() }),
  };
  const body = Buffer.concat(upload.map(({ bytes }) => bytes));
  await persisting(() => hub.ask('POST', route`/v1/streams/${stream}/items`, { body, headers }));
  onAccepted?.(upload.reduce((sum, { count }) => sum + count, 0));
}

/** Sends items in order, as they come. */
export async function sendItems(
  hub: HubClient,
  stream: string,
  parts: AsyncIterable<Part>,
  { rate, signal, onAccepted }: Pace,
): Promise<void> {
  let dueMs = Date.now();
  for await (const part of parts) {
    for (const document of part.documents({ itemsMax: rate && Math.ceil(rate / REQUESTS_PER_SECOND) })) {
      if (dueMs > Date.now()) await pause(dueMs - Date.now(), signal);
      if (signal?.aborted) return;
      // After a pause, it doesn't rush to make up for more than a second.
      if (rate) dueMs = Math.max(dueMs, Date.now() - 1000) + (1000 * document.count) / rate;
      await post(hub, stream, [document], onAccepted);
    }
  }
}

async function* uploadsOf(parts: AsyncIterable<Part>): AsyncGenerator<Upload> {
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
    // Files are read without a pause, in which the request before could go on.
    await setImmediate();
  }
  if (upload.length > 0) yield upload;
}

/** For items that are all at hand: large requests, in order, each prepared while the one before is on its way. */
export async function sendInBulk(
  hub: HubClient,
  stream: string,
  parts: AsyncIterable<Part>,
  onAccepted: OnAccepted,
): Promise<void> {
  let sending = Promise.resolve();
  try {
    for await (const upload of uploadsOf(parts)) {
      await sending;
      // Its failure is met when it is next awaited.
      (sending = post(hub, stream, upload, onAccepted)).catch(() => undefined);
    }
  } finally {
    await sending;
  }
}

export async function endStream(hub: HubClient, stream: string): Promise<void> {
  await persisting(() => hub.ask('POST', route`/v1/streams/${stream}/end`));
}
