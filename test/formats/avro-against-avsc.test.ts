import fc from 'fast-check';
import { shortestDecimalOf } from '../engine/reference/values.js';
import { decodeDocument, NOTHING, wantedBy } from '#formats';
import { array, container, record } from './support/avro-files.js';
import { read, treesOf, write } from './support/read.js';

/** A type, and its values: each as avsc takes it, and as NDJSON must show it. */
interface Kind {
  readonly schema: unknown;
  /** The name that avsc gives the type as a union's branch. */
  readonly branch: string;
  readonly values: fc.Arbitrary<[value: unknown, json: string]>;
}

const NAMES = ['a', 'b', 'c', 'ra'];
let serial = 0;

function plain<Value>(schema: string, values: fc.Arbitrary<Value>, json: (value: Value) => string = String): Kind {
  return { schema, branch: schema, values: values.map((value) => [value, json(value)]) };
}

const floatJson = (value: number) =>
  Number.isNaN(value) ? 'null' : Number.isFinite(value) ? String(value) : value > 0 ? '"INF"' : '"-INF"';
const textJson = (text: string) => (text === '' ? 'null' : JSON.stringify(text));
const bytesOf = (limits: object) => fc.uint8Array(limits).map((bytes) => Buffer.from(bytes));
const bytesJson = (bytes: Buffer) => textJson(bytes.toString('base64'));

const scalars: fc.Arbitrary<Kind> = fc.oneof(
  fc.constantFrom(
    plain('boolean', fc.boolean()),
    plain('int', fc.integer()),
    plain('long', fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.maxSafeInteger().map(BigInt))),
    plain('float', fc.float(), (value) => floatJson(shortestDecimalOf(value))),
    plain('double', fc.double(), floatJson),
    plain('string', fc.string({ unit: 'binary' }), textJson),
    plain('bytes', bytesOf({}), bytesJson),
  ),
  fc.boolean().map((isEnum) => {
    const name = `t${serial++}`;
    return isEnum
      ? { ...plain(name, fc.constantFrom('g', 'r'), textJson), schema: { type: 'enum', name, symbols: ['g', 'r'] } }
      : {
          ...plain(name, bytesOf({ minLength: 3, maxLength: 3 }), bytesJson),
          schema: { type: 'fixed', name, size: 3 },
        };
  }),
);

function asObject(entries: [string, [unknown, string]][]): [unknown, string] {
  const members = entries.map(([name, [, json]]) => `"${name}":${json}`);
  return [
    Object.fromEntries(entries.map(([name, [value]]) => [name, value])),
    members.length === 0 ? 'null' : `{${members.join()}}`,
  ];
}

function recordOf(kinds: Kind[]): Kind {
  const name = `t${serial++}`;
  return {
    schema: record(name, Object.fromEntries(kinds.map(({ schema }, i) => [NAMES[i], schema]))),
    branch: name,
    values: fc.tuple(...kinds.map(({ values }) => values)).map((all) => asObject(all.map((one, i) => [NAMES[i], one]))),
  };
}

function unionOf([kinds, nullAt]: [Kind[], number]): Kind {
  const branches = kinds.map(({ branch, values }) => values.map(([v, json]) => [{ [branch]: v }, json]));
  const absent = fc.constant([null, kinds[0].branch === 'array' ? '[]' : 'null']);
  return {
    schema: kinds.map(({ schema }) => schema).toSpliced(nullAt, 0, 'null'),
    branch: '',
    values: fc.oneof(absent, ...branches) as Kind['values'],
  };
}

function kindsTo(depth: number): fc.Arbitrary<Kind> {
  if (depth === 0) return scalars;
  const below = kindsTo(depth - 1);
  const branches = fc.uniqueArray(
    below.filter(({ branch }) => branch !== ''),
    { minLength: 1, maxLength: 3, selector: ({ branch }) => branch },
  );
  return fc.oneof(
    scalars,
    fc.array(below, { maxLength: NAMES.length }).map(recordOf),
    fc.tuple(branches, fc.nat(3)).map(unionOf),
    below.map(({ schema, values }): Kind => ({
      schema: array(schema),
      branch: 'array',
      values: fc
        .array(values, { maxLength: 3 })
        .map((all) => [all.map(([v]) => v), `[${all.map(([, json]) => json)}]`]),
    })),
    below.map(({ schema, values }): Kind => ({
      schema: { type: 'map', values: schema },
      branch: 'map',
      values: fc.dictionary(fc.constantFrom(...NAMES), values).map((map) => asObject(Object.entries(map))),
    })),
  );
}

