import type { Batch } from '#batch';
import { decodeBundle, encodeBundle, type Wanted } from '#formats';
import { decoding, requireSound } from './damage.js';
import { kindOf, unseal } from './envelope.js';
import { decodePackets, type PacketsHeader } from './packets.js';
import { decodeParcel } from './parcel.js';
import { decodeResults } from './results.js';

/** A record of results that is read a few rows at a time. */
export interface ResultSlices {
  /** Estimates the stored bytes of a row. Rows that repeat a packet each count the whole packet. */
  bytesOf(row: number): number;
  slice(start: number, end: number): Batch;
}

/** Decodes only the Avro records of each slice, since decoding one whole alert can take a tenth of a second. */
function slicesOfAvro({ options, rows }: PacketsHeader, bundle: Buffer, wanted: Wanted): ResultSlices {
  const stored = decoding(() => decodeBundle(bundle));
  requireSound(rows?.every((index) => index in stored) ?? true, 'a row has no packet');
  const packets = rows?.map((index) => stored[index]) ?? stored;
  const choice = { wanted, onFields: () => undefined };
  return {
    bytesOf: (row) => packets[row].bytes.length,
    slice: (start, end) => decodePackets({ options }, encodeBundle(packets.slice(start, end)), choice),
  };
}

/** Opens a record of results for reading in slices. Whole packets may lack the fields that aren't wanted. */
export function sliceResults(record: Buffer, wanted: Wanted): ResultSlices {
  if (kindOf(record) === 'parcel') return sliceResults(decodeParcel(record).bytes, wanted);
  if (kindOf(record) === 'packets') {
    const [header, body] = unseal<PacketsHeader>('packets', record);
    if (header.options.format === 'avro') return slicesOfAvro(header, body, wanted);
  }
  const batch = decodeResults(record);
  const meanBytes = record.length / batch.length;
  return {
    bytesOf: (row) => (batch.origin?.indexes && batch.packet(row)?.bytes.length) ?? meanBytes,
    slice: (start, end) => batch.slice(start, end),
  };
}
