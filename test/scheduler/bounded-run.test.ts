import { setImmediate } from 'node:timers/promises';
import { Structure } from '#batch';
import { createWriter, type Wanted } from '#formats';
import { NO_DATASETS } from '#operators';
import { layoutOf, QueryError } from '#plan';
import { BoundedRun, QueryFailure, type BoundedInput, type BoundedOutput } from '#scheduler';
import { ndjson, plan, read } from '../engine/run-query.js';

const settings = { datasets: NO_DATASETS };

/** An input whose partitions are lists of batches. It notes the fields asked for, and each batch given in `reads`. */
function inputOf(stream: string, partitions: object[][][], reads: string[] = []) {
  const asked: Wanted[] = [];
  const input: BoundedInput = {
    stream,
    async *read(wanted, partition) {
      asked.push(wanted);
      for (const items of partitions[partition]) {
        reads.push(stream);
        for (const batch of await read(ndjson(items))) if (batch.length > 0) yield { batch };
      }
    },
  };
  return Object.assign(input, { asked });
}

/** A query with two outputs: one that has to be waited for, and one that notes the results and its own calls. */
function queryOf(text: string, inputs: BoundedInput[], lateness?: number) {
  const query = plan(text, lateness);
  const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
  const events: string[] = [];
  const slow: BoundedOutput = { write: async () => void (await setImmediate()) };
  const noting: BoundedOutput = {
    start: () => void events.push('start'),
    write: (results) => void events.push(...writer.write(results).toString().split('\n').filter(Boolean)),
    close: () => void events.push('close'),
  };
  return { query, inputs, outputs: [slow, noting], events };
}

test('queries share one reading of an input, which is asked only for the fields that they read', async () => {
  const input = inputOf('s', [[[{ a: 1, b: 2, c: 3 }], [{ a: 4, b: 5, c: 6 }]]]);
  const queries = ['SELECT a FROM s WHERE a > 1', 'SELECT sum(b) AS n FROM s'].map((text) => queryOf(text, [input]));
  const run = new BoundedRun(queries, settings);
  await run.run();
  expect(queries.map(({ events }) => events.join(' '))).toEqual(['start {"a":4} close', 'start {"n":7} close']);
  expect(input.asked.map((wanted) => [...wanted.below!.keys()])).toEqual([['a', 'b']]);
  expect(run.reportOnInput(input).items).toBe(2);
});

test('queries start anew on each partition, and the reports cover all', async () => {
  const input = inputOf('s', [[[{ v: 1 }, { v: 'one' }]], [], [[{ v: 5, w: 0 }, { v: 'two' }]]]);
  const query = queryOf('SELECT count(*) AS n FROM s WHERE v > 0 OR w > 0 OR x > 0', [input]);
  const run = new BoundedRun([query], { ...settings, partitions: 3 });
  await run.run();
  expect(query.events).toEqual(['start', '{"n":1}', '{"n":0}', '{"n":1}', 'close']);
  const { unseen, problems } = run.reportOnQuery(0);
  expect(unseen).toEqual([expect.stringContaining('no item had "x"')]);
  expect(problems.map(({ count }) => count)).toEqual([1, 1]);
  expect(run.reportOnInput(input).items).toBe(4);
});

test('a join reads the input whose clock is behind', async () => {
  const reads: string[] = [];
  const batchesAt = (times: number[]) => [times.map((t) => [{ t }])];
  const sparse = inputOf('a', batchesAt([100, 200, 300]), reads);
  const dense = inputOf('b', batchesAt([1, 2, 3, 4, 5, 6, 200, 400]), reads);
  const inputs = [sparse, dense].map((input) => ({ ...input, isPiped: true }));
  const query = queryOf('SELECT a.t FROM a, b WHERE a.t BETWEEN b.t AND b.t + 1', inputs, 0);
  await new BoundedRun([query], settings).run();
  expect(query.events).toEqual(['start', '{"t":200}', 'close']);
  // Each input is read one batch before its turn.
  expect(reads.join('')).toMatch(/^abab{6}[ab]{2}$/);
});

test('a path outside the schema fails its query before any output starts', async () => {
  const structure = new Structure();
  for (const batch of await read('{"a":1}')) structure.observe(batch);
  const declared = { ...inputOf('s', [[[{ a: 1 }]]]), schema: structure.items };
  const queries = ['SELECT a FROM s', 'SELECT b FROM s'].map((text) => queryOf(text, [declared]));
  const failure = await new BoundedRun(queries, settings).run().catch((error) => error);
  expect(failure).toBeInstanceOf(QueryFailure);
  expect(failure).toMatchObject({ index: 1, cause: expect.any(QueryError), message: expect.stringContaining('"b"') });
  expect(queries.flatMap(({ events }) => events)).toEqual([]);
});

test("an output that fails is its query's failure, and all outputs are closed with their results so far", async () => {
  const input = inputOf('s', [[[{ a: 1 }], [{ a: 2 }]]]);
  const sound = queryOf('SELECT a FROM s', [input]);
  const refusing = { ...sound, outputs: [{ write: () => Promise.reject(new Error('no room')) }] };
  await expect(new BoundedRun([sound, refusing], settings).run()).rejects.toMatchObject({
    index: 1,
    message: 'no room',
  });
  expect(sound.events).toEqual(['start', '{"a":1}', 'close']);
});
