import { Type, type Schema } from 'avsc';
import { wantedBy } from '#formats';
import { array, avroFixture, block, container, encoded, header, record } from '../formats/support/avro-files.js';
import { read, treesOf, type Tree } from '../formats/support/read.js';
import { fuzz } from './support/fuzz.js';
import type { Mutator } from './support/mutator.js';
import { expectSame, readChecked } from './support/readings.js';

const SCHEMA = record('alert', {
  id: 'int',
  candidate: record('point', { jd: 'double', mag: ['null', 'float'], n: ['int', 'null'], band: 'string' }),
  history: ['null', array('point')],
  cutout: 'bytes',
  isReal: 'boolean',
  kind: { type: 'enum', name: 'kind', symbols: ['star', 'nova'] },
  hash: { type: 'fixed', name: 'hash', size: 3 },
  fluxes: array('float'),
  scores: { type: 'map', values: ['null', 'double', 'string'] },
  gaps: array('null'),
  last: 'int',
});
const PATHS = ['id', 'candidate/n', 'candidate/band', 'history/mag', 'history', 'kind', 'fluxes', 'scores/a', 'last'];
const point = (n: number) => ({
  jd: n / 4,
  mag: n % 3 ? n / 2 : null,
  n: n % 2 ? -(5 ** n) : null,
  band: 'gré'[n % 3],
});
const ALERTS = [0, 1, 2, 3].map((n) => ({
  id: 1000 ** n,
  candidate: point(n),
  history: n === 0 ? null : Array.from({ length: n - 1 }, (_, i) => point(i + 4)),
  cutout: Buffer.alloc(n, 7),
  isReal: n > 1,
  kind: n % 2 ? 'star' : 'nova',
  hash: Buffer.from('abc'),
  fluxes: [1.5, n].slice(n % 3),
  scores: { a: n % 2 ? 'high' : 0.5, b: null },
  gaps: [null].slice(n % 2),
  last: -n,
}));
const RECORDS = { samples: ALERTS.map((alert) => encoded(SCHEMA, alert)) };
const AVSC = Type.forSchema(SCHEMA as Schema);

function textsOf({ text, children = [] }: Tree): string[] {
  return text ? [text] : children.flatMap(textsOf);
}

/** The values that aren't missing, in their order. */
function textsIn(value: unknown): string[] {
  if (Buffer.isBuffer(value)) return textsIn(value.toString('base64'));
  if (typeof value === 'object') return Object.values(value ?? {}).flatMap(textsIn);
  return value === '' || Number.isNaN(value) ? [] : [String(value).replace('Infinity', 'INF')];
}

/** avsc checks little, so only a record that it also writes in just these bytes is known to be sound. */
function soundValue(bytes: Buffer) {
  // avsc would count up to whatever a long number says.
  if (/[\x80-\xff]{3}/.test(bytes.toString('latin1'))) return undefined;
  try {
    const value = AVSC.fromBuffer(bytes);
    return AVSC.toBuffer(value).equals(bytes) ? value : undefined;
  } catch {
    return undefined;
  }
}

function pruned(tree: Tree, paths: string[][]): Tree {
  if (!tree.children || paths.some(({ length }) => length === 0)) return tree;
  const children = tree.children.flatMap((child) => {
    const below = paths.filter(([name]) => name === child.name.toLowerCase()).map((path) => path.slice(1));
    return below.length > 0 ? [pruned(child, below)] : [];
  });
  return { ...tree, children };
}

/** Skipping fields changes neither the others nor the faults. */
async function readInPart(bytes: Buffer, mutator: Mutator) {
  const whole = await readChecked('a.avro', bytes, mutator);
  const columns = [0, 1].map(() => mutator.pick(PATHS).split('/'));
  const wanted = wantedBy([{ columns, steps: [] }]);
  for (const dropsPackets of [false, true]) {
    const { batches, error } = await read('a.avro', bytes, { wanted, dropsPackets });
    expectSame(
      [error, treesOf(batches).map((item) => pruned(item, columns))],
      [whole.error, whole.items.map((item) => pruned(item, columns))],
    );
  }
  return whole;
}

fuzz(
  "an Avro record has avsc's values, whichever fields are skipped",
  250,
  (mutator) => mutator.mutate(RECORDS),
  async (bytes, mutator) => {
    const { error, items, verdict } = await readInPart(Buffer.concat([header(SCHEMA), block(1, bytes)]), mutator);
    const expected = error === undefined ? AVSC.fromBuffer(bytes) : soundValue(bytes);
    // Of a map's repeated key, avsc keeps only the last value.
    const keys = items[0]?.children?.find(({ name }) => name === 'scores')?.children?.map(({ name }) => name) ?? [];
    if (expected && new Set(keys).size === keys.length)
      expectSame(items.flatMap(textsOf).sort(), textsIn(expected).sort());
    return verdict;
  },
);

const SCHEMAS = {
  samples: [JSON.stringify(SCHEMA)],
  words: [
    ...'null long alert point array map fixed record __proto__ [] {} ["null"]'.split(' '),
    ...['decimal","precision":4,"scale":2', 'timestamp-nanos', 'date', 'time-millis', 'uuid', 'duration'].map(
      (type) => `,"logicalType":"${type}"`,
    ),
    ',"starglobe":{"name":"@a"}',
    ',"starglobe":{"name":"#text"}',
  ],
  isText: true,
};

fuzz(
  'an Avro schema is used or refused',
  150,
  (mutator) => mutator.mutate(SCHEMAS).toString(),
  async (schema, mutator) =>
    (await readInPart(Buffer.concat([header(schema), block(4, Buffer.concat(RECORDS.samples))]), mutator)).verdict,
);

const FILES = {
  samples: [container(SCHEMA, ALERTS), ...['null', 'deflate', 'snappy', 'zstandard', 'logical'].map(avroFixture)],
};

beforeAll(async () => {
  for (const file of FILES.samples.slice(0, 2))
    for (const part of (await read('a.avro', file)).parts)
      FILES.samples.push(...[...part.documents()].map(({ bytes }) => bytes));
});

fuzz(
  'Avro containers and bundles are read or refused',
  200,
  (mutator) => mutator.mutate(FILES),
  async (bytes, mutator) => (await readInPart(bytes, mutator)).verdict,
);
