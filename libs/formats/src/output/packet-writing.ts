import { isDeepStrictEqual } from 'node:util';
import type { Batch, PacketOrigin } from '#batch';
import { decodeBundle } from '../formats/avro/bundle.js';
import type { Packet, PacketWriter } from '../formats/avro/packet.js';
import { decodeDocument } from '../input/read-input.js';
import type { Document } from '../reading/parser.js';
import { withShortFloats } from '../writing/short-floats.js';
import type { FormatWriter } from '../writing/writer.js';

/** Whether the record's item has just its Avro fields. It doesn't if the schema is annotated or has no fields. */
function isPlain({ envelope: { schema } }: Packet): boolean {
  return schema.root.encoding === 'record' && schema.root.parts.length > 0 && !schema.hasAnnotations;
}

/** Returns the rows' packets as one document. If rows repeat packets, each gets its own, which bounds the size. */
function documentsOf({ packets, indexes }: PacketOrigin, length: number): Document[] {
  const rows = Array.from(indexes ?? Array(length).keys());
  return new Set(rows).size === length ? [packets.document(rows)] : rows.map((row) => packets.document([row]));
}

/**
 * Queries hand on whole Avro records without decoding them. This wraps a writer so that it takes such results, straight
 * from their bytes if it can, and else as items. A writer of text also gets its 32-bit floats shortened.
 */
export function decodingPackets(writer: PacketWriter, isText: boolean): FormatWriter {
  const writeItems = (items: Batch): Buffer => writer.write(isText ? withShortFloats(items) : items);
  const writeDocument = (document: Document): Buffer => {
    const packets = isDeepStrictEqual(document.options, { format: 'avro' }) ? decodeBundle(document.bytes) : undefined;
    const written = packets?.every(isPlain) ? writer.writePackets?.(packets) : undefined;
    return written ?? writeItems(decodeDocument(document, 'a result'));
  };
  const write = (results: Batch): Buffer => {
    const { origin, length } = results;
    if (!origin?.packets.lacksFields || length === 0) return writeItems(results);
    const pieces = documentsOf(origin, length).map(writeDocument);
    return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
  };
  return { head: writer.head, write, close: () => writer.close(), discard: () => writer.discard?.() };
}
