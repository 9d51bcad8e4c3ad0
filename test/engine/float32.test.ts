import fc from 'fast-check';
import { ByteWriter, formatFloat32, writeFloat32 } from '#batch';
import { createWriter } from '#formats';
import { QueryRunner } from '#operators';
import { layoutOf } from '#plan';
import { container, record } from '../formats/support/avro-files.js';
import { printAvro, withNumbersOnly } from './reference/avro-items.js';
import { evaluateItems } from './reference/evaluate.js';
import { randomItems } from './reference/random-items.js';
import { randomItemQuery } from './reference/random-queries.js';
import { printQuery } from './reference/syntax.js';
import { aligned } from './reference/values.js';
import { brief, plan, read, runBatches } from './run-query.js';

const alerts = () =>
  read(container(record('alert', { mag: 'float', exact: 'double' }), [{ mag: 18.1, exact: 18.1 }]) as never, 'avro');

test.each([
  ['mag <= 18.1', true],
  ['mag = 18.1', true],
  ['mag > 18.1', false],
  ['18.1 = (1, mag)', true],
  ['-mag >= -18.1', true],
  ['max((mag, 3)) = 18.1', true],
  ['exact = 18.1000003', false],
  // As in numpy, a column of doubles keeps its precision.
  ['mag = exact', false],
])('for a 32-bit 18.1, %s is %s', async (test, holds) => {
  const query = `for $a in stream("s") return exists($a[${test}])`;
  expect(brief(runBatches(plan(query), await alerts()))).toBe(String(holds));
});

test.each(['csv', 'ndjson', 'xml', 'votable'] as const)('%s has the shortest decimal', async (format) => {
  for (const text of ['stream("s")', 'SELECT mag AS m, abs(mag) AS a FROM s', 'SELECT max(mag) AS m FROM s']) {
    const query = plan(text);
    const runner = new QueryRunner(query);
    const writer = createWriter(format, layoutOf(query), { isLive: true });
    const [batch] = await alerts();
    const written = [await runner.push(batch), await runner.end()].map((results) => writer.write(results)).join('');
    expect(new Set(written.match(/18\.\d+/g))).toEqual(new Set(['18.1']));
  }
});

test("the shortest decimals are numpy's, and read back as the same bits", () => {
  const byNumpy = ['0.1', '16777216', '3.4028235e+38', '1e-45', '1.1754944e-38', '0.33333334', '8.589974e+9'];
  expect(byNumpy.map((text) => Number(formatFloat32(Math.fround(Number(text)))))).toEqual(byNumpy.map(Number));
  const readsBack = fc.property(fc.float({ noNaN: true, noDefaultInfinity: true }), (number) => {
    expect(Math.fround(Number(formatFloat32(number))) + 0).toBe(number + 0);
  });
  fc.assert(readsBack, { seed: 1, numRuns: 2000 });
});

test('a float that is written as bytes has the same digits', () => {
  const nearPowers = fc
    .tuple(fc.integer({ min: -7, max: 8 }), fc.integer({ min: -3, max: 3 }))
    .map(([power, steps]) => Math.fround(10 ** power * (1 + steps * 2 ** -24)));
  const short = fc
    .tuple(fc.integer({ min: -9999, max: 9999 }), fc.nat(8))
    .map(([n, places]) => Math.fround(n / 10 ** places));
  const usual = fc
    .integer({ min: 0x3700_0000, max: 0x4a00_0000 })
    .map((bits) => new Float32Array(Int32Array.of(bits).buffer)[0]);
  const same = fc.property(fc.oneof(fc.float({ noNaN: true }), nearPowers, short, usual), (number) => {
    const out = new ByteWriter(1);
    writeFloat32(number, out);
    return out.view().toString() === formatFloat32(number);
  });
  fc.assert(same, { seed: 2, numRuns: 20_000 });
});

test('random queries on 32-bit floats agree with the naive evaluator', async () => {
  const property = fc.asyncProperty(randomItemQuery, randomItems, async (query, given) => {
    const items = given.map(withNumbersOnly);
    const text = printQuery(query);
    const expected = evaluateItems(query, items, 'avro');
    const { results } = runBatches(plan(text), await read(printAvro(items) as never, 'avro'));
    const found = results.map((result, index) => aligned(result, expected[index]));
    expect({ text, results: found }).toEqual({ text, results: expected });
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});