const files = fc
  .array(kindsTo(3), { minLength: 1, maxLength: NAMES.length })
  .map(recordOf)
  .chain(({ schema, values }) => fc.tuple(fc.constant(schema), fc.array(values, { minLength: 1, maxLength: 3 })));

test('what avsc writes is read as it was meant, in any chunks, and again from its documents', async () => {
  await fc.assert(
    fc.asyncProperty(files, fc.integer({ min: 5, max: 200 }), async ([schema, rows], size) => {
      const values = rows.map(([value]) => value);
      const { parts, batches, error } = await read('-', container(schema, values, 'always'), { sizes: [size] });
      const expected = rows.map(([, json]) => `${json}\n`).join('');
      expect(error).toBeUndefined();
      expect(write('ndjson', batches)).toBe(expected);
      const stored = parts.flatMap((part) => [...part.documents()]).map((one) => decodeDocument(one, 'stored'));
      expect(write('ndjson', stored)).toBe(expected);
    }),
    { seed: 1, numRuns: 200, endOnFailure: true },
  );
});

test('records that were not decoded are written as their items are', async () => {
  await fc.assert(
    fc.asyncProperty(files, fc.boolean(), async ([schema, rows], isLive) => {
      const file = container(
        schema,
        rows.map(([value]) => value),
        'always',
      );
      const whole = (await read('-', file)).batches;
      const bare = (await read('-', file, { wanted: NOTHING })).batches;
      expect(write('ndjson', bare)).toBe(rows.map(([, json]) => `${json}\n`).join(''));
      for (const format of ['csv', 'xml'] as const)
        expect(write(format, bare, undefined, isLive)).toBe(write(format, whole, undefined, isLive));
    }),
    { seed: 3, numRuns: 200, endOnFailure: true },
  );
});

test('a record is read alike before and after its fields get code of their own, also with a damaged byte', async () => {
  const damage = fc.tuple(fc.integer({ min: 17, max: 40 }), fc.nat(255));
  await fc.assert(
    fc.asyncProperty(files, damage, async ([schema, rows], [distance, byte]) => {
      const values = rows.map(([value]) => value);
      const sound = container(schema, values, 'always');
      const damaged = Buffer.from(sound).fill(byte, sound.length - distance, sound.length - distance + 1);
      const outcomeOf = async (file: Buffer) => {
        const { batches, error } = await read('-', file);
        return { trees: treesOf(batches), error };
      };
      const before = [await outcomeOf(sound), await outcomeOf(damaged)];
      await read('-', container(schema, Array(200).fill(values).flat(), 'always'), { wanted: NOTHING });
      expect([await outcomeOf(sound), await outcomeOf(damaged)]).toEqual(before);
    }),
    { seed: 4, numRuns: 60, endOnFailure: true },
  );
});

test('dropping the packets changes neither the wanted fields nor the fault that a damaged byte makes', async () => {
  const paths = fc.array(fc.array(fc.constantFrom(...NAMES, 'item'), { minLength: 1, maxLength: 3 }), { maxLength: 4 });
  const damage = fc.option(fc.tuple(fc.integer({ min: 17, max: 40 }), fc.nat(255)), { freq: 2 });
  await fc.assert(
    fc.asyncProperty(files, paths, damage, async ([schema, rows], columns, flipped) => {
      const values = rows.map(([value]) => value);
      const file = container(schema, values, 'always');
      if (flipped) file[file.length - flipped[0]] = flipped[1];
      const wanted = wantedBy([{ columns, steps: [] }]);
      const outcomeOf = async (dropsPackets: boolean) => {
        const { batches, error } = await read('-', file, { wanted, dropsPackets });
        return { trees: treesOf(batches), error };
      };
      expect(await outcomeOf(true)).toEqual(await outcomeOf(false));
    }),
    { seed: 2, numRuns: 200, endOnFailure: true },
  );
});
