import { crc32c } from '@node-rs/crc32';
import { ATTRIBUTES, BATCH_AT } from './batch-layout.js';
import { expandRecords } from './codecs.js';

const COMMIT_MARKER = 1;
/** How often a damaged batch is fetched before it is given up. Damage in transit is gone at the next fetch. */
export const DAMAGED_FETCHES_MAX = 3;

/** A batch whose bytes have changed since it was written, on the broker's disk or on the way from there. */
export class DamagedBatch extends Error {}

/** Reads the variable-length integers, and the fields with a length in front, that make up a message. */
class FieldReader {
  constructor(
    readonly bytes: Buffer,
    public at: number,
  ) {}

  /** Reads a zigzag varint, which has seven bits in each byte and the sign in the lowest bit. */
  integer(): number {
    let bits = 0;
    for (let shift = 0; shift < 32 && this.at < this.bytes.length; shift += 7) {
      const byte = this.bytes[this.at++];
      bits |= (byte & 0x7f) << shift;
      if (byte < 0x80) return (bits >>> 1) ^ -(bits & 1);
    }
    throw new RangeError('a number in a message has no end');
  }

  /** Skips a field and returns its length, which is negative for a null field. */
  skipField(): number {
    const length = this.integer();
    if (length > 0) this.at += length;
    return length;
  }

  field(): Buffer | null {
    const length = this.skipField();
    return length < 0 ? null : this.bytes.subarray(this.at - length, this.at);
  }
}

/**
 * A view of one message in its batch's bytes. It makes Buffers only on demand, whereas kafkajs spends a promise and
 * several objects on each message.
 */
export class Message {
  readonly bytes: Buffer;
  readonly offset: number;
  /** The value lies in `bytes` from `start` up to `end`. */
  readonly start: number;
  readonly end: number;
  readonly #keyAt: number;

  /** Parses the message at the reader's position, and moves the reader past it. */
  constructor(reader: FieldReader, firstOffset: number) {
    const length = reader.integer();
    const next = reader.at + length;
    this.bytes = reader.bytes;
    // Skip the attributes and the timestamp.
    reader.at++;
    while (this.bytes[reader.at++] >= 0x80);
    this.offset = firstOffset + reader.integer();
    this.#keyAt = reader.at;
    reader.skipField();
    const valueLength = Math.max(0, reader.skipField());
    this.start = reader.at - valueLength;
    this.end = reader.at;
    for (let fields = 2 * reader.integer(); fields > 0; fields--) reader.skipField();
    if (reader.at !== next || next > this.bytes.length)
      throw new RangeError('a message has another length than it states');
  }

  get key(): Buffer | null {
    return new FieldReader(this.bytes, this.#keyAt).field();
  }

  get value(): Buffer | null {
    const reader = new FieldReader(this.bytes, this.#keyAt);
    reader.skipField();
    return reader.field();
  }

  get headers(): Record<string, Buffer | undefined> {
    const reader = new FieldReader(this.bytes, this.end);
    const headers: [string, Buffer | undefined][] = [];
    for (let count = reader.integer(); count > 0; count--)
      headers.push([String(reader.field()), reader.field() ?? undefined]);
    return Object.fromEntries(headers);
  }
}

export interface MessageBatch {
  /** The offset after the batch. It holds even if compaction has removed the batch's messages. */
  readonly end: number;
  /** The timestamp of the batch's latest message. */
  readonly storedMs: number;
  /** The id of the producer, if the batch is part of a transaction. */
  readonly producer?: string;
  /** How the producer's transaction ended, if the batch is the marker that ends it. */
  readonly outcome?: 'commit' | 'abort';
  readonly messages: readonly Message[];
}

/** Splits fetched bytes into batches. A fetch may end in the middle of a batch, which is left out. */
export function splitBatches(bytes: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let at = 0; at + BATCH_AT.leaderEpoch <= bytes.length;) {
    const end = at + BATCH_AT.leaderEpoch + bytes.readUInt32BE(at + BATCH_AT.length);
    if (end > bytes.length) break;
    batches.push(bytes.subarray(at, (at = end)));
  }
  return batches;
}

export function batchStart(bytes: Buffer): number {
  return Number(bytes.readBigInt64BE());
}

/** The offset after the batch. */
export function batchEnd(bytes: Buffer): number {
  return batchStart(bytes) + bytes.readInt32BE(BATCH_AT.lastDelta) + 1;
}

function fitsChecksum(bytes: Buffer): boolean {
  if (bytes.length < BATCH_AT.records) return false;
  return bytes.readUInt32BE(BATCH_AT.checksum) === crc32c(bytes.subarray(BATCH_AT.attributes));
}

export async function decodeBatch(bytes: Buffer): Promise<MessageBatch> {
  const firstOffset = batchStart(bytes);
  if (!fitsChecksum(bytes)) throw new DamagedBatch(`the batch at offset ${firstOffset} doesn't fit its checksum`);
  const attributes = bytes.readInt16BE(BATCH_AT.attributes);
  const stored = bytes.subarray(BATCH_AT.records);
  const codec = attributes & ATTRIBUTES.codec;
  const reader = new FieldReader(codec === 0 ? stored : await expandRecords(codec, stored), 0);
  const messages: Message[] = [];
  for (let count = bytes.readInt32BE(BATCH_AT.count); count > 0; count--)
    messages.push(new Message(reader, firstOffset));
  const isControl = (attributes & ATTRIBUTES.control) !== 0;
  const marker = isControl ? messages[0]?.key?.readInt16BE(2) : undefined;
  return {
    end: batchEnd(bytes),
    storedMs: Number(bytes.readBigInt64BE(BATCH_AT.lastTime)),
    producer: attributes & ATTRIBUTES.transactional ? String(bytes.readBigInt64BE(BATCH_AT.producer)) : undefined,
    outcome: marker === undefined ? undefined : marker === COMMIT_MARKER ? 'commit' : 'abort',
    messages: isControl ? [] : messages,
  };
}
