import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { Templates } from '../../libs/formats/src/reading/template.js';
import { chunkSizes, damaged, SEED } from './support/arbitraries.js';
import { JSON_DAMAGE, jsonArray, jsonLines } from './support/json-documents.js';
import { read, treesOf, type Tree } from './support/read.js';

function toValue({ array, children = [] }: Tree): unknown {
  if (array) return children.map(toValue);
  const [{ type, text = '' } = {} as Tree] = children;
  if (type !== undefined) return type === 'quoted' ? text : JSON.parse(text);
  const object: Record<string, unknown> = {};
  for (const child of children) {
    const value = toValue(child);
    object[child.name] = child.listed ? [...((object[child.name] ?? []) as unknown[]), value] : value;
  }
  return object;
}

async function valuesOf(...input: Parameters<typeof read>): Promise<unknown[] | undefined> {
  const { batches, error } = await read(...input);
  return error === undefined ? treesOf(batches).map(toValue) : undefined;
}

test('the items of an array are those of JSON.parse, many of them by template', async () => {
  const slice = jest.spyOn(Templates.prototype, 'slice');
  await fc.assert(
    fc.asyncProperty(jsonArray, chunkSizes, async (text, sizes) => {
      expect(await valuesOf('a.json', text, { sizes })).toEqual(JSON.parse(text));
    }),
    { seed: SEED, numRuns: 200 },
  );
  expect(slice.mock.results.filter(({ value }) => value >= 0).length).toBeGreaterThan(200);
  slice.mockRestore();
});

test('so are those after thousands of one shape, whose template has become code', async () => {
  const usual = (n: number) => `{"a":${n},"a_longer_name":"x${n}","c":[${n % 3},true]}\n`;
  const unusual = [
    '{"b":1,"a_longer_name":"x","c":[0,true]}',
    '{"a":1,"a_longer_namf":"x","c":[0,true]}',
    '{"a":1,"a_longer_name":"x\\"\\u00e9","c":[0,true]}',
    '{"a":"1","a_longer_name":"x","c":[0,true,2]}',
    '{"a":1,"a_longer_name":"x","c":[0,true],"d":1}',
  ];
  const many = Array.from({ length: 3000 }, (_, n) => usual(n)).join('');
  const text = many + unusual.map((line, n) => `${line}\n${usual(n)}`).join('');
  const expected = text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
  for (const size of [Infinity, 997]) expect(await valuesOf('a.ndjson', text, { sizes: [size] })).toEqual(expected);
  expect((await read('a.ndjson', many + usual(1).replace(':1', ':01'))).error).toMatch(
    /line 3001, column 6: the JSON is malformed/,
  );
});

test('items that all differ in shape come whole, in batches that stay small', async () => {
  const rows = Array.from({ length: 30_000 }, (_, n) => ({ [`field${n}`]: n }));
  const text = rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  const { batches } = await read('a.ndjson', text, { sizes: [200_000], pageBytes: 1 });
  expect(treesOf(batches).map(toValue)).toEqual(rows);
  expect(Math.max(...batches.slice(1).map(({ length }) => length))).toBeLessThan(4000);
});

test('the items of NDJSON are its parsed lines', async () => {
  await fc.assert(
    fc.asyncProperty(jsonLines, chunkSizes, async (text, sizes) => {
      const lines = text.split('\n').slice(0, -1);
      expect(await valuesOf('a.ndjson', text, { sizes })).toEqual(lines.map((line) => JSON.parse(line)));
    }),
    { seed: SEED },
  );
});

function countByParse(bytes: Buffer): number | undefined {
  try {
    return isUtf8(bytes) ? JSON.parse(bytes.toString()).length : undefined;
  } catch {
    return undefined;
  }
}

test('a damaged array is refused exactly when JSON.parse refuses it', async () => {
  const outcomes = new Set<boolean>();
  // The brackets stay, since the reader also takes several documents in a row.
  const inside = jsonArray.map((text) => text.slice(1, -1));
  await fc.assert(
    fc.asyncProperty(damaged(inside, JSON_DAMAGE), chunkSizes, async (middle, sizes) => {
      const bytes = Buffer.concat([Buffer.from('['), middle, Buffer.from(']')]);
      const values = await valuesOf('a.json', bytes, { sizes });
      expect(values?.length).toBe(countByParse(bytes));
      outcomes.add(values === undefined);
    }),
    { seed: SEED, numRuns: 400 },
  );
  expect(outcomes.size).toBe(2);
});
