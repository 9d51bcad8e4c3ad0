import type { TopicPartition } from '#common';
import type { Message, OutgoingMessage } from '#kafka';
import type { LogRecord } from '../../log.js';

/** A record is split into chunks of this size, so that any record passes a broker's default limit on messages. */
export const CHUNK_BYTES = 768 * 1024;
const CHUNK_VERSION = '1';

/** One Kafka message of a record. Its header "starglobe" has the fields "version first count index chunks". */
export interface RecordChunk {
  readonly offset: number;
  readonly first: number;
  readonly count: number;
  readonly index: number;
  readonly isLast: boolean;
  readonly bytes: Buffer;
}

export function splitIntoChunks(bytes: Buffer): Buffer[] {
  const length = Math.max(1, Math.ceil(bytes.length / CHUNK_BYTES));
  return Array.from({ length }, (_, index) => bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES));
}

export function toChunks({ topic, partition, first, count, bytes }: TopicPartition & LogRecord): OutgoingMessage[] {
  return splitIntoChunks(bytes).map((value, index, { length }) => ({
    topic,
    partition,
    value,
    headers: { starglobe: [CHUNK_VERSION, first, count, index, length].join(' ') },
  }));
}

/** Parses messages as chunks. Messages that StarGlobe didn't write are skipped. */
export function chunksOf(messages: readonly Message[]): RecordChunk[] {
  return messages.flatMap(({ offset, value, headers }) => {
    const [version, ...numbers] = headers.starglobe?.toString().split(' ') ?? [];
    if (version === undefined) return [];
    if (version !== CHUNK_VERSION) throw new Error(`a message has version ${version}, which needs a newer StarGlobe`);
    const [first, count, index, length] = numbers.map(Number);
    return [{ offset, first, count, index, isLast: index === length - 1, bytes: value ?? Buffer.alloc(0) }];
  });
}

/** Puts records together from their chunks. */
export class RecordJoiner {
  #chunks: RecordChunk[] = [];

  /** The offset of the first chunk of the record that is still incomplete, if there is one. */
  get unfinishedAt(): number | undefined {
    return this.#chunks.at(0)?.offset;
  }

  /** Adds a chunk, and returns the record's bytes if the chunk completes it. */
  add(chunk: RecordChunk): Buffer | undefined {
    if (chunk.index === 0) this.#chunks = [];
    // Retention may have removed a record's first chunks, and then the others are skipped.
    if (chunk.index !== this.#chunks.length) return undefined;
    this.#chunks.push(chunk);
    if (!chunk.isLast) return undefined;
    const chunks = this.#chunks.splice(0);
    return chunks.length === 1 ? chunk.bytes : Buffer.concat(chunks.map(({ bytes }) => bytes));
  }
}
