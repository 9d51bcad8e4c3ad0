import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Type, types, type Schema } from 'avsc';

const LONG = types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer(value: bigint | number) {
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(BigInt(value));
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint' || Number.isInteger(value),
  compare: (a: bigint, b: bigint) => Number(a - b),
});
const SYNC = Buffer.from('0123456789abcdef');

export const avroFixture = (name: string) => readFileSync(`test/fixtures/avro/${name}.avro`);

/** A value as avsc encodes it. */
export function encoded(schema: unknown, value: unknown, wrapUnions: 'auto' | 'always' = 'auto'): Buffer {
  return Type.forSchema(schema as Schema, { registry: { long: LONG }, wrapUnions }).toBuffer(value);
}

export const long = (value: number) => encoded('long', value);

export function record(name: string, fields: Record<string, unknown>) {
  return { type: 'record', name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) };
}

export const array = (items: unknown) => ({ type: 'array', items });

export function header(schema: unknown, codec = 'null'): Buffer {
  const text = typeof schema === 'string' ? schema : JSON.stringify(schema);
  const metadata = encoded({ type: 'map', values: 'string' }, { 'avro.schema': text, 'avro.codec': codec });
  return Buffer.concat([Buffer.from('Obj\x01'), metadata, SYNC]);
}

export const block = (count: number, bytes: Buffer) => Buffer.concat([long(count), long(bytes.length), bytes, SYNC]);

export function container(schema: unknown, values: readonly unknown[], wrapUnions?: 'always'): Buffer {
  return Buffer.concat([header(schema), ...values.map((value) => block(1, encoded(schema, value, wrapUnions)))]);
}

export function framed(id: number, schema: unknown, value: unknown): Buffer {
  const frame = Buffer.alloc(5);
  frame.writeUInt32BE(id, 1);
  return Buffer.concat([frame, encoded(schema, value)]);
}

/** Writes files by their paths below a folder, objects as JSON, and returns the folder. */
export function fill(folder: string, files: Record<string, unknown>): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content));
  }
  return folder;
}

/** Two versions of one schema, which differ in the order, the types and the number of their fields. */
export const OLD_ALERT = record('alert', { id: 'long', mag: 'float' });
export const NEW_ALERT = record('alert', { band: 'string', mag: ['null', 'double'], id: 'long' });

/** One alert, whose schema gives the name "star" to two fields of its candidate. */
export function containerWithRepeatedName(): Buffer {
  const candidate = record('candidate', { first: 'int', second: 'string', mag: 'double' });
  const schema = record('alert', { candidate, id: 'long' });
  const data = encoded(schema, { candidate: { first: 1, second: 'b', mag: 17.5 }, id: 7 });
  return Buffer.concat([header(JSON.stringify(schema).replace(/first|second/g, 'star')), block(1, data)]);
}
