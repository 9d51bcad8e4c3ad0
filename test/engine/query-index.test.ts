import type { Batch } from '#batch';
import { Datasets, QueryIndex, QueryRunner } from '#operators';
import type { Query } from '#plan';
import { Moc, rangeOf } from '#sky';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { range } from '../support/feed.js';
import { aligned } from './reference/values.js';
import { asXml, ndjson, plan, read } from './run-query.js';

const patches = new Moc(range(0, 200).map((n) => rangeOf(5, BigInt(61 * n))!));
const datasets = new Datasets([[{ kind: 'region', label: 'patches' }, patches]]);
const LONG = 170587115523932320n;

function generators(seed: number) {
  const random = seededRandom(1000 + seed);
  const whole = (below: number) => Math.floor(random() * below);
  const pick = <Choice>(...choices: Choice[]) => choices[whole(choices.length)];
  const ra = () => pick(whole(3600) / 10, whole(20) / 10, 358 + whole(21) / 10);
  const dec = () => pick(whole(181) - 90, whole(20) / 10 - 1, 88 + whole(21) / 10);
  const name = () => `"${pick('a', 'b', 'A', '7')}${pick('', `${whole(9)}`)}"`;
  const operator = () => pick('=', '=', '<', '<=', '>', '>=', '!=');
  const untidy = (tidy: unknown, ...others: unknown[]) =>
    random() < 0.9 ? tidy : pick(undefined, null, 'NaN', ...others);
  const item = (t: number, isFaulty: boolean) => {
    const faults = isFaulty ? ['bright', true, 400] : [];
    const fields = {
      t,
      ra: untidy(ra(), ...faults),
      dec: untidy(dec(), ...faults),
      name: untidy(JSON.parse(name()), ['a1', 'b2'], ...faults),
    };
    const more = {
      x: untidy(whole(30), `${whole(30)}`, [whole(30), whole(30)], [], ...faults),
      y: untidy(whole(30) / 4),
      flag: untidy(random() < 0.2),
    };
    return ndjson([{ ...fields, ...more, id: 0 }]).replace('"id":0', `"id":${LONG + BigInt(whole(20))}`);
  };
  const plainTest = () =>
    pick(
      () => `x ${operator()} ${whole(30)}`,
      () => `${whole(30) / 4} ${operator()} y`,
      () => `x >= ${whole(30)} and x <= ${whole(30)}`,
      () => `x = (${whole(30)}, ${whole(30)})`,
      () => `id ${operator()} ${LONG + BigInt(whole(20))}`,
      () => `name = (${name()}, ${name()})`,
      () => `sky:in-cone(ra, dec, ${ra() - pick(0, 360)}, ${dec()}, ${pick(0, 0.3, 2, 30, 100)})`,
      () => `sky:distance(${ra()}, ${dec()}, ra, dec) < ${pick(0.5, 10)}`,
      () => `sky:in-box(ra, dec, ${ra()}, ${ra()}, ${-whole(5)}, ${whole(90)})`,
      () => 'sky:in-region(ra, dec, "patches")',
    )();
  const linearTest = () => {
    const constant = pick(0.25, 1, 2, 4, 7.5, 20, 100, -1, -3);
    const sides = pick(
      ['x', `${constant} * y`],
      ['y', `x * ${constant}`],
      ['dec', `${constant} * (y - 3)`],
      ['x', `y + ${constant}`],
      ['y', `x - ${constant}`],
      ['x', `${constant} - y`],
    );
    return (random() < 0.5 ? sides : sides.toReversed()).join(` ${operator()} `);
  };
  const test = (depth = 2): string =>
    pick(
      plainTest,
      plainTest,
      linearTest,
      () => `y * 4 - t mod 7 ${operator()} ${whole(30)}`,
      () => pick('flag', 'not(flag)', 'starts-with(name[1], "a")', 'y != 0 and 8 idiv (4 * y) > 1'),
      () => (depth === 0 ? plainTest() : `(${test(depth - 1)} ${pick('and', 'and', 'or')} ${test(depth - 1)})`),
      () => (depth === 0 ? plainTest() : `(${test(depth - 1)} and ${plainTest()})`),
    )();
  const window = () =>
    `|${pick('count', 't diff')} ${pick(3, 50, 200)} step ${pick(3, 40, 300)}${pick('', '', ' by flag')}|`;
  const query = (condition: string) => {
    const items = `stream("s")${pick('', '/rows/row')}[${condition}]`;
    if (random() < 0.7) return `for $a in ${items} return <a>{$a/t}{$a/${pick('x', 'id')}}</a>`;
    const aggregates = [
      'count($w)',
      `${pick('sum', 'avg', 'max', 'stddev')}($w/${pick('x', 'y')})`,
      pick('1', '$w/*[1]/t'),
    ];
    return `for $w in ${items} ${window()} return <w>{window:start($w)}${aggregates.map((own) => `<v>{${own}}</v>`).join('')}</w>`;
  };
  /** The input's texts. Their items are in time order, except for a few. */
  const texts = (isFaulty: boolean) =>
    range(0, 8).map((n) =>
      range(0, pick(1, 20, 300))
        .map((i) => item(300 * n + i - (random() < 0.002 ? 90 : 0), isFaulty))
        .join(''),
    );
  return { random, pick, plainTest, linearTest, test, query, texts };
}

