import { ByteWriter } from '#batch';
import { PacketColumns, type PacketColumn } from '../avro/packet-columns.js';
import type { Packet } from '../avro/packet.js';
import type { AvroSchema } from '../avro/schema.js';
import { cellOf, quoted } from './csv-cells.js';

const readers = new WeakMap<AvroSchema, PacketColumns>();

function readerOf(schema: AvroSchema): PacketColumns {
  const reader = readers.get(schema) ?? new PacketColumns(schema.root);
  readers.set(schema, reader);
  return reader;
}

/** Whether all records of this schema have the same columns, so that one of them can stand for all in a header. */
export function hasFixedColumns(schema: AvroSchema): boolean {
  return readerOf(schema).columns !== undefined;
}

function textOfColumn({ isList, members, isInEmptyList, text, type }: PacketColumn): string {
  if (!isList) return text === undefined ? '' : cellOf(text, type.scalar?.type ?? 'number');
  if (members.length === 0) return isInEmptyList ? '[]' : '';
  return quoted(`[${members.bytes.toString('utf8', 1, members.length)}]`);
}

/** Whole Avro records as rows under this header, without building their items. Undefined if one of them needs its item. */
export function rowsOfPackets(header: readonly string[], packets: readonly Packet[]): Buffer | undefined {
  const out = new ByteWriter();
  for (const { writing, bytes } of packets) {
    const reader = readerOf(writing.schema);
    const byPath = new Map(reader.columns?.map((column) => [column.path, column]));
    const columns = header.map((path) => byPath.get(path));
    if (header.length === 1 || columns.filter(Boolean).length !== reader.columns?.length) return undefined;
    reader.read(bytes);
    out.text(`${columns.map((column) => (column ? textOfColumn(column) : '')).join()}\n`);
  }
  return out.view();
}
