import { compileQuery } from '#query';
import { RUN_LIMITS } from '../../libs/operators/src/limits.js';
import { brief, ndjson, refusal, run } from './run-query.js';

const FOR = 'for $p in stream("s") ';

function times(count: number, part: (index: number) => string, separator = ' '): string {
  return Array.from({ length: count }, (_, index) => part(index)).join(separator);
}

function list(count: number, member = '1'): string {
  return `(${times(count, () => member, ',')})`;
}

/** Clauses that bind $v to `first`, and then again and again to `next`, which uses $v. */
function repeated(keyword: 'for' | 'let', first: string, count: number, next: string): string {
  const bind = (value: string): string => `${keyword} $v ${keyword === 'for' ? 'in' : ':='} ${value} `;
  return bind(first) + bind(next).repeat(count);
}

test.each([
  ['its characters', `stream("s")${' '.repeat(200_000)}`, 'at most 200000 characters'],
  ['doubled variables', `${FOR}${repeated('let', '$p', 40, '($v, $v)')} return $v`, 'more than 200000 parts'],
  ['a repeated string', `${FOR}let $v := "${'a'.repeat(1e5)}" return ${list(300, '$v')}`, 'more than 200000 parts'],
  [
    'a repeated window',
    `for $w in stream("s")[a = ${list(999)}] |count 1| return ${list(300, 'count($w)')}`,
    '200000 parts',
  ],
  ['brackets', `${'('.repeat(50_000)}1`, 'more than 200 levels'],
  ['elements', '<a>'.repeat(50_000), 'more than 200 levels'],
  ['a chain of operators', `${FOR}return $p${' + 1'.repeat(201)}`, 'more than 200 levels'],
  ['a chain of steps', `stream("s")${'/a'.repeat(201)}`, 'more than 200 levels'],
  ['a chain of predicates', `stream("s")/a${'[b]'.repeat(201)}`, 'more than 200 levels'],
  ["its window's overlap", 'count(stream("s") |count 1000001 step 1|)', 'at most 1000000 times its step'],
  ['a long pattern', `${FOR}return matches("a", "${'a'.repeat(2001)}")`, 'regular expression is too large'],
  ["a pattern's repeats", `${FOR}return matches("a", "${'a{1000}'.repeat(6)}")`, 'regular expression is too large'],
])('a query is refused for %s', (_, query, message) => {
  expect(refusal(() => compileQuery(query))).toContain(message);
});

test.each([
  ['200,000 characters', 'count(stream("s"))'.padEnd(200_000), '1'],
  ['an overlap of 1,000,000', 'count(stream("s") |count 1000000 step 1|)', ''],
  ['many variables', `${FOR}${times(2000, (i) => `let $v${i} := ${i}`, '\n')} return $v1999`, '1999'],
  ['nested comparisons', `${FOR}${repeated('let', '$p/none', 45, 'if ($v + 1 > 0) then 1 else ()')} return $v`, ''],
  ['10,000 pairs', `${FOR}let $v := ${list(100)} return sum(for $a in $v, $b in $v return $a * $b)`, '10000'],
])('a query with %s runs', async (_, query, expected) => {
  expect(brief(await run(query, '{"a":1}'))).toBe(expected);
});

describe('a query fails', () => {
  const LOOPS = `let $n := ${list(100)} ${times(6, (i) => `for $i${i} in $n`)}`;
  /** A false condition that counts many steps but is quick, so that the limit is soon reached. */
  const NEVER = `false() and ${list(200)}`;
  /** A string of about a million characters. */
  const LONG = repeated('for', `"${'a'.repeat(1000)}"`, 10, '$v || $v');

  test.each([
    ['nested loops', `${LOOPS} where ${NEVER} return 1`],
    ['nested loops that build a sequence', `return count(${LOOPS} return if ($i5 = 1) then 1 else ${list(100)})`],
    ['nested quantifiers', `let $n := ${list(100)} return ${times(6, (i) => `some $i${i} in $n satisfies`)} ${NEVER}`],
    ['nested predicates', `let $n := ${list(100)} return ${'$n['.repeat(6)}${NEVER}${']'.repeat(6)}`],
    ['a doubled string', `${repeated('for', '"a"', 40, '$v || $v')} return 1`],
    ['a doubled tree', `${repeated('for', `<a>${'b'.repeat(1e5)}</a>`, 40, '<a>{$v, $v}</a>')} return 1`],
    ['a long separator', `${LONG} return string-join(${list(1000)}, $v)`],
    ['a long replacement', `${LONG} return replace($v, "a", $v)`],
    ['a large pattern on a long text', `${LONG} return matches($v, "(a|b){1000}c")`],
    ['ever new patterns', `for $n at $i in ${list(200)} return matches("a", "${'a'.repeat(1900)}" || $i)`],
    ['many long comparisons', `${LONG} return ${list(20, '$v')} != ${list(20, '$v')}`],
    ['reading a long text again and again', `${LONG} for $e in <e>{$v}</e> ${LOOPS} where empty($e) return 1`],
  ])('on one item, for %s', async (_, rest) => {
    await expect(run(FOR + rest, '{"a":1}')).rejects.toThrow('more than 10000000 steps on one item');
  });

  const MANY = ndjson(Array.from({ length: 5000 }, (_, t) => ({ t })));
  const LARGE = repeated('let', '1', 15, '($v, $v)');

  test.each([
    ['filter', `${LARGE} return stream("s")[t = $v]`],
    ['result', `${FOR}${LARGE} return $v`],
    ['time', `${LARGE} return count(stream("s") |sum($v) diff 1|)`],
  ])('on one batch, for a large %s', async (_, query) => {
    await expect(run(query, MANY)).rejects.toThrow('more than 30000000 steps on one batch');
  });

  describe('with its limit lowered', () => {
    afterEach(() => jest.restoreAllMocks());

    test.each([
      ['results', `${FOR}return "${'a'.repeat(300)}"`],
      ['windows', 'for $w in stream("s") |t * 1e6 diff 1e6 step 1| return count($w)'],
    ])('for too many %s at once', async (_, query) => {
      jest.replaceProperty(RUN_LIMITS, 'resultMegabytes', 1);
      await expect(run(query, MANY)).rejects.toThrow('more than 1 MB of results at once');
    });

    test.each([
      ['slices', 'count(stream("s") |count 1000 step 1|)'],
      ['keys', 'count(stream("s") |count 1 by t|)'],
      ['long keys', `count(stream("s") |count 1 by "${'a'.repeat(7e4)}"|)`],
      ['long values', `max(for $p in stream("s") return "${'a'.repeat(7e4)}")`],
    ])('for open windows with too many %s', async (_, query) => {
      jest.replaceProperty(RUN_LIMITS, 'windowValues', 1000);
      await expect(run(query, MANY)).rejects.toThrow('open windows hold more than 1000 values');
    });

    test('but not for windows that have closed', async () => {
      jest.replaceProperty(RUN_LIMITS, 'windowValues', 1000);
      expect((await run('max(stream("s")/t |t diff 2 step 1 by t|)', MANY)).results).toHaveLength(10_000);
    });

    test('for too many keys, since leaving some out would give wrong results', async () => {
      jest.replaceProperty(RUN_LIMITS, 'windowKeys', 10);
      await expect(run('count(stream("s") |t diff 1e4 by t|)', MANY)).rejects.toThrow('for more than 10 keys');
    });
  });
});