class RunningQuery {
  readonly runner;
  readonly results: Batch[] = [];

  constructor(readonly query: Query) {
    this.runner = new QueryRunner(query, undefined, undefined, () => datasets);
  }

  push(batch: Batch, rows?: Int32Array) {
    this.results.push(this.runner.push(batch, rows) as Batch);
  }

  end() {
    return {
      results: asXml(this.query, [...this.results, this.runner.end() as Batch]),
      problems: this.runner.problems.list(),
    };
  }
}

/**
 * Expects each query to give behind an index what it gives alone, where it has batches of its own and so shares
 * nothing. Some queries are added late, and some leave early. Returns the share of the rows that the index gave out.
 */
async function expectAsAlone(texts: string[], queries: string[], random: () => number, comparesProblems: boolean) {
  const batches = (await Promise.all(texts.map((text) => read(text)))).flat();
  const index = new QueryIndex<RunningQuery>(datasets);
  const members = queries.map((text) => {
    const from = random() < 0.7 ? 0 : Math.floor(5 * random());
    const to = random() < 0.7 ? batches.length : 5;
    return { text, from, to, shared: new RunningQuery(plan(text, 20)), alone: new RunningQuery(plan(text, 20)) };
  });
  let given = 0;
  let offered = 0;
  batches.forEach((batch, n) => {
    for (const { from, to, shared, alone } of members) {
      if (n === from) index.add(shared, shared.query);
      if (n === to) index.delete(shared);
      if (n >= from && n < to) alone.push(batch.locatedBy(batch.locate));
    }
    offered += index.size * batch.length;
    for (const [running, rows] of index.route(batch)) {
      given += rows.length;
      running.push(batch, rows);
    }
  });
  for (const { text, shared, alone } of members) {
    const found = shared.end();
    const expected = alone.end();
    const results = found.results.map((result, i) => aligned(result, expected.results[i]));
    expect({ text, results }).toEqual({ text, results: expected.results });
    if (comparesProblems) expect({ text, problems: found.problems }).toEqual({ text, problems: expected.problems });
  }
  return given / offered;
}

