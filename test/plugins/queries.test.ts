import fc from 'fast-check';
import { pack, unpack } from 'msgpackr';
import type { Batch } from '#batch';
import { describeProblem, QueryRunner } from '#operators';
import { printPlan, withTiming, type Manifest, type Query } from '#plan';
import { compileQuery } from '#query';
import { codeOf, DEFAULT_SANDBOX, inspectPlugin, Sandbox, unpackFiles } from '#sandbox';
import { DATES } from '../engine/reference/random-items.js';
import { randomItemQuery, randomWindowQuery } from '../engine/reference/random-queries.js';
import { batchesOf, randomInput } from '../engine/reference/random-runs.js';
import { printQuery } from '../engine/reference/syntax.js';
import { asXml, brief, ndjson, read, refusal } from '../engine/run-query.js';
import { seededRandom } from '../support/feed.js';
import { packageOf } from '../support/plugins.js';
import { PROBE } from './support/probe.js';

const FOR = 'for $p in stream("s")';
const NUMBERS = ndjson([1, 2, 3, 4].map((n) => ({ n })));
let manifest: Manifest;
let logged: string[] = [];
const sandbox = new Sandbox(DEFAULT_SANDBOX, (_, kind, line) => kind === 'log' && logged.push(line));

beforeAll(async () => {
  const files = await unpackFiles(await packageOf('probe', '1.0.0', PROBE));
  manifest = await inspectPlugin(files, DEFAULT_SANDBOX);
  sandbox.load(codeOf(files));
});
beforeEach(() => (logged = []));
afterAll(() => sandbox.close());

function plan(text: string, lateness = 0): Query {
  return JSON.parse(
    JSON.stringify(
      withTiming(
        compileQuery(text, () => [manifest]),
        () => ({ lateness }),
      ),
    ),
  );
}

/** Each step is a stream's number with a batch, or without one its end. With `restarts`, a new runner takes each. */
async function runSteps(query: Query, steps: readonly [stream: number, batch?: Batch][], restarts = false) {
  const store = new Map<string, Buffer>();
  const results: Batch[] = [];
  let runner = new QueryRunner(query, new Map(), sandbox.host());
  for (const [stream, batch] of steps) {
    results.push(await (batch ? runner.push(batch, undefined, stream) : runner.end(stream)));
    if (!restarts) continue;
    for (const [key, value] of runner.takeChanges()) {
      if (value === undefined) store.delete(key);
      else store.set(key, Buffer.from(pack(value)));
    }
    runner = new QueryRunner(query, new Map([...store].map(([key, bytes]) => [key, unpack(bytes)])), sandbox.host());
  }
  return { results: asXml(query, results), problems: runner.problems.list() };
}

function stepsOf(batches: readonly Batch[], stream = 0): [number, Batch?][] {
  return [...batches.map((batch): [number, Batch] => [stream, batch]), [stream]];
}

function singly(batches: readonly Batch[]): Batch[] {
  return batches.flatMap((batch) => Array.from({ length: batch.length }, (_, row) => batch.slice(row, row + 1)));
}

async function run(text: string, input = NUMBERS) {
  const outcome = await runSteps(plan(text), stepsOf(await read(input)));
  return { text: brief(outcome), problems: outcome.problems.map(describeProblem) };
}

