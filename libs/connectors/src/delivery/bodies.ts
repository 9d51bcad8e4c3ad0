import type { BodyFormat } from '#control';
import { createWriter } from '#formats';
import type { ResultLayout } from '#plan';
import { Undeliverable, type Result } from './outlet.js';

const MEDIA_TYPES = { json: 'application/json', xml: 'application/xml', avro: 'application/avro' };

export interface Body {
  readonly bytes: Buffer;
  readonly mediaType: string;
}

function packetOf({ batch, row }: Result): Body {
  const packet = batch.packet(row);
  if (!packet)
    throw new Undeliverable(
      'the format packet needs a whole VOEvent, JSON document or Avro record, as from "return $a"',
    );
  return { bytes: packet.bytes, mediaType: MEDIA_TYPES[packet.extension] };
}

/** Writes each result as a document of its own. */
export function bodyWriter(format: BodyFormat, layout: ResultLayout): (result: Result) => Body {
  if (format === 'packet') return packetOf;
  const writer = createWriter(format === 'json' ? 'ndjson' : format, layout, { isLive: true });
  return ({ batch, row }) => ({
    bytes: writer.write(batch.slice(row, row + 1)).subarray(0, -1),
    mediaType: MEDIA_TYPES[format],
  });
}
