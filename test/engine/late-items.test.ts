import fc from 'fast-check';
import { pack, unpack } from 'msgpackr';
import type { Batch } from '#batch';
import { QueryRunner } from '#operators';
import type { Query } from '#plan';
import { RUN_LIMITS } from '../../libs/operators/src/limits.js';
import { drive, type Driver, type Given } from '../sql/support.js';
import { randomWindowQuery } from './reference/random-queries.js';
import { batchesOf, planFor, randomInput } from './reference/random-runs.js';
import { printQuery } from './reference/syntax.js';
import { aligned } from './reference/values.js';
import { evaluateWindows } from './reference/windows.js';
import { asXml } from './run-query.js';

afterEach(() => jest.restoreAllMocks());

/** Runs a query whose first batches are finite input, and restarts it from its checkpoint every so many steps. */
async function replay(query: Query, batches: readonly Batch[], finiteBatches: number, restartEvery: number) {
  const store = new Map<string, Buffer>();
  const start = () => {
    const saved = new Map([...store.keys()].sort().map((key) => [key, unpack(store.get(key)!)]));
    return new QueryRunner(query, saved, undefined, undefined, { scans: [0] });
  };
  let runner = start();
  const steps = batches.map((batch) => () => runner.push(batch));
  if (finiteBatches <= batches.length) steps.splice(finiteBatches, 0, () => runner.goLive());
  const results: Batch[] = [];
  let hasSpilled = false;
  for (const step of [...steps, () => runner.end()]) {
    results.push(await step());
    for (const [key, value] of runner.takeChanges()) {
      if (value === undefined) store.delete(key);
      else store.set(key, Buffer.from(pack(value)));
      hasSpilled ||= key.startsWith('spill/');
    }
    if (results.length % restartEvery === 0) runner = start();
  }
  expect([...store.keys()].filter((key) => key.startsWith('spill/'))).toEqual([]);
  return { results: asXml(query, results), hasSpilled };
}

test('over finite input, and live after it, time windows agree with a naive evaluator through spills and restarts', async () => {
  jest.replaceProperty(RUN_LIMITS, 'spillValues', 10);
  let spills = 0;
  const property = fc.asyncProperty(
    randomWindowQuery.filter(({ over }) => over === 'time'),
    randomInput,
    fc.oneof(fc.constant(Infinity), fc.integer({ min: 1, max: 8 })),
    fc.constantFrom(1, 3, Infinity),
    async (query, input, finiteBatches, restartEvery) => {
      const text = printQuery(query);
      const { cut } = await batchesOf(input);
      const finiteItems = cut.slice(0, finiteBatches).reduce((sum, { length }) => sum + length, 0);
      const expected = evaluateWindows(query, input.items, input.format, { ...input, finiteItems }).results;
      const { results, hasSpilled } = await replay(planFor(text, input), cut, finiteBatches, restartEvery);
      expect({ text, results: results.map((own, i) => aligned(own, expected[i])) }).toEqual({
        text,
        results: expected,
      });
      if (hasSpilled) spills++;
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 250 });
  expect(spills).toBeGreaterThan(25);
});

const COUNTS = 'SELECT window_start AS start, window_revision AS revision, count(*) AS n FROM s GROUP BY TUMBLE(t, 10)';
const at = (...times: number[]) => times.map((t) => ({ t }));
const range = (count: number) => Array.from({ length: count }, (_, i) => i);

function live(text: string, settings?: Given['settings']) {
  return drive(text, { s: { rows: [], settings } });
}

/** Takes the rows so far, each as "start/revision: count". */
function given({ rows }: Driver) {
  return rows.splice(0).map(({ start, revision, n }) => `${start}/${revision}: ${n}`);
}