describe('functions', () => {
  test.each([
    [`${FOR} return ext:magnitude(-$p/n)`, '1 | 2 | 3 | 4'],
    [`${FOR} return ext:magnitude(ext:magnitude($p/n - 3) - 2)`, '0 | 1 | 2 | 1'],
    [`${FOR} return ext:divide($p/n + 4, by := 3)/quotient/text()`, '1 | 2 | 2 | 2'],
    [`${FOR} return sum(ext:divide($p/n, 3)/*)`, '1 | 2 | 1 | 2'],
    [`${FOR} where ext:divide($p/n)/rest return $p/n/text()`, '1 | 3'],
    [`${FOR} return count(ext:divide($p/n - 3))`, '0 | 0 | 1 | 1'],
    [`${FOR} return count(ext:magnitude($p/absent))`, '0 | 0 | 0 | 0'],
    [`${FOR} return sum(for $k in (1, 2, -2) return ext:magnitude($k * $p/n))`, '5 | 10 | 15 | 20'],
    [`${FOR} return count((1, -2, 3)[ext:magnitude(.) < $p/n])`, '0 | 1 | 2 | 3'],
    ['for $w in stream("s") |count 2 by ext:divide(n)/quotient| return sum($w/ext:magnitude(-n))', '5'],
    [
      `declare namespace my = "plugin:probe@1.0.0"; ${FOR}[n = 4] return my:divide(x := $p/n + 1)`,
      '<divide><quotient>2</quotient><rest>1</rest></divide>',
    ],
  ])('%s', async (query, text) => {
    expect(await run(query)).toEqual({ text, problems: [] });
  });

  test('64-bit ids, any text and lists come back as they went', async () => {
    const input =
      '{"id":9223372036854775806,"text":"a\\"<\\u00e9\\ud83d\\ude00\\n    at runtime","flag":"TRUE","all":[1.5,null,"2"]}\n';
    const { text } = await run(
      `${FOR} let $r := ext:echo($p/id, $p/text, $p/flag, $p/all) return (data($r/next), $r/text = $p/text, data($r/flag), $r/all)`,
      input,
    );
    expect(text).toBe('9223372036854775807 | true | true | <all>1.5</all> | <all/> | <all>2</all>');
  });

  test('no member of a list moves up into the place of a missing one', async () => {
    const input = ndjson([
      { a: 1, b: 2, all: [null, 1, 2] },
      { b: 2, all: [3, 4] },
    ]);
    expect(await run(`${FOR} return ext:total(($p/a, $p/b))`, input)).toEqual({ text: '5', problems: [] });
    expect(await run(`${FOR} return ext:total($p/all)`, input)).toEqual({
      text: '11',
      problems: ['all lacks a member, which only an optional list may, and counts as missing (1 item: input, line 1)'],
    });
  });

  test('a whole item is plain data', async () => {
    const input = '<r><p id="007"><a>1.5</a><a>x</a><big>9007199254740993</big><none/><__proto__>1</__proto__></p></r>';
    expect((await run(`${FOR} return ext:json($p)`, input)).text).toBe(
      '{"@id":"007","a":[1.5,"x"],"big":"9007199254740993","none":null,"__proto__":1}',
    );
  });

  test('a value of the wrong type is reported by each query that shares the call', async () => {
    const [batch] = await read(ndjson([{ n: 1.5 }, { n: 4 }]));
    for (const result of ['$p/n', '$p']) {
      const { results, problems } = await runSteps(
        plan(`${FOR} where ext:divide($p/n)/quotient > 0 return ${result}`),
        [[0, batch]],
      );
      expect([results.length, problems.map(describeProblem)]).toEqual([
        1,
        [
          'n is no whole number up to 2^53, as an "integer" input needs, and counts as missing (1 item: "1.5" at input, line 1)',
        ],
      ]);
    }
  });

  test.each([
    ['picky', /RangeError: two\n {4}at .*\(src\/index\.ts:14\)/],
    ['wrong', /TypeError: "y" is declared as number, but is "2"/],
  ])('ext:%s sets one item aside', async (name, trace) => {
    const { text, problems } = await run(`${FOR} return ($p/n/text(), ext:${name}($p/n))`);
    expect(text).toBe('1 | 1 | 3 | 3 | 4 | 4');
    expect(problems).toEqual([
      expect.stringContaining(`ext:${name}() threw, so the item was set aside (1 item: input, line 2, with `),
    ]);
    expect(problems[0]).toMatch(trace);
  });

  test.each([
    [`${FOR} where ext:logged($p/n) > 0 and $p/n > 2 return 1`, '3 4'],
    [`${FOR} where ext:impure($p/n) > 0 and $p/n > 2 return 1`, '1 2 3 4'],
    [`${FOR} where ext:magnitude($p/n) > 3 and ext:logged($p/n) > 0 return 1`, '4'],
    [`${FOR} let $v := ext:impure($p/n) where $v > 2 return ($v, $v)`, '1 2 3 4'],
    [`${FOR} return if (ext:magnitude($p/n) > 1) then 0 else ext:logged($p/n)`, '1'],
    [`${FOR} return ext:magnitude($p/n) > 1 or ext:logged($p/n) > 0`, '1'],
  ])('%s makes only the calls that it needs', async (query, calls) => {
    await run(query);
    expect(logged.toSorted().join(' ')).toBe(calls);
  });

  test.each([
    ['logged', '1 2 3 4'],
    ['impure', '1 2 2 3 3 4 4'],
  ])('of two queries on one batch that call ext:%s, the calls are %s', async (name, calls) => {
    const [batch] = await read(NUMBERS);
    await runSteps(plan(`${FOR} where $p/n > 1 return ext:${name}($p/n)`), [[0, batch]]);
    const { results } = await runSteps(plan(`${FOR} return <r>{ext:${name}($p/n)}</r>`), [[0, batch]]);
    expect([results.join(''), logged.toSorted().join(' ')]).toEqual(['<r>1</r><r>2</r><r>3</r><r>4</r>', calls]);
  });

  test('the plan shows the cheap test first', () => {
    expect(printPlan(plan(`${FOR} where ext:divide($p/n)/rest and $p/n > 2 return 1`).plan).slice(1, 3)).toEqual([
      'filter n > 2',
      'filter ext:divide(n, by := 2)/rest',
    ]);
  });
});

