/* The baseline: decodes each alert of a container, and prints it with JSON.stringify. It rounds 64-bit numbers, which is quicker. */
import { createReadStream, writeSync } from 'node:fs';
import { streams, Type, types, type Schema } from 'avsc';

const ROUNDED_LONG = types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readInt32LE(4) * 2 ** 32 + bytes.readUInt32LE(),
  toBuffer: (value: number) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
  fromJSON: Number,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'number',
  compare: (a: number, b: number) => a - b,
});

// By itself, JSON.stringify would spell a cutout as a list of numbers.
Object.assign(Buffer.prototype as object, {
  toJSON(this: Buffer) {
    return this.toString('base64');
  },
});

const parseHook = (schema: Schema): Type => Type.forSchema(schema, { registry: { long: ROUNDED_LONG } });
createReadStream(process.argv[2], { highWaterMark: 2 ** 20 })
  .pipe(new streams.BlockDecoder({ parseHook }))
  .on('data', (alert) => writeSync(1, `${JSON.stringify(alert)}\n`));
