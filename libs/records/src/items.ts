import type { Batch } from '#batch';
import type { Document, FieldChoice, ReadOptions } from '#formats';
import { DamagedRecord } from './damage.js';
import { isDamaged, kindOf, sealPieces, unseal } from './envelope.js';
import { decodePackets } from './packets.js';
import { decodeResults, holdsResults } from './results.js';

/** Published items keep their original bytes, so that a query added years later can read any field. */
export function encodeItems(document: Document): Buffer {
  return sealPieces('items', JSON.stringify(document.options), document.pieces ?? [document.bytes]);
}

/** A stream's record holds published items, or the results of the operator that writes the stream. */
export function holdsItems(record: Buffer): boolean {
  return kindOf(record) === 'items' || holdsResults(record);
}

function decodePublished(record: Buffer, choice: FieldChoice | undefined): Batch {
  const [options, bytes] = unseal<ReadOptions>('items', record);
  return decodePackets({ options }, bytes, choice);
}

/** `first` is the position of the record's first item. */
export function decodeItems(record: Buffer, first: number, choice?: FieldChoice): Batch {
  if (isDamaged(record)) throw new DamagedRecord(`the one that starts with item ${first + 1} fails its checksum`);
  const batch = holdsResults(record) ? decodeResults(record) : decodePublished(record, choice);
  return batch.locatedBy((row) => `item ${first + row + 1}`);
}
