import { AGGREGATORS } from '#functions';
import { brief, ndjson, plan, read, run, runBatches } from './run-query.js';

function atTimes(...times: (number | null)[]): string {
  return ndjson(times.map((t) => ({ t })));
}

describe('over five items', () => {
  const INPUT = ndjson([
    { t: 0, en: 1, k: 'b' },
    { t: 10, en: 2, k: 'a' },
    { t: 50, k: 'b' },
    { t: 70, en: 8, k: 'a' },
    { t: 200, en: 16, k: 'b' },
  ]);

  test.each([
    ['|count 2|', '0-2: 3 | 2-4: 8'],
    ['|count 3 step 1|', '0-3: 3 | 1-4: 10 | 2-5: 24'],
    ['count 1 step 3', '0-1: 1 | 3-4: 8'],
    ['|count 2 by k|', '0-2: 1 | 0-2: 10'],
    ['|t diff 60|', '0-60: 3 | 60-120: 8 | 180-240: 16'],
    ['t diff 60 step 40', '-40-20: 3 | 0-60: 3 | 40-100: 8 | 160-220: 16 | 200-260: 16'],
    ['|t diff 10 step 100|', '0-10: 1 | 200-210: 16'],
    ['|t diff 100 by k|', '0-100: 10 | 0-100: 1 | 200-300: 16'],
    ['|t div 100 diff $n|', '0-2: 11 | 2-4: 16'],
  ])('the window %s', async (window, expected) => {
    const query = `declare variable $n := 2; for $w in stream("s")/photon ${window}
      return window:start($w) || "-" || window:end($w) || ": " || sum($w/photon/en)`;
    expect(brief(await run(query, INPUT))).toBe(expected);
  });

  test.each([
    ['let $a := avg(stream("s")/photon/en |count 2|) return $a', '1.5 | 8'],
    ['avg(stream("s")/photon[en > 1]/en |count 2|)', '5'],
    ['for $w in stream("s") |count 2| let $a := avg($w/en) where $a > 2 return $a', '8'],
    ['for $w in stream("s")/photon |count 5| return sum(for $p in $w/photon[k = "a"] return $p/en * 2)', '20'],
    [
      'for $w in stream("s")/photon |count 3| return <r>{$w/photon[1]/en, $w/photon[last()]/en}</r>',
      '<r><en>1</en><en/></r>',
    ],
    [
      'for $w in stream("s") |count 1 step 9 by k, t < 10| return window:key($w) || window:key($w, 2)',
      'btrue | afalse | bfalse',
    ],
    ['count(stream("s")), max(stream("s")/en)', '5 | 16'],
    ['count(stream("s")[en > 99]), sum(stream("s")[en > 99]/en), avg(stream("s")[en > 99]/en)', '0 | 0'],
    ['count(stream("s")/en[. > 2]), sum(stream("s")/en[. > 2])', '2 | 24'],
    ['count(stream("s")[en[. > 2]]), sum(stream("s")[en[. > 2]]/t)', '2 | 270'],
  ])('%s', async (query, expected) => {
    expect(brief(await run(query, INPUT))).toBe(expected);
  });
});

test('keys that differ only in where a NUL stands are distinct', async () => {
  const input = ndjson([
    { a: 'x\0', b: 'y' },
    { a: 'x', b: '\0y' },
  ]);
  expect((await run('count(stream("s") |count 2 by a, b|)', input)).results).toEqual([]);
});

describe('the clock, on a live stream that drops late items', () => {
  test.each([
    ['bounds are decimal', '|t diff 0.1|', [0.3], 0, '0.3: 1', []],
    ['a late item is left out', '|t diff 10|', [1, 10, 9], 0, '0: 1 | 10: 1', ['too late']],
    ['but joins the open windows', '|t diff 20 step 10|', [20, 15], 0, '10: 2 | 20: 1', ['too late']],
    ['lateness keeps a window open', '|t diff 10|', [1, 14, 9], 5, '0: 2 | 10: 1', []],
    ['lateness is decimal too', '|t diff 0.2|', [0.3, 0.1], 0.1, '0.2: 1', ['too late']],
    ['dropped items move it', '[t < 10] |t diff 10|', [1, 10, 9], 0, '0: 1', ['too late']],
    ['an item needs a time', '|t diff 10|', [null, 1, 1e300], 0, '0: 1', ['t is missing or out of range']],
    ['and a key', '|t diff 10 by k|', [1], 0, '', ['k is missing']],
  ])('%s', async (_, window, times, lateness, expected, complaints) => {
    const query = `for $w in stream("s")${window} return window:start($w) || ": " || count($w)`;
    const outcome = await run(query, atTimes(...times), lateness, 'drop');
    expect(brief(outcome)).toBe(expected);
    expect(outcome.problems.map(({ message }) => message)).toEqual(
      complaints.map((text) => expect.stringContaining(text)),
    );
  });
});

describe("the work per item doesn't grow with the size of", () => {
  const ITEMS = 2000;
  afterEach(() => jest.restoreAllMocks());

  test.each(['count', 't diff'])('a sliding "%s" window', async (kind) => {
    const maximum = AGGREGATORS.get('max')!;
    const spies = [jest.spyOn(maximum, 'add'), jest.spyOn(maximum, 'merge')];
    for (const size of [5, 500]) {
      const batches = await read(atTimes(...Array.from({ length: ITEMS }, (_, t) => t)), 'ndjson');
      for (const spy of spies) spy.mockClear();
      runBatches(plan(`max(stream("s")/t |${kind} ${size} step 1|)`), batches);
      const operations = spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0);
      expect(operations / ITEMS).toBeGreaterThan(1);
      expect(operations / ITEMS).toBeLessThan(6);
    }
  });

  test.each(['count', 't diff'])('a crowd of "%s" windows of different sizes', async (kind) => {
    const batches = await read(atTimes(...Array.from({ length: ITEMS }, (_, t) => t)), 'ndjson');
    const maximum = AGGREGATORS.get('max')!;
    const spies = [jest.spyOn(maximum, 'add'), jest.spyOn(maximum, 'merge')];
    for (let size = 500; size < 550; size++)
      expect(brief(runBatches(plan(`max(stream("s")[t >= 0]/t |${kind} ${size}|)`), batches))).toMatch(
        `${size - 1} | ${2 * size - 1}`,
      );
    expect(spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0) / ITEMS).toBeLessThan(6);
  });
});
