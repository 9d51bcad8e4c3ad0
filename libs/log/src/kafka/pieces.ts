import type { LogRecord, Partition } from '../log.js';
import type { Message } from './decode-batch.js';
import type { Outgoing } from './producer.js';

/** So that records of any size pass a broker's default limit. */
const PIECE_BYTES = 768 * 1024;
const PIECE_VERSION = '1';

/** A message's place in the log, which its header "starglobe" gives as "version first count piece pieces". */
export interface Piece {
  readonly offset: number;
  readonly first: number;
  readonly count: number;
  readonly index: number;
  readonly isLast: boolean;
  readonly bytes: Buffer;
}

export function toPieces({ topic, partition, first, count, bytes }: Partition & LogRecord): Outgoing[] {
  const length = Math.max(1, Math.ceil(bytes.length / PIECE_BYTES));
  return Array.from({ length }, (_, index) => {
    const value = bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES);
    return { topic, partition, value, headers: { starglobe: [PIECE_VERSION, first, count, index, length].join(' ') } };
  });
}

/** Messages that StarGlobe didn't write are passed over. */
export function piecesOf(messages: readonly Message[]): Piece[] {
  return messages.flatMap(({ offset, value, headers }) => {
    const [version, ...numbers] = headers.starglobe?.toString().split(' ') ?? [];
    if (version === undefined) return [];
    if (version !== PIECE_VERSION) throw new Error(`a message has version ${version}, which needs a newer StarGlobe`);
    const [first, count, index, length] = numbers.map(Number);
    return [{ offset, first, count, index, isLast: index === length - 1, bytes: value ?? Buffer.alloc(0) }];
  });
}
