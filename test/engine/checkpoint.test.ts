import fc from 'fast-check';
import { pack, unpack } from 'msgpackr';
import type { Batch } from '#batch';
import { QueryRunner } from '#operators';
import type { Query } from '#plan';
import { randomItemQuery, randomWindowQuery } from './reference/random-queries.js';
import { batchesOf, planFor, randomInput } from './reference/random-runs.js';
import { printQuery } from './reference/syntax.js';
import { asXml, ndjson, plan, read, runBatches, type Outcome } from './run-query.js';

type Action = 'go on' | 'save' | 'save and restart';

function save(runner: QueryRunner, store: Map<string, Buffer>): void {
  for (const [key, value] of runner.takeChanges()) {
    if (value === undefined) store.delete(key);
    else store.set(key, Buffer.from(pack(value)));
  }
}

/** Runs a query, and after each batch takes the next of the actions, which repeat. */
function runWithCheckpoints(query: Query, batches: readonly Batch[], actions: readonly Action[]): Outcome {
  const store = new Map<string, Buffer>();
  let runner = new QueryRunner(query, new Map());
  const results = batches.map((batch, index) => {
    const output = runner.push(batch);
    const action = actions[index % actions.length];
    if (action !== 'go on') save(runner, store);
    if (action === 'save and restart')
      runner = new QueryRunner(query, new Map([...store.keys()].sort().map((key) => [key, unpack(store.get(key)!)])));
    return output;
  });
  return { results: asXml(query, [...results, runner.end()]), problems: runner.problems.list() };
}

test('restoring a runner from its changes alters neither results nor problems', async () => {
  const property = fc.asyncProperty(
    fc.oneof({ weight: 6, arbitrary: randomWindowQuery }, randomItemQuery).map(printQuery),
    randomInput,
    fc.array(fc.constantFrom<Action>('go on', 'save', 'save and restart'), { maxLength: 3 }),
    async (text, input, actions) => {
      const query = planFor(text, input);
      const { cut } = await batchesOf(input);
      expect(runWithCheckpoints(query, cut, [...actions, 'save and restart'])).toEqual(runBatches(query, cut));
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 300 });
});

test('a step that has been a field stays one after a restart', async () => {
  const batches = [...(await read('{"a":1}\n', 'ndjson')), ...(await read('{"b":2}\n', 'ndjson'))];
  expect(runWithCheckpoints(plan('stream("s")/a'), batches, ['save and restart']).results).toEqual(['<a>1</a>']);
});

test('closed windows and their keys leave nothing behind, if late items are dropped', async () => {
  const runner = new QueryRunner(plan('count(stream("s") |t diff 3 step 1 by t|)', 0, 'drop'), new Map());
  const store = new Map<string, Buffer>();
  const sizes = [];
  for (let t = 0; t < 50; t++) {
    for (const batch of await read(ndjson([{ t }]), 'ndjson')) runner.push(batch);
    save(runner, store);
    sizes.push(store.size);
  }
  expect(sizes[49]).toBe(sizes[9]);
  expect(runner.takeChanges().size).toBe(0);
});
