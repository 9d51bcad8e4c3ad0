import { deflateRawSync, gzipSync } from 'node:zlib';
import { decodeDocument, describeItems, MEGABYTE, NOTHING, readInput } from '#formats';
import { Readable } from 'node:stream';
import {
  array,
  avroFixture,
  block,
  container,
  containerWithRepeatedName,
  encoded,
  header,
  long,
  record,
} from './support/avro-files.js';
import { batchesOf, errorOf, items, objectsOf, read, write } from './support/read.js';

const CODECS = ['null', 'deflate', 'snappy', 'zstandard'];
const SOURCES = Array.from({ length: 40 }, (_, n) => ({ n, name: `source ${n}` }));
const NODE = record('node', { next: ['null', 'node'] });
const join = (...parts: (Buffer | number[])[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const holding = (type: unknown, bytes: Buffer | number[]) =>
  join(header(record('a', { first: 'null', value: type })), block(1, Buffer.from(bytes)));

describe('containers', () => {
  test.each(CODECS)('fastavro’s with the codec %s, by any name, in any chunks', async (codec) => {
    expect(await items('a.avro', avroFixture(codec))).toEqual(SOURCES);
    expect(await items('-', avroFixture(codec), { sizes: [1, 7] })).toEqual(SOURCES);
    expect(await items('a.avro.gz', gzipSync(avroFixture(codec)))).toEqual(SOURCES);
  });

  test('containers that were joined are read in turn', async () => {
    const other = container(record('b', { ra: 'double' }), [{ ra: 1.5 }]);
    expect(await items('-', join(avroFixture('snappy'), other))).toEqual([...SOURCES, { ra: 1.5 }]);
  });

  test('a cut is named wherever it is, but for the end of a block, where a container may end', async () => {
    const whole = avroFixture('deflate');
    for (let length = 0; length < whole.length; length++) {
      const cut = whole.subarray(0, length);
      const { error, notes, batches } = await read('a.avro', cut);
      const rows = objectsOf(batches);
      expect(rows).toEqual(SOURCES.slice(0, rows.length));
      if (!cut.toString('latin1').endsWith('0123456789abcdef')) expect(error).toMatch(/^a\.avro\b.* cut off/);
      else if (rows.length === 0) expect(notes).toEqual(['a.avro: the input has no records. It may be cut off.']);
    }
  });

  test.each(CODECS)('with the codec %s, no damaged byte causes anything but an input error', async (codec) => {
    const whole = avroFixture(codec);
    for (let at = codec === 'null' ? 0 : 170; at < whole.length; at += 3) {
      const damaged = Buffer.from(whole);
      damaged[at] ^= 0x85;
      const rows = objectsOf((await read('a.avro', damaged)).batches);
      if (codec === 'snappy') expect(rows).toEqual(SOURCES.slice(0, rows.length));
    }
  });

  test('records on a pipe flow before the input ends', async () => {
    const seen: number[] = [];
    let count = 0;
    async function* chunks() {
      for (const chunk of [header('"int"'), block(1, long(1)), block(1, long(2))]) {
        yield chunk;
        seen.push(count);
      }
    }
    for await (const { batch } of readInput({ source: '-', chunks: chunks() })) count += batch.length;
    expect(seen).toEqual([0, 1, 2]);
  });
});

describe('values', () => {
  test('logical types, as fastavro wrote them', async () => {
    expect(
      write('csv', await batchesOf('a.avro', avroFixture('logical')))
        .split(/\r?\n/)[1]
        .split(','),
    ).toEqual([
      '1969-12-31',
      '23:59:59.007',
      '00:00:01.000007',
      '2026-03-05T02:14:40.430Z',
      '1858-11-17T00:00:00.000001Z',
      '2026-03-05T02:14:40.123456',
      '-0.0012',
      '12345678901234567890.12',
      '12345678-9abc-def0-1234-56789abcdef0',
      '7',
    ]);
  });

  test.each<[string, unknown, Buffer, unknown]>([
    ['timestamp-nanos', 'long', long(-1), '1969-12-31T23:59:59.999999999Z'],
    ['timestamp-millis', 'long', encoded('long', 2n ** 63n - 1n), '9223372036854775807'],
    ['uuid', 16, Buffer.alloc(16, 0xab), 'abababab-abab-abab-abab-abababababab'],
    ['duration', 12, Buffer.from([1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]), 'P1M2DT0.003S'],
    ['date', 'long', long(3), 3],
  ])('%s on %s', async (logicalType, base, bytes, value) => {
    const type = typeof base === 'number' ? { type: 'fixed', name: 'f', size: base } : { type: base };
    expect(await items('-', holding({ ...type, logicalType }, bytes))).toEqual([{ first: null, value }]);
  });

  test('a recursive type, and an array in blocks that state their sizes', async () => {
    expect(await items('-', container(NODE, [{ next: { next: { next: null } } }]))).toEqual([
      { next: { next: { next: null } } },
    ]);
    const blocks = join(long(-2), long(2), long(5), long(6), long(1), long(7), long(0));
    expect(await items('-', holding(array('int'), blocks))).toEqual([{ first: null, value: [5, 6, 7] }]);
  });

  test('types are declared, also where the value is null', async () => {
    const names = ['boolean', 'string', 'int', 'long', 'float', 'double', 'bytes'];
    const fields = (of: (name: string) => unknown) => Object.fromEntries(names.map((name) => [name, of(name)]));
    const file = container(
      record(
        'a',
        fields((name) => [name, 'null']),
      ),
      [fields(() => null)],
    );
    const { paths } = await describeItems(Readable.from(await batchesOf('-', file)));
    expect(paths.map(({ type }) => type).join(' ')).toBe('boolean string int32 int64 float32 float64 bytes');
  });

  test('a document has its records as they came, and the schema’s documentation only in the packed header', async () => {
    const doc = Array.from({ length: 200 }, (_, n) => n * n).join();
    const schema = { ...record('a', { id: 'long', cutout: 'bytes' }), doc };
    const value = { id: 5, cutout: Buffer.from('SIMPLE') };
    const [part] = (await read('-', container(schema, [value]), { wanted: NOTHING })).parts;
    const [document] = part.documents();
    expect(document.bytes.includes(encoded(schema, value))).toBe(true);
    expect(document.bytes.length).toBeLessThan(deflateRawSync(header(schema)).length + 150);
    expect(objectsOf([decodeDocument(document, 'stored')])).toEqual([{ id: 5, cutout: 'U0lNUExF' }]);
    for (let length = 1; length < document.bytes.length; length++)
      expect(await errorOf('a.avro', document.bytes.subarray(0, length))).toContain('cut off');
  });
});

describe('faults, which are found whether or not their field is wanted', () => {
  const flipped = (file: Buffer, fromEnd: number) =>
    file.map((byte, at) => byte ^ Number(at === file.length - fromEnd));
  const compressed = (codec: string, bytes: Buffer) => join(header('"bytes"', codec), block(1, bytes));
  const doubling = Array.from({ length: 40 }).reduce<unknown>(
    (inner, _, level) => record(`r${level + 1}`, { a: inner, b: `r${level}` }),
    record('r0', {}),
  );
  /** A frame of blocks that each repeat a byte 128 kB times. */
  const zstdRuns = join([0x28, 0xb5, 0x2f, 0xfd, 0, 0x58], ...Array(600).fill([2, 0, 0x10, 0]), [1, 0, 0]);

  test.each<[string, Uint8Array]>([
    ['a.avro, record 1: the codec is "bzip2", which', avroFixture('bzip2')],
    ['sync marker', flipped(avroFixture('null'), 1)],
    ["the block's checksum is wrong", flipped(avroFixture('snappy'), 17)],
    ['neither an Avro container nor', Buffer.from('id,mag\n1,2\n')],
    ['single-object encoding', join([0xc3, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0])],
    ['needs a newer StarGlobe', Buffer.from('SGA\x02\0\0')],
    ["a.avro: the schema can't be used: it is not JSON", header('{"type"')],
    ['the type "b", which is not defined', header(record('a', { b: 'b' }))],
    ['"a" is defined twice', header(record('a', { b: record('a', {}) }))],
    ['its types nest too deeply', header('{"type":"array","items":'.repeat(5000) + '"int"' + '}'.repeat(5000))],
    ['a union has no branch 2', holding(['null', 'int'], [4, ...Array(20).fill(0)])],
    ['an enum has no symbol 1', holding({ type: 'enum', name: 'e', symbols: ['g'] }, [2])],
    ['a boolean is neither', holding('boolean', [2])],
    ['an int has more than 32 bits', holding('int', join(long(2 ** 31), Array(20).fill(0)))],
    ['a number has more than 64 bits', holding('long', Array(20).fill(0xff))],
    ['a string is not UTF-8', holding('string', [2, 0xe9])],
    ['a length is negative', holding('bytes', long(-1))],
    ['a decimal has more than', holding({ type: 'bytes', logicalType: 'decimal', precision: 9 }, long(10_000))],
    ['runs past the end of its block', holding('bytes', long(2 ** 50))],
    ['bytes after its last record', holding('int', [2, 2])],
    ["0 bytes can't hold 1125899906842624 records", join(header('"null"'), block(2 ** 50, Buffer.alloc(0)))],
    ['a block is larger than the limit of 64 MB', join(header('"int"'), long(1), long(2 ** 40))],
    ['more than 1000000 values', holding(array('null'), long(2 ** 50))],
    ['more than 1000000 values', holding(doubling, [])],
    ['more than 8 values for each of its bytes', holding(array('null'), join(long(900_000), [0]))],
    ['nests more than 200 levels', holding(NODE, Array(100_000).fill(2))],
    [
      'expands to more than the limit',
      compressed('deflate', deflateRawSync(Buffer.alloc(65 * MEGABYTE), { level: 1 })),
    ],
    ['expands to more than the limit', compressed('snappy', join([0xff, 0xff, 0xff, 0xff, 7, 0, 0, 0, 0, 0, 0]))],
    ['expands to more than the limit', compressed('zstandard', zstdRuns)],
    ['the block has zstandard data that are damaged', compressed('zstandard', zstdRuns.subarray(0, 20))],
  ])('%s (%#)', async (message, file) => {
    for (const dropsPackets of [false, true])
      expect(await errorOf('a.avro', Buffer.from(file), { wanted: NOTHING, dropsPackets })).toContain(message);
  });

  test('what a block expands by is counted, and its items come in batches of a bounded size', async () => {
    const file = join(header('"int"', 'deflate'), block(100_000, deflateRawSync(Buffer.alloc(100_000))));
    const chunks = Readable.from([file]);
    const lengths: number[] = [];
    let bytes = 0;
    for await (const { batch } of readInput({ source: '-', chunks, onBytes: (count) => (bytes += count) }))
      lengths.push(batch.length);
    expect(bytes).toBeGreaterThan(100_000);
    expect(lengths.reduce((a, b) => a + b)).toBe(100_000);
    expect(Math.max(...lengths)).toBeLessThan(20_000);
  });
});

test('fields that share a name are numbered', async () => {
  expect(await items('a.avro', containerWithRepeatedName())).toEqual([
    { candidate: { 'star#1': 1, 'star#2': 'b', mag: 17.5 }, id: 7 },
  ]);
});
