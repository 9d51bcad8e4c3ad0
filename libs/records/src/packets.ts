import type { Batch, PacketOrigin } from '#batch';
import { decodeDocument, type FieldChoice, type ReadOptions } from '#formats';
import { decoding, requireSound } from './damage.js';

/** The header of a record whose body holds original packets. */
export interface PacketsHeader {
  readonly options: ReadOptions;
  /** The index of each row's packet. It is absent if each packet is one row. */
  readonly rows?: readonly number[];
}

/** Encodes rows that are whole packets as those packets' original bytes. */
export function encodePackets({ packets, indexes }: PacketOrigin, length: number): [PacketsHeader, Buffer] {
  const places = new Map<number, number>();
  const rows = Array.from({ length }, (_, row) => {
    const index = indexes?.[row] ?? row;
    return places.get(index) ?? (places.set(index, places.size), places.size - 1);
  });
  const { options, bytes } = packets.document([...places.keys()]);
  return [{ options, rows: places.size < length ? rows : undefined }, bytes];
}

export function decodePackets(header: PacketsHeader, bytes: Buffer, choice?: FieldChoice): Batch {
  return decoding(() => {
    const { options, rows } = header;
    const batch = decodeDocument({ options, bytes }, 'a stored record', choice);
    if (!rows) return batch;
    requireSound(
      rows.every((row) => batch.bases[row] !== undefined),
      'a row has no packet',
    );
    return batch.pick(Int32Array.from(rows));
  });
}
