import { QueryRunner } from '#operators';
import { templateOf } from '../../libs/operators/src/templates/query-template.js';
import { range } from '../support/feed.js';
import { asXml, ndjson, plan, read, runBatches } from './run-query.js';

const where = (condition: string, result = '$i/n') => plan(`for $i in stream("s") where ${condition} return ${result}`);
const numbersIn = (results: string[]) => results.map((result) => Number(/\d+/.exec(result)![0]));

describe('a query template', () => {
  test('is one for queries that differ only in the constants of their filters', () => {
    const { template } = templateOf(where('$i/x > 1 and $i/name = "a"'))!;
    expect(templateOf(where('$i/x  >  -2.5 and $i/name = "long name"'))!.template).toBe(template);
    for (const other of [
      where('$i/x >= 1 and $i/name = "a"'),
      where('$i/y > 1 and $i/name = "a"'),
      where('$i/x > "1" and $i/name = "a"'),
      where('$i/x > 1 and $i/name = "a"', '$i/x'),
    ])
      expect(templateOf(other)!.template).not.toBe(template);
  });

  test('is not made for a query with state', () => {
    expect(templateOf(plan('for $w in stream("s")[x > 1] |count 2| return count($w/*)'))).toBeUndefined();
  });

  test('gives each query the results of its own constants, when they take turns on few rows and on many', async () => {
    const items = range(0, 200).map((n) => ({ n, x: (n * 37) % 101, name: `k${n % 7}` }));
    const [batch] = await read(ndjson(items));
    const cases = range(0, 30).map((k) => {
      const query = where(`$i/x * ${1 + (k % 3)} > ${5 * k} and $i/name = ("k${k % 7}", "k${k % 4}")`);
      const passes = ({ x, name }) => x * (1 + (k % 3)) > 5 * k && [`k${k % 7}`, `k${k % 4}`].includes(name);
      return { query, runner: new QueryRunner(query), passes, results: [] };
    });
    for (const [from, to] of [
      [0, 1],
      [1, 40],
      [40, 190],
      [190, 200],
    ])
      for (const { runner, results } of cases) results.push(runner.push(batch, Int32Array.from(range(from, to))));
    for (const { query, passes, results } of cases)
      expect(numbersIn(asXml(query, results))).toEqual(items.filter(passes).map(({ n }) => n));
  });

  test('keeps long whole numbers exact', async () => {
    const batches = await read('{"n":1,"id":170587115523932321}\n{"n":2,"id":170587115523932322}\n');
    const found = (id: string) => numbersIn(runBatches(where(`$i/id = ${id}`), batches).results);
    expect([found('170587115523932321'), found('170587115523932322')]).toEqual([[1], [2]]);
  });

  test('reports a bad value to each query, and loses no other row', async () => {
    const batches = await read(
      ndjson([
        { n: 1, x: 9 },
        { n: 2, x: 'bright' },
        { n: 3, x: 20 },
      ]),
    );
    for (const [factor, expected] of [
      [2, [3]],
      [7, [1, 3]],
    ]) {
      const { results, problems } = runBatches(where(`$i/x * ${factor} > 30`), batches);
      expect(numbersIn(results)).toEqual(expected);
      expect(problems).toEqual([expect.objectContaining({ count: 1, message: expect.not.stringContaining('?') })]);
    }
  });
});