describe("an author's mistake is named", () => {
  test.each([
    [`${FOR} return ext:later(1)`, 'it uses async or promises'],
    ['ext:mistaken(stream("s"), "async")', 'it uses async or promises'],
    ['ext:mistaken(stream("s"), "then")', 'it uses async or promises'],
    ['ext:mistaken(stream("s"), "end")', 'open returns "end", but the handlers are next, timer, close'],
    ['ext:mistaken(stream("s"), "returns")', 'a handler returns outputs, which go nowhere'],
    ['ext:mistaken(stream("s"), "timerless")', 'it sets a timer, but open returns no timer function'],
  ])('%s stops', async (query, reason) => {
    await expect(run(query)).rejects.toThrow(`was stopped: ${reason}`);
  });

  test.each([
    [`${FOR} return ext:sloppy(0)`, '"x" is no member of a part; there are: inputs, parameters'],
    [`${FOR} return ext:sloppy(1)`, '"X" is no input; there are: x'],
    [`${FOR} return ext:sloppy(2)`, '"magerr" is no output; there are: magErr'],
    [`${FOR} return ext:total((1, 2), turns := true())`, 'TypeError'],
    [
      'for $w in stream("s") |n diff 2 by "k"| return ext:picky(min($w/n))[. > 9]',
      '1 item: the window from 2 to 4 of "k"',
    ],
  ])('%s sets items aside', async (query, reason) => {
    expect(await run(query)).toEqual({ text: '', problems: [expect.stringContaining(reason)] });
  });

  test('a throw in a timer costs no item', async () => {
    expect(await run('ext:mistaken(stream("s")[n < 4], "timer")/y/text()')).toEqual({
      text: '1 | 2 | 3',
      problems: [expect.stringContaining('threw in a timer or in close, so what that wrote was dropped')],
    });
  });
});

describe('aggregates', () => {
  const ROWS = ndjson([{ a: 1, b: 'x' }, { b: 'y' }, { a: 3, b: 'z' }, { a: 4, b: 'w' }]);

  test.each([
    ['for $w in stream("s") |count 3 step 1| return ext:pairs($w/a, $w/b)', '1x,3z | 3z,4w'],
    ['ext:greatest(stream("s")/a |count 2|)', '1 | 4'],
    ['ext:pairs(stream("s")/a, stream("s")/b)', '1x,3z,4w'],
    ['for $w in stream("s") |count 1| return count(ext:greatest($w/a))', '1 | 0 | 1 | 1'],
    [`${FOR}[a > 3] return ext:pairs((5, $p/a), ($p/b, "v"))`, '5w,4v'],
  ])('%s', async (query, text) => {
    expect(await run(query, ROWS)).toEqual({ text, problems: [] });
  });

  test('columns of different lengths are reported, not paired up', async () => {
    const { text, problems } = await run(`${FOR} return ext:pairs($p/a, $p/b)`, ndjson([{ a: [1, 2], b: 'x' }]));
    expect([text, problems]).toEqual(['', [expect.stringContaining("(a, b) don't have equally many values")]]);
  });
});

