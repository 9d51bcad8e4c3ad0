import { describeProblem } from '#operators';
import { brief, plan, read, run, runBatches } from './run-query.js';

/* Where WXQuery differs from XQuery: the section "Values" of docs/wxquery.md. */

const ITEM = `{"null": null, "nan": NaN, "blank": "", "word": "n/a", "zero": 0, "agent": "007", "nine": "9", "ten": "10",
  "id": 170587115523932323, "next": "170587115523932324", "no": false, "yes": true, "1RXS": "J0835",
  "list": [1, null, 3], "none": [], "sample": [2, 4, 4, 4, 5, 5, 7, 9], "times": [1000000000.25, 1000000000.75]}`;

async function evaluate(expression: string): Promise<[results: string, problems: string[]]> {
  const outcome = await run(`for $p in stream("s") return (${expression})`, ITEM);
  return [brief(outcome), outcome.problems.map(({ message }) => message)];
}

test.each([
  ['$p/null < 1, $p/nan != 1, $p/blank = "", $p/null = $p/null', 'false | false | false | false'],
  ['$p/null + 1, -$p/nan, abs($p/blank), math:sqrt(-1)', ''],
  ['exists($p/null), empty($p/nan), boolean($p/blank), exists($p/none)', 'false | true | false | false'],
  ['count($p/list), avg($p/list), data($p/list[3])', '2 | 2 | 3'],
  ['<r>{$p/null, $p/none}</r>', '<r><null/></r>'],
  ['$p/zero = 0, exists($p/zero), boolean($p/zero), count($p/zero)', 'true | true | true | 1'],
  ['number($p/word)', ''],
  ['$p/agent = 7, $p/agent = "7", $p/agent', 'true | false | <agent>007</agent>'],
  ['$p/nine < $p/ten, $p/nine < "10", $p/ten < $p/word', 'true | false | true'],
  ['$p/id = $p/next, $p/id < $p/next, $p/id + 1 = $p/next, $p/id + 0 = $p/next', 'false | true | true | false'],
  ['$p/next - $p/id, $p/id * 2, $p/id idiv 10', '1 | 341174231047864646 | 17058711552393232'],
  ['$p/id mod 10, min(($p/next, $p/id)), max(($p/id, $p/next))', '3 | 170587115523932323 | 170587115523932324'],
  ['1 div 0, -1 div 0, 0 div 0, 1 idiv 0, 1 mod 0, $p/id mod 0', 'INF | -INF'],
  ['boolean($p/no), boolean($p/yes), exists($p/no), $p/no = false()', 'false | true | true | true'],
  ['$p?"1RXS", $p?zero, count($p[?"1RXS" = "J0835"])', 'J0835 | 0 | 1'],
  ['(1, 2) eq 2', 'true'],
  ['stddev-pop($p/sample), stddev((1, 3, 5)), stddev(1), stddev-pop(1), stddev-pop(())', '2 | 2 | 0'],
  ['stddev-pop($p/times)', '0.25'],
  ['sum((1e100, 1, -1e100))', '1'],
  ['max(($p/nine, $p/ten))', '10'],
])('%s', async (expression, expected) => {
  expect(await evaluate(expression)).toEqual([expected, []]);
});

test.each([
  ['$p/word > 1', 'false', 'word is no number and counts as missing'],
  ['$p/word + 1', '', 'word is no number and counts as missing'],
  ['avg(($p/word, 2))', '2', '(word, 2) is no number and counts as missing'],
  ['$p/list * 2', '', 'list has several values where one is needed, and counts as missing'],
  ['$p/word = true()', 'false', 'word = true() compares a truth value with other text, which counts as missing'],
  ['(1)/a', '', '1 is a value, so a path from it finds nothing'],
  ['tokenize("a", $p/blank)', '', 'tokenize("a", blank) failed and counts as missing'],
])('%s is reported', async (expression, expected, message) => {
  expect(await evaluate(expression)).toEqual([expected, [message]]);
});

test('a result that would lose one of two attributes is refused', async () => {
  await expect(evaluate('<r a="1">{attribute a {2}}</r>')).rejects.toThrow(/input, line 1 would have @a twice/);
});

test.each([
  ['"abcdefghijk", "(a)(b)(c)(d)(e)(f)(g)(h)(i)(j)(k)", "$10-$11-$1"', 'j-k-a'],
  ['"abcdefghij", "(a)(b)(c)(d)(e)(f)(g)(h)(i)(j)", "$11"', 'a1'],
  ['"ab", "(a)(b)", "$10|$3|$0"', 'a0||ab'],
])("replace(%s) takes as many digits as name a group, by XPath's rule", async (operands, expected) => {
  expect(await evaluate(`replace(${operands})`)).toEqual([expected, []]);
});

test("a table's truth values hold in a condition in any case, and XML's text is only text", async () => {
  const flags = 'n,flag\n1,True\n2,False\n3,t\n4,F\n5,FALSE\n6,\n';
  expect(brief(await run('for $p in stream("s") where $p/flag return data($p/n)', flags))).toBe('1 | 3');
  expect(brief(await run('stream("s")[flag = false()]/data(n)', flags))).toBe('2 | 4 | 5');
  expect(brief(await run('stream("s")[flag]/data(n)', '<r><p><n>1</n><flag>f</flag></p></r>'))).toBe('1');
});

