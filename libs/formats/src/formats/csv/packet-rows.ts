import { ByteWriter } from '#batch';
import { oncePerObject } from '#common';
import { PacketColumns, type PacketColumn } from '../avro/packet-columns.js';
import type { Packet } from '../avro/packet.js';
import type { AvroSchema } from '../avro/schema.js';
import { cellOf, quoted } from './csv-cells.js';

const [COMMA, QUOTE] = Buffer.from(',"');
/** An alert takes about this many times its bytes as CSV. */
const GROWTH = 2;
const readerOf = oncePerObject((schema: AvroSchema) => new PacketColumns(schema.root));

/** Whether all records of this schema have the same columns, so that one of them can stand for all in a header. */
export function hasFixedColumns(schema: AvroSchema): boolean {
  return readerOf(schema).columns !== undefined;
}

function textOfColumn({ isList, members, isInEmptyList, text, type }: PacketColumn): string {
  if (!isList) return text === undefined ? '' : cellOf(text, type.scalar?.type ?? 'number');
  if (members.length === 0) return isInEmptyList ? '[]' : '';
  return quoted(`[${members.bytes.toString('utf8', 1, members.length)}]`);
}

/** Writes a cell. Long lists of numbers, which are most of an alert, are copied, since they need only quotes. */
function writeColumn(column: PacketColumn, out: ByteWriter): void {
  const list = column.members.bytes.subarray(1, column.members.length);
  if (!column.isList || !list.includes(COMMA) || list.includes(QUOTE)) return out.text(textOfColumn(column));
  out.text('"[');
  out.append(list);
  out.text(']"');
}

/** Writes Avro records as rows under this header without building items. Returns undefined if one needs its item. */
export function rowsOfPackets(header: readonly string[], packets: readonly Packet[]): Buffer | undefined {
  const out = new ByteWriter(GROWTH * packets.reduce((sum, { bytes }) => sum + bytes.length, 0));
  for (const { envelope, bytes } of packets) {
    const reader = readerOf(envelope.schema);
    const byPath = new Map(reader.columns?.map((column) => [column.path, column]));
    const columns = header.map((path) => byPath.get(path));
    if (header.length === 1 || columns.filter(Boolean).length !== reader.columns?.length) return undefined;
    reader.read(bytes);
    columns.forEach((column, index) => {
      if (index > 0) out.text(',');
      if (column) writeColumn(column, out);
    });
    out.text('\n');
  }
  return out.view();
}