describe('operators', () => {
  test('give zero to many items for one, and take back what they wrote before a throw', async () => {
    const { text, problems } = await run(
      'ext:repeat(stream("s")[n < 4], n := 4 - n)',
      ndjson([{ n: 1 }, { n: 2, copy: 9 }, { m: 0 }, { n: 3 }]),
    );
    expect(text).toBe(
      '<item><n>2</n><copy>1</copy></item> | <item><n>2</n><copy>2</copy></item> | <item><n>3</n><copy>1</copy></item>',
    );
    expect(problems).toEqual([expect.stringContaining('set aside (1 item: input, line 1, with Error: three')]);
  });

  test('an item without a needed input is reported', async () => {
    expect((await run('ext:repeat(stream("s"))', ndjson([{ m: 1 }]))).problems).toEqual([
      'ext:repeat() got no "n", so the item was left out (1 item: input, line 1)',
    ]);
  });

  test('they stand between windows, each with its own state', async () => {
    const sums = 'for $w in stream("s") |n diff 2| return <w><n>{count($w)}</n></w>';
    const query = plan(`for $w in ext:repeat(${sums}) |count 3| return sum($w/copy)`);
    const input = singly(await read(ndjson([0, 1, 2, 4, 5, 6].map((n) => ({ n })))));
    expect(brief(await runSteps(query, stepsOf(input), true))).toBe('4 | 4');
  });

  test('state keeps what JSON lacks, and refuses what it would lose', async () => {
    const attempt = async (kinds: string[]) =>
      brief(
        await runSteps(
          plan('ext:keeps(stream("s"))/text/text()'),
          stepsOf(singly(await read(ndjson(kinds.map((kind) => ({ kind })))))),
          true,
        ),
      );
    const odd = 'numberNaN,number-Infinity,number-0,bigint5,string~n1,undefinedundefined,objectnull';
    expect(await attempt(['odd', 'odd'])).toBe(`${odd},${odd}`);
    await expect(attempt(['map'])).rejects.toThrow(
      "ext:keeps() of probe@1.0.0 was stopped: its state holds a Map, which can't be stored",
    );
  });

  test.each([1, 2, 3, 4, 5, 6])(
    'timers give the same results however two streams interleave (seed %i)',
    async (seed) => {
      const random = seededRandom(seed);
      const streams = [0, 1].map(() => {
        let t = 0;
        return Array.from({ length: 5 + random(30) }, () => ({
          t: (t += random(8)),
          key: 'ab'[random(2)],
          v: random(100),
        }));
      });
      const sums = new Map<string, number>();
      streams.forEach((items, stream) => {
        for (const { t, key, v } of items) {
          const name = `${String(t - (t % 10) + 10).padStart(4)} ${key}`;
          sums.set(name, (sums.get(name) ?? 0) + (stream === 0 ? v : -v));
        }
      });
      const queues = await Promise.all(
        streams.map(async (items, stream) => stepsOf(singly(await read(ndjson(items))), stream)),
      );
      const steps: [number, Batch?][] = [];
      while (queues.flat().length > 0) steps.push(...queues[random(2)].splice(0, 1 + random(9)));
      const query = plan(
        'for $b in ext:bins(stream("a"), stream("b"), minus.v := v + 0) return string-join($b/*, " ")',
      );
      const expected = [...sums.keys()].sort().map((name) => `${name.trim()} ${sums.get(name)}`);
      expect(brief(await runSteps(query, steps, seed % 2 === 0))).toBe([...expected, 'INF left 0'].join(' | '));
    },
  );
});

/** A plugin's number is a double, so it can't be a long id or, as `max` may give, a date. */
function withDoublesOnly<Items>(items: Items): Items {
  const text = DATES.reduce((rest, date) => rest.replaceAll(date, 'soon'), JSON.stringify(items));
  return JSON.parse(text.replace(/\d{16,}/g, (digits) => digits.slice(-9)));
}