describe('on a live stream', () => {
  test('late items correct their window when the next one closes, or the stream ends', async () => {
    const query = await live(COUNTS);
    await query.push(0, at(1, 10, 2, 3, -5));
    expect(given(query)).toEqual(['0/0: 1']);
    await query.push(0, at(20, 4));
    expect(given(query)).toEqual(['-10/0: 1', '0/1: 3', '10/0: 1']);
    await query.end(0);
    expect([given(query), query.problems]).toEqual([['0/2: 4', '20/0: 1'], []]);
  });

  test('corrections come although a wild time has stopped the clock', async () => {
    const query = await live(COUNTS);
    await query.push(0, at(1e9, ...Array<number>(RUN_LIMITS.lateItemsPerCorrection + 1).fill(1)));
    expect(given(query)).toEqual([`0/0: ${RUN_LIMITS.lateItemsPerCorrection}`]);
  });

  test('a window gives its first row once it passes HAVING, and then all its corrections', async () => {
    const query = await live(`${COUNTS} HAVING count(*) = 2`);
    await query.push(0, at(1, 10, 2, 20, 3, 30));
    expect(given(query)).toEqual(['0/0: 2', '0/1: 3']);
  });

  test('a condition on the revision picks among the corrections', async () => {
    const query = await live(`${COUNTS} HAVING window_revision = 0`);
    await query.push(0, at(1, 10, 2, 20, 3, 30));
    expect(given(query)).toEqual(['0/0: 1', '10/0: 1', '20/0: 1']);
  });

  test.each([
    ['closedWindows', 3],
    ['closedWindowValues', 9],
  ] as const)('past the limit %s the oldest windows go, and only their items are lost', async (limit, value) => {
    jest.replaceProperty(RUN_LIMITS, limit, value);
    const query = await live(COUNTS);
    const entries = [];
    for (const second of range(10)) {
      await query.push(0, at(10 * second));
      entries.push(query.checkpoint.size);
    }
    expect(entries[9]).toBe(entries[5]);
    given(query);
    query.restart();
    await query.push(0, at(59, 60));
    await query.end(0);
    expect(given(query)).toEqual(['60/1: 2', '90/0: 1']);
    expect(query.problems).toEqual([expect.stringMatching(/^1: t came too late for the closed windows that are kept/)]);
  });

  test('a checkpoint that has kept no closed windows goes on, and reports the items for those as lost', async () => {
    const query = await live(COUNTS);
    await query.push(0, at(1, 10));
    for (const key of query.checkpoint.keys()) if (key.startsWith('closed/')) query.checkpoint.delete(key);
    query.checkpoint.set('clock', Buffer.from(pack({ arrivals: 2, closed: 0 })));
    query.restart();
    await query.push(0, at(2, 20, 11));
    await query.end(0);
    expect(given(query)).toEqual(['0/0: 1', '10/0: 1', '10/1: 2', '20/0: 1']);
    expect(query.problems).toEqual([expect.stringMatching(/^1: t came too late/)]);
  });

  test('an aggregate of windows refuses a correction, which it would count twice', async () => {
    const query = await live(`SELECT sum(n) AS n FROM (${COUNTS}) AS w`);
    await expect(query.push(0, at(1, 10, 2, 20))).rejects.toThrow(/has corrected a time window.*raise "lateness"/);
  });
});

describe('over finite input', () => {
  test('an aggregate of windows is exact in any order', async () => {
    const query = await drive(`SELECT max(n) AS n FROM (${COUNTS}) AS w`, { s: at(1, 10, 2, 20, 3) });
    expect((await query.finite().play()).rows).toEqual([{ n: 3 }]);
  });

  test('sorted items have few windows in memory, however many there are', async () => {
    jest.replaceProperty(RUN_LIMITS, 'spillValues', 100);
    jest.replaceProperty(RUN_LIMITS, 'windowValues', 200);
    const query = await drive(`${COUNTS}, t`, { s: at(...range(5000).map((i) => 10 * i)) });
    expect(given(await query.finite().play())).toEqual(range(5000).map((i) => `${10 * i}/0: 1`));
  });

  test('without a disk, what is spilled has a limit', async () => {
    jest.replaceProperty(RUN_LIMITS, 'spillValues', 100);
    jest.replaceProperty(RUN_LIMITS, 'spillMegabytes', 0.001);
    const query = await drive(COUNTS, { s: at(...range(5000).map((i) => 10 * i)) });
    await expect(query.finite().play()).rejects.toThrow("declare the stream's lateness");
  });

  test('a time that is too large for the step is refused', async () => {
    const query = await drive(COUNTS, { s: at(1, 1e300) });
    await expect(query.finite().play()).rejects.toThrow('too large to count windows with a step of 10');
  });
});
