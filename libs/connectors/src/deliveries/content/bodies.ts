import type { Batch } from '#batch';
import type { BodyFormat } from '#control';
import { createWriter, type FormatWriter } from '#formats';
import type { ResultLayout } from '#plan';
import { Undeliverable } from '#notify';
import type { SinkResult } from '../sink.js';

const MEDIA_TYPES = { json: 'application/json', xml: 'application/xml', avro: 'application/avro' };
const LINE_BREAK = 0x0a;

type ResultRow = Pick<SinkResult, 'batch' | 'row'>;

export interface MessageBody {
  readonly bytes: Buffer;
  readonly mediaType: string;
}

function packetOf({ batch, row }: ResultRow): MessageBody {
  const packet = batch.packet(row);
  if (!packet)
    throw new Undeliverable(
      'the format packet needs a whole VOEvent, JSON document or Avro record, as from "return $a"',
    );
  return { bytes: packet.bytes, mediaType: MEDIA_TYPES[packet.extension] };
}

/** Writes a whole batch as JSON at once, and splits the text into one line for each result. */
function linesOf(batch: Batch, writer: FormatWriter): Buffer[] {
  const text = writer.write(batch);
  const lines: Buffer[] = [];
  for (let start = 0, end; (end = text.indexOf(LINE_BREAK, start)) >= 0; start = end + 1)
    lines.push(text.subarray(start, end));
  return lines;
}

/** Returns a function that writes one result as a document of its own. */
export function bodyWriter(format: BodyFormat, layout: ResultLayout): (result: ResultRow) => MessageBody {
  if (format === 'packet') return packetOf;
  const writer = createWriter(format === 'json' ? 'ndjson' : format, layout, { isLive: true });
  return ({ batch, row }) => ({
    bytes:
      format === 'json'
        ? batch.derived('lines', () => linesOf(batch, writer))[row]
        : writer.write(batch.slice(row, row + 1)).subarray(0, -1),
    mediaType: MEDIA_TYPES[format],
  });
}
