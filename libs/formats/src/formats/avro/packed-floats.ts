import type { Label } from '#batch';
import type { Wanted } from '../../reading/wanted.js';
import { AvroCursor } from './cursor.js';
import { textual, type Scalar } from './scalars.js';
import type { AvroType } from './types.js';

/** Wants all fields, with each list of floats as one cell. A reader that only copies them saves a node per member. */
export const WITH_PACKED_FLOATS: Wanted = {};

function packed(declared: string, width: number): Scalar {
  return textual((bytes, at) => {
    const cursor = new AvroCursor(bytes, at);
    const blocks: Buffer[] = [];
    for (let count; (count = cursor.blockCount()) > 0;) blocks.push(cursor.take(count * width));
    return Buffer.concat(blocks).toString('base64');
  }, declared);
}

const FLOATS = packed('float32[]', 4);
const DOUBLES = packed('float64[]', 8);

/** Returns the scalar that reads a whole array as one cell, if the array is of floats. */
export function packingOf({ parts: [{ encoding }] }: AvroType): Scalar | undefined {
  return encoding === 'float' ? FLOATS : encoding === 'double' ? DOUBLES : undefined;
}

export function isPacked({ declared }: Label): boolean {
  return declared === FLOATS.declared || declared === DOUBLES.declared;
}

export function unpackFloats({ declared }: Label, text: string): Float32Array | Float64Array {
  // The copy aligns the bytes.
  const { buffer } = new Uint8Array(Buffer.from(text, 'base64'));
  return declared === FLOATS.declared ? new Float32Array(buffer) : new Float64Array(buffer);
}
