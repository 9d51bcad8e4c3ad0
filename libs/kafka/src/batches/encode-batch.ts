import { crc32c } from '@node-rs/crc32';
import { ATTRIBUTES, BATCH_AT, BATCH_MAGIC } from './batch-layout.js';

/** The most bytes that a message's attributes, timestamp and five varints take, and a header's two varints. */
const MESSAGE_OVERHEAD_BYTES = 27;
const HEADER_OVERHEAD_BYTES = 10;

/** A value of this size or more is not copied into the batch, but is sent from its own Buffer. */
const UNCOPIED_BYTES = 16 * 1024;

export interface MessageContent {
  readonly key?: string;
  readonly value: Buffer | null;
  readonly headers?: Record<string, string>;
}

interface ProducerIdentity {
  readonly producerId: string;
  readonly producerEpoch: number;
}

/** An upper bound on the bytes that a message takes in a batch. */
export function sizeBound({ key = '', value, headers }: MessageContent): number {
  let size = MESSAGE_OVERHEAD_BYTES + 3 * key.length + (value?.length ?? 0);
  for (const name in headers) size += HEADER_OVERHEAD_BYTES + 3 * (name.length + headers[name].length);
  return size;
}

function zigzag(value: number): number {
  return ((value << 1) ^ (value >> 31)) >>> 0;
}

function integerSize(value: number): number {
  return Math.ceil((32 - Math.clz32(zigzag(value) | 1)) / 7);
}

/** The length that Kafka writes for a field, which is -1 for a null field. */
function lengthOf(field: string | Buffer | null | undefined): number {
  return typeof field === 'string' ? Buffer.byteLength(field) : (field?.length ?? -1);
}

function fieldSize(field: string | Buffer | null | undefined): number {
  const length = lengthOf(field);
  return integerSize(length) + Math.max(0, length);
}

class MessageWriter {
  at: number = BATCH_AT.records;
  /** The values that are not copied, each with the position in `bytes` where it belongs. */
  readonly insertions: { readonly at: number; readonly value: Buffer }[] = [];

  constructor(private readonly bytes: Buffer) {}

  write({ key, value, headers }: MessageContent, delta: number): void {
    let count = 0;
    let size = 2 + integerSize(delta) + fieldSize(key) + fieldSize(value);
    for (const name in headers) {
      count++;
      size += fieldSize(name) + fieldSize(headers[name]);
    }
    this.#integer(size + integerSize(count));
    // The message has no attributes, and its timestamp is the batch's.
    this.#integer(0);
    this.#integer(0);
    this.#integer(delta);
    this.#field(key);
    this.#field(value);
    this.#integer(count);
    for (const name in headers) {
      this.#field(name);
      this.#field(headers[name]);
    }
  }

  #integer(value: number): void {
    let bits = zigzag(value);
    for (; bits >= 0x80; bits >>>= 7) this.bytes[this.at++] = bits | 0x80;
    this.bytes[this.at++] = bits;
  }

  #field(field: string | Buffer | null | undefined): void {
    const length = lengthOf(field);
    this.#integer(length);
    if (!field) return;
    if (typeof field !== 'string' && length >= UNCOPIED_BYTES)
      return void this.insertions.push({ at: this.at, value: field });
    if (typeof field !== 'string') this.bytes.set(field, this.at);
    else if (length > field.length) this.bytes.write(field, this.at);
    // For short ASCII, a loop is quicker than a native call.
    else for (let i = 0; i < length; i++) this.bytes[this.at + i] = field.charCodeAt(i);
    this.at += length;
  }
}

function uncopiedBytesOf({ value }: MessageContent): number {
  return value && value.length >= UNCOPIED_BYTES ? value.length : 0;
}

/** Encodes an uncompressed, transactional batch as Buffers to send in order. `size` sums the messages' `sizeBound`. */
export function encodeBatch(
  { messages, size }: { messages: readonly MessageContent[]; size: number },
  author: ProducerIdentity,
  sequence: number,
): Buffer[] {
  const uncopiedBytes = messages.reduce((sum, message) => sum + uncopiedBytesOf(message), 0);
  const allocated = Buffer.allocUnsafe(BATCH_AT.records + size - uncopiedBytes);
  const writer = new MessageWriter(allocated);
  messages.forEach((message, delta) => writer.write(message, delta));
  const bytes = allocated.subarray(0, writer.at);
  const nowMs = BigInt(Date.now());
  bytes.fill(0, 0, BATCH_AT.records);
  bytes.writeInt32BE(bytes.length + uncopiedBytes - BATCH_AT.leaderEpoch, BATCH_AT.length);
  bytes[BATCH_AT.magic] = BATCH_MAGIC;
  bytes.writeInt16BE(ATTRIBUTES.transactional, BATCH_AT.attributes);
  bytes.writeInt32BE(messages.length - 1, BATCH_AT.lastDelta);
  bytes.writeBigInt64BE(nowMs, BATCH_AT.firstTime);
  bytes.writeBigInt64BE(nowMs, BATCH_AT.lastTime);
  bytes.writeBigInt64BE(BigInt(author.producerId), BATCH_AT.producer);
  bytes.writeInt16BE(author.producerEpoch, BATCH_AT.epoch);
  bytes.writeInt32BE(sequence, BATCH_AT.sequence);
  bytes.writeInt32BE(messages.length, BATCH_AT.count);
  const buffers: Buffer[] = [];
  let taken = 0;
  for (const { at, value } of writer.insertions) {
    buffers.push(bytes.subarray(taken, at), value);
    taken = at;
  }
  buffers.push(bytes.subarray(taken));
  const checked = buffers.with(0, buffers[0].subarray(BATCH_AT.attributes));
  const checksum = checked.reduce((state, buffer) => crc32c(buffer, state), 0);
  bytes.writeUInt32BE(checksum, BATCH_AT.checksum);
  return buffers;
}
