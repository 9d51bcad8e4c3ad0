import type { Batch } from '#batch';
import { decodeDocument, type Document, type ReadOptions } from '#formats';
import { seal, unseal } from './envelope.js';

/** Published items keep their original bytes, so that a query added years later can read any field. */
export function encodeItems({ options, bytes }: Document): Buffer {
  return seal('items', options, bytes);
}

/** `first` is the position of the record's first item. */
export function decodeItems(record: Buffer, first: number): Batch {
  const [options, bytes] = unseal<ReadOptions>('items', record);
  return decodeDocument({ options, bytes }, 'a stored record').locatedBy((row) => `item ${first + row + 1}`);
}
