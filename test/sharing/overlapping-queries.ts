import fc from 'fast-check';
import { NUMBERS } from '../engine/reference/random-items.js';
import { randomItemQuery, randomWindowQuery } from '../engine/reference/random-queries.js';
import type { Path, ReferenceQuery, Term } from '../engine/reference/syntax.js';

function field(from: string, ...names: string[]): Path {
  return { is: 'path', from, steps: names.map((name) => ({ name })) };
}

/** Comparisons of few fields with few numbers, so that they often imply each other. */
export function randomRange(depth: number, numbers = NUMBERS): fc.Arbitrary<Term> {
  const comparison = fc
    .tuple(
      fc.constantFrom('=', '!=', '<', '<=', '>', '>='),
      fc.constantFrom(field('.', 'en'), field('.', 'en'), field('.', 'mag')),
      fc.constantFrom(...numbers).map((text): Term => ({ is: 'number', text })),
      fc.boolean(),
    )
    .map(([operator, a, b, swap]): Term => ({ is: 'comparison', operator, left: swap ? b : a, right: swap ? a : b }));
  if (depth === 0) return comparison;
  const simpler = randomRange(depth - 1, numbers);
  return fc.oneof(
    { weight: 4, arbitrary: comparison },
    { weight: 6, arbitrary: fc.record({ is: fc.constantFrom('and', 'or'), left: simpler, right: simpler }) },
    fc.record({ is: fc.constant('not'), operand: simpler }),
  );
}

const rangeQuery: fc.Arbitrary<ReferenceQuery> = fc.record({
  is: fc.constant('items'),
  leading: fc.constantFrom('', '/photons/photon'),
  predicate: randomRange(2),
  result: fc
    .subarray([field('$p', 'en'), field('$p', 'mag'), field('$p', 'id'), field('$p', 'pt', 'm')], { minLength: 1 })
    .map((parts): Term => ({ is: 'element', name: 'r', parts })),
});

/** Count windows on the same items and values, whose panes may serve each other. */
function siblingWindow(predicate: Term): fc.Arbitrary<ReferenceQuery> {
  return fc
    .tuple(
      fc.constantFrom([4, 2], [6, 4], [4, 4], [8, 4], [2, 6]),
      fc.constantFrom('sum', 'avg', 'avg', 'avg', 'stddev', 'max'),
      fc.constantFrom([], [], [], ['name']),
    )
    .map(([[size, step], name, keys]) => {
      const aggregates = [{ name, fields: ['en'] }];
      return { is: 'window', over: 'count', size, step, keys, isBound: true, hasBars: true, predicate, aggregates };
    });
}

export function overlappingQueries(seed: number, count: number, hasWindows: boolean): ReferenceQuery[] {
  const [predicate] = fc.sample(randomRange(0), { seed, numRuns: 1 });
  const rangeWindow = fc.tuple(randomWindowQuery, randomRange(1)).map(([query, own]) => ({ ...query, predicate: own }));
  const windows = [randomWindowQuery, rangeWindow, ...Array(3).fill(siblingWindow(predicate))];
  const query = fc.oneof<fc.Arbitrary<ReferenceQuery>[]>(
    rangeQuery,
    rangeQuery,
    randomItemQuery,
    ...(hasWindows ? windows : []),
  );
  return fc.sample(query, { seed, numRuns: count, unbiased: true });
}
