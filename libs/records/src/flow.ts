import { isOutline, packRows, unpackRows, type Batch, type Field, type PlacedRows } from '#batch';
import type { FieldChoice } from '#formats';
import type { QueryProblem } from '#operators';
import { areCounts, decoding, requireSound } from './damage.js';
import { seal, unseal } from './envelope.js';
import { decodePackets, encodePackets, type PacketsHeader } from './packets.js';

/** What downstream peers can't learn from a flow's rows. Each note is sent whole whenever it has changed. */
export interface FlowNotes {
  /** The paths that the stream's items have had. */
  readonly fields?: readonly Field[];
  /** The problems of the query that made the rows. */
  readonly problems?: readonly QueryProblem[];
}

/** `packets` and `offsets` are present only if the body holds original packets. */
type RowsHeader = [length: number, notes: FlowNotes, packets?: PacketsHeader, offsets?: number[]];

/** Encodes a flow's record: the rows that came of one record of the stream, whose positions it shares. */
export function encodeRows(rows: PlacedRows, notes: FlowNotes = {}): Buffer {
  const { batch, offsets } = rows;
  if (!batch.origin || batch.length === 0) return seal('rows', [batch.length, notes], packRows(rows));
  const [packets, body] = encodePackets(batch.origin, batch.length);
  return seal('rows', [batch.length, notes, packets, [...(offsets ?? [])]] satisfies RowsHeader, body);
}

function isSound([length, { fields = [], problems = [] }]: RowsHeader): boolean {
  return areCounts(length) && fields.every(isOutline) && problems.every(({ count }) => areCounts(count));
}

/** Decodes the header of a flow's record. The rows are decoded only when `unpack` is called. */
export function decodeRows(
  record: Buffer,
  choice?: FieldChoice,
): { length: number; notes: FlowNotes; unpack: () => Required<PlacedRows> } {
  const [[length, notes, packets, offsets = []], body] = unseal<RowsHeader>('rows', record, isSound);
  const placed = (batch: Batch): Required<PlacedRows> => ({
    batch,
    offsets: Int32Array.from(batch.bases, (_, row) => offsets[row] ?? 0),
  });
  const unpack = (): Required<PlacedRows> => {
    const rows = decoding(() => (packets ? placed(decodePackets(packets, body, choice)) : unpackRows(body)));
    requireSound(rows.batch.length === length, 'it has more or fewer rows than its header says');
    return rows;
  };
  return { length, notes, unpack };
}

/** A gap record stands for items that retention removed before they were read. */
export function encodeGap(): Buffer {
  return seal('gap', null);
}

export interface FlowEnd {
  readonly failure?: string;
  /** A record of the rows that the query emitted when its stream ended. */
  readonly lastRows?: Buffer;
}

export function encodeFlowEnd({ failure, lastRows }: FlowEnd): Buffer {
  return seal('closing', { failure }, lastRows);
}

/** Decodes the closing record of a flow, or that of a stream, which is empty. */
export function decodeFlowEnd(closing: Buffer): FlowEnd {
  if (closing.length === 0) return {};
  const [{ failure }, body] = unseal<FlowEnd>('closing', closing, ({ failure = '' }) => typeof failure === 'string');
  return { failure, lastRows: body.length > 0 ? body : undefined };
}