test('two JSON strings are equal only as text, and two cells of a table as numbers', async () => {
  const query = 'for $p in stream("s") return ($p/a = $p/b, $p/a = 752.1, count(distinct-values(($p/a, $p/b))))';
  expect(brief(await run(query, '{"a": "752.10", "b": "752.1"}'))).toBe('false | true | 2');
  expect(brief(await run(query, 'a,b\n752.10,752.1\n'))).toBe('true | true | 1');
});

describe('a report', () => {
  test('counts each item once and names the first, whichever condition finds it', async () => {
    const query = 'stream("s")[(a > 1 or b > 1 or b < 0) and b < 5]/a';
    const { problems } = await run(query, '{"a":2,"b":"x"}\n{"a":0,"b":"y"}\n{"a":2,"b":1}\n');
    expect(problems.map(describeProblem)).toEqual([
      'b is no number and counts as missing (2 items, the first: "x" at input, line 1)',
    ]);
  });

  test('counts a batch again when it is played again', async () => {
    const batches = await read('{"a":"x"}\n', 'ndjson');
    expect(runBatches(plan('stream("s")[a > 1]'), [...batches, ...batches]).problems[0].count).toBe(2);
  });
});

describe('pitfalls', () => {
  const FORMATS: Record<string, (name: string, values: string[]) => string> = {
    XML: (name, values) => `<rows>${values.map((value) => `<row><${name}>${value}</${name}></row>`).join('')}</rows>`,
    JSON: (name, values) => values.map((value) => `{"${name}": ${value || 'null'}}\n`).join(''),
    CSV: (name, values) => `n,${name}\n${values.map((value, n) => `${n},${value}\n`).join('')}`,
  };
  const ID = '170587115523932323';
  const NEXT = '170587115523932324';

  describe.each(Object.entries(FORMATS))('in %s', (_, table) => {
    test.each([
      [`stream("s")[id = ${NEXT}]/id/text()`, NEXT],
      [`stream("s")[id < ${NEXT}]/id/text()`, `${ID} | ${ID}`],
      ['for $w in stream("s") |count 1 by id| return window:start($w)', '0 | 0 | 1'],
      ['max(stream("s")/id), min(stream("s")/id)', `${NEXT} | ${ID}`],
    ])('neighbouring 64-bit ids are distinct: %s', async (query, expected) => {
      expect(brief(await run(query, table('id', [ID, NEXT, ID])))).toBe(expected);
    });

    test.each([
      ['stream("s")[mag < 18]/mag/text()', '17 | 0'],
      ['avg(stream("s")/mag)', '12'],
    ])('null and NaN are missing, and 0 is not: %s', async (query, expected) => {
      const outcome = await run(query, table('mag', ['', '17', 'NaN', '0', '19']));
      expect([brief(outcome), outcome.problems]).toEqual([expected, []]);
    });
  });

  const event = (prefix: string, version: string, role: string, content: string): string =>
    `<${prefix}VOEvent xmlns${prefix && ':'}${prefix.slice(0, -1)}="http://www.ivoa.net/xml/VOEvent/v${version}" role="${role}">${content}</${prefix}VOEvent>`;

  async function overEvents(query: string, documents: string[]): Promise<string> {
    return brief(runBatches(plan(query), (await Promise.all(documents.map((text) => read(text)))).flat()));
  }

  test('one query reads VOEvents of any version and prefix, and keeps tests out', async () => {
    const events = [
      event('voe:', '2.0', 'observation', '<Who><Date>1</Date></Who>'),
      event('voe:', '2.0', 'test', '<Who><Date>2</Date></Who>'),
      event('v:', '1.1', 'observation', '<Who><Date>3</Date></Who>'),
      event('', '2.0', 'observation', '<Who><Date>4</Date></Who>'),
    ];
    expect(await overEvents('stream("s")/VOEvent[@role != "test"]/Who/Date/text()', events)).toBe('1 | 3 | 4');
  });

  test('a VOEvent without a position is not at (0, 0)', async () => {
    const events = ['<Why>none</Why>', '<Why>origin</Why><P><C1>0</C1><C2>0</C2></P>'].map((content) =>
      event('voe:', '2.0', 'observation', content),
    );
    const query = 'for $e in stream("s") where abs($e//C1) + abs($e//C2) < 0.001 return data($e/Why)';
    expect(await overEvents(query, events)).toBe('origin');
  });

  test('a value of 3 MB is within the limits', async () => {
    const query = 'for $p in stream("s")[contains(map, "A")] return (string-length($p/map), $p/map)';
    const { results } = await run(query, `{"map": "${'A'.repeat(3e6)}"}`);
    expect([results[0], results[1].length]).toEqual(['<value>3000000</value>', 3e6 + '<map></map>'.length]);
  });
});