describe.each(range(0, Number(process.env.SEEDS ?? 2)))('with the seed %i, queries behind an index', (seed) => {
  test('give what each gives alone', async () => {
    const { random, test, query, texts } = generators(seed);
    const share = await expectAsAlone(
      texts(seed % 2 === 0),
      range(0, 120).map(() => query(test())),
      random,
      false,
    );
    expect(share).toBeLessThan(0.8);
  });

  test('report the bad values of the columns that they test', async () => {
    const { random, plainTest, query, texts } = generators(seed);
    await expectAsAlone(
      texts(true),
      range(0, 60).map(() => query(`${plainTest()} and ${plainTest()}`)),
      random,
      true,
    );
  });

  test('that differ in a factor or an offset give what each gives alone, and report the same', async () => {
    const { random, linearTest, query, texts } = generators(seed);
    const queries = range(0, 150).map(() => query(linearTest()));
    expect(await expectAsAlone(texts(seed % 2 === 0), queries, random, true)).toBeLessThan(0.98);
  });

  test('share equal filters and the slices of their windows', async () => {
    const { random, pick, query, texts } = generators(seed);
    await expectAsAlone(
      texts(seed % 2 === 0),
      range(0, 100).map(() => query(pick('t >= 0', 'x > 3'))),
      random,
      true,
    );
  });
});

test.each([
  ['cones', (n: number) => `sky:in-cone(ra, dec, ${n / 5}, 10, 0.05)`],
  ['intervals', (n: number) => `ra > ${n / 5 - 0.05} and dec > 0 and ra < ${n / 5 + 0.05}`],
  ['names', (n: number) => `name = "source ${n}"`],
  ['bounds on one expression', (n: number) => `ra * 5 + dec > ${n + 9.5} and ra * 5 + dec < ${n + 10.5}`],
])('of a thousand %s, an item goes to the one that it matches', async (_, condition) => {
  const index = new QueryIndex<number>(datasets);
  for (const n of range(0, 1000)) index.add(n, plan(`stream("s")[${condition(n)}]`));
  const [first, second] = await Promise.all(
    [range(0, 500), [900, 7]].map(
      async (ns) => (await read(ndjson(ns.map((n) => ({ ra: n / 5, dec: 10, name: `source ${n}` })))))[0],
    ),
  );
  index.route(first);
  expect(Object.fromEntries([...index.route(second)].map(([n, rows]) => [n, [...rows]]))).toEqual({ 900: [0], 7: [1] });
});

test('of a thousand watch lists of 64-bit ids, an alert goes to the one that names it', async () => {
  const idOf = (n: number) => LONG + 4096n * BigInt(n);
  const index = new QueryIndex<number>(datasets);
  for (const n of range(0, 1000)) index.add(n, plan(`stream("s")[id = (${idOf(n)}, ${idOf(n + 1000)})]`));
  const batchOf = async (ns: number[]) => (await read(ns.map((n) => `{"id":${idOf(n)}}\n`).join('')))[0];
  index.route(await batchOf(range(0, 500)));
  const routes = index.route(await batchOf([1900, 7, 5000]));
  expect(Object.fromEntries([...routes].map(([n, rows]) => [n, [...rows]]))).toEqual({ 900: [0], 7: [1] });
});

test.each([
  [(n: number) => `flux > ${n + 1} * error`, { flux: 5, error: 2 }, [0, 1]],
  [(n: number) => `flux < error * ${n + 1}`, { flux: -5, error: -2 }, [0, 1]],
  [(n: number) => `error + ${n + 1} <= flux`, { flux: 5, error: 2 }, [0, 1, 2]],
  [(n: number) => `flux < error - ${n + 1}`, { flux: 0.5, error: 2 }, [0]],
])(
  'of a thousand comparisons of two fields, an item goes to those whose constant fits (%#)',
  async (test, item, fitting) => {
    const index = new QueryIndex<number>(datasets);
    for (const n of range(0, 1000)) index.add(n, plan(`stream("s")[${test(n)}]`));
    const batchOf = async (count: number) => (await read(ndjson(range(0, count).map(() => item))))[0];
    index.route(await batchOf(500));
    expect([...index.route(await batchOf(1)).keys()].sort()).toEqual(fitting);
  },
);
