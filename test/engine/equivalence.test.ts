import fc from 'fast-check';
import { evaluateItems } from './reference/evaluate.js';
import { randomItemQuery, randomWindowQuery } from './reference/random-queries.js';
import { batchesOf, planFor, randomInput, type RandomInput } from './reference/random-runs.js';
import { printQuery, type ReferenceQuery } from './reference/syntax.js';
import { aligned } from './reference/values.js';
import { evaluateWindows } from './reference/windows.js';
import { runBatches, type Outcome } from './run-query.js';

async function expectResults(query: ReferenceQuery, input: RandomInput, expected: string[]): Promise<Outcome> {
  const text = printQuery(query);
  const compiled = planFor(text, input);
  const { whole, cut } = await batchesOf(input);
  const outcome = runBatches(compiled, cut);
  const results = outcome.results.map((result, index) => aligned(result, expected[index]));
  expect({ text, results }).toEqual({ text, results: expected });
  expect({ text, ...outcome }).toEqual({ text, ...runBatches(compiled, whole) });
  return outcome;
}

describe('the engine agrees with a naive evaluator, however the stream is cut into batches', () => {
  test('on filters, paths and constructors', async () => {
    const property = fc.asyncProperty(randomItemQuery, randomInput, async (query, input) => {
      await expectResults(query, input, evaluateItems(query, input.items, input.format));
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });

  test('on live windows, their corrected rows, and which items were dropped', async () => {
    const property = fc.asyncProperty(randomWindowQuery, randomInput, async (query, input) => {
      const { results, late } = evaluateWindows(query, input.items, input.format, input);
      const { problems } = await expectResults(query, input, results);
      expect(problems.find(({ message }) => message.includes('too late'))?.count ?? 0).toBe(late);
    });
    await fc.assert(property, { seed: 2, numRuns: 400 });
  });
});
