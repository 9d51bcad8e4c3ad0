import type { TopicPartition } from '#common';
import type { Message, Outgoing } from '#kafka';
import type { LogRecord } from '../log.js';

/** A record is split into chunks of this size, so that any record passes a broker's default limit on messages. */
export const PIECE_BYTES = 768 * 1024;
const PIECE_VERSION = '1';

/** One Kafka message of a record. Its header "starglobe" has the fields "version first count index chunks". */
export interface Piece {
  readonly offset: number;
  readonly first: number;
  readonly count: number;
  readonly index: number;
  readonly isLast: boolean;
  readonly bytes: Buffer;
}

export function splitIntoPieces(bytes: Buffer): Buffer[] {
  const length = Math.max(1, Math.ceil(bytes.length / PIECE_BYTES));
  return Array.from({ length }, (_, index) => bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES));
}

export function toPieces({ topic, partition, first, count, bytes }: TopicPartition & LogRecord): Outgoing[] {
  return splitIntoPieces(bytes).map((value, index, { length }) => ({
    topic,
    partition,
    value,
    headers: { starglobe: [PIECE_VERSION, first, count, index, length].join(' ') },
  }));
}

/** Parses messages as chunks. Messages that StarGlobe didn't write are skipped. */
export function piecesOf(messages: readonly Message[]): Piece[] {
  return messages.flatMap(({ offset, value, headers }) => {
    const [version, ...numbers] = headers.starglobe?.toString().split(' ') ?? [];
    if (version === undefined) return [];
    if (version !== PIECE_VERSION) throw new Error(`a message has version ${version}, which needs a newer StarGlobe`);
    const [first, count, index, length] = numbers.map(Number);
    return [{ offset, first, count, index, isLast: index === length - 1, bytes: value ?? Buffer.alloc(0) }];
  });
}

/** Puts records together from their chunks. */
export class RecordJoiner {
  #pieces: Piece[] = [];

  /** The offset of the first chunk of the record that is still incomplete, if there is one. */
  get unfinishedAt(): number | undefined {
    return this.#pieces.at(0)?.offset;
  }

  /** Adds a chunk, and returns the record's bytes if the chunk completes it. */
  add(piece: Piece): Buffer | undefined {
    if (piece.index === 0) this.#pieces = [];
    // Retention may have removed a record's first chunks, and then the others are skipped.
    if (piece.index !== this.#pieces.length) return undefined;
    this.#pieces.push(piece);
    if (!piece.isLast) return undefined;
    const pieces = this.#pieces.splice(0);
    return pieces.length === 1 ? piece.bytes : Buffer.concat(pieces.map(({ bytes }) => bytes));
  }
}
