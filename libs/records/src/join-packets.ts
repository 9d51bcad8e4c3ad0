import { kindOf, seal, unseal } from './envelope.js';
import type { PacketsHeader } from './packets.js';

const JOINED_BYTES_MAX = 2 ** 20;

interface PositionedRecord {
  readonly first: number;
  readonly count: number;
  readonly bytes: Buffer;
}

/** Unseals a record of JSON packets, whose documents can be concatenated. Returns undefined for any other record. */
function joinablePart({ bytes }: PositionedRecord): { header: PacketsHeader; key: string; body: Buffer } | undefined {
  if (kindOf(bytes) !== 'packets') return undefined;
  const [header, body] = unseal<PacketsHeader>('packets', bytes);
  return header.options.format === 'json' && !header.rows ? { header, key: JSON.stringify(header), body } : undefined;
}

/** Merges consecutive records of JSON packets, because each record's parse has to learn the packets' markup anew. */
export function* joinPackets(records: readonly PositionedRecord[]): Generator<PositionedRecord> {
  const parts = records.map(joinablePart);
  for (let start = 0, end; start < records.length; start = end) {
    const opening = parts[start];
    const bodies: Buffer[] = [];
    let size = 0;
    let count = 0;
    for (end = start; opening && size < JOINED_BYTES_MAX; end++) {
      const part = parts.at(end);
      if (part?.key !== opening.key) break;
      bodies.push(part.body);
      size += part.body.length;
      count += records[end].count;
    }
    end = Math.max(end, start + 1);
    if (!opening || bodies.length === 1) yield records[start];
    else yield { first: records[start].first, count, bytes: seal('packets', opening.header, Buffer.concat(bodies)) };
  }
}