test('a plugin that does what a built-in function does gives the same results, in any batches and through restarts', async () => {
  let compared = 0;
  const property = fc.asyncProperty(
    fc.oneof(randomItemQuery, randomWindowQuery).map(printQuery),
    randomInput,
    async (text, input) => {
      const builtIn = text.replace(/\b(?:avg|min|sum)\(/g, 'max(').replace(/(\$p|\.)\/en\b(?![[/])/g, 'abs($1/en)');
      const replaced = builtIn
        .replaceAll('abs(', 'ext:magnitude(')
        .replace(/max\((?=[^()]*(?:\(".*?"\)[^()]*)?\/(?:en|m)[ )])/g, 'ext:greatest(');
      if (replaced === builtIn) return;
      const { whole, cut } = await batchesOf({ ...input, items: withDoublesOnly(input.items) });
      const expected = await runSteps(plan(builtIn, input.lateness / 10), stepsOf(whole));
      const actual = await runSteps(plan(replaced, input.lateness / 10), stepsOf(cut), true);
      expect(actual.results).toEqual(expected.results);
      compared += Number(expected.results.length > 0);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 400, endOnFailure: true });
  expect(compared).toBeGreaterThan(100);
});

test('calls nest and repeat up to their limits', async () => {
  const nested = (depth: number) => `${FOR} return ${'ext:magnitude('.repeat(depth + 1)}-$p/n${')'.repeat(depth + 1)}`;
  const repeated = (count: number) => `${FOR} let $v := ext:magnitude($p/n) return sum((${Array(count).fill('$v')}))`;
  expect((await run(nested(30))).text).toBe('1 | 2 | 3 | 4');
  expect((await run(repeated(1000))).text).toBe('1000 | 2000 | 3000 | 4000');
  expect(refusal(() => plan(nested(31)))).toContain('inside more than 30 calls');
  expect(refusal(() => plan(repeated(1001)))).toContain('more than 1000 calls');
});

test.each([
  [`${FOR} return ext:magnitud(1)`, '1:30 No plugin has ext:magnitud(). Did you mean "ext:magnitude"?'],
  [`${FOR} return ext:divide()`, '1:30 ext:divide(x, by) of probe@1.0.0 needs its input "x".'],
  [`${FOR} return ext:divide(1, 2, 3)`, '1:47 ext:divide() takes no more than (x, by).'],
  [`${FOR} return ext:divide(1, 0)`, '1:44 The parameter "by" must be at least 1, not 0.'],
  [`${FOR} return ext:divide(1, 1.5)`, '1:44 The parameter "by" must be a whole number, not 1.5.'],
  [`${FOR} return ext:divide(1, $p/n)`, '1:44 The parameter "by" must be a constant, such as 5 or "text".'],
  [`${FOR} return ext:divide(1, bye := 2)`, '1:44 ext:divide() has no input or parameter "bye". Did you mean "by"?'],
  [`${FOR} return ext:divide(1, x := 2)`, '1:44 "x" is given twice.'],
  [`${FOR} return ext:divide(1)/rst`, '1:44 ext:divide() has no output "rst". Did you mean "rest"?'],
  [
    `${FOR} return ext:magnitude(1)/y`,
    '1:47 ext:magnitude() has one output, and gives it as a value. Leave this step out.',
  ],
  [
    `${FOR} return ext:repeat($p)`,
    '1:30 ext:repeat(items) of probe@1.0.0 needs a stream as "items", such as stream("name").',
  ],
  [
    'for $w in stream("s") |count 2| return ext:pairs($w/a, "b")',
    '1:40 Each input of ext:pairs() must be a path into the window, or a loop such as: for $i in $w return $i/en * 2',
  ],
  [
    `declare namespace ext = "plugin:probe@2.0.0"; ${FOR} return ext:divide(1)`,
    '1:76 There is no plugin "probe@2.0.0". Did you mean "probe@1.0.0"?',
  ],
])('%s is refused', (query, message) => {
  expect(refusal(() => plan(query))).toBe(message);
});
