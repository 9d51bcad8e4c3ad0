import fc from 'fast-check';
import { covers, needOf, unite } from '#containment';
import { SieveRunner } from '#operators';
import { holds, toTree } from '../engine/reference/evaluate.js';
import { printItems, type Fields } from '../engine/reference/items.js';
import { printQuery, type Term } from '../engine/reference/syntax.js';
import { plan, read } from '../engine/run-query.js';
import { randomRange } from './overlapping-queries.js';

const BOUNDS = ['0', '1', '2'];
const cell = (text: string) => ({ text, bare: true });
/** Each bound, a value in each gap between them, each way of being missing, and several values at once. */
const VALUES = [
  ...['-1', '0', '0.5', '1', '1.5', '2', '3', 'NaN', 'text'].map(cell),
  undefined,
  null,
  ...[
    ['0', '2'],
    ['-1', '1'],
    ['0.5', '3'],
  ].map((texts) => texts.map(cell)),
];
const ITEMS: Fields[] = VALUES.flatMap((en) => VALUES.map((mag) => ({ id: cell('1'), en, mag })));
const TREES = ITEMS.map((item) => toTree('photon', item, 'xml'));

function passing(predicate: Term) {
  return TREES.flatMap((tree, row) => (holds(predicate, { '.': tree }) ? [row] : []));
}

function needFor(predicate: Term) {
  return needOf(
    plan(printQuery({ is: 'items', leading: '', predicate, result: { is: 'path', from: '$p', steps: [] } })),
  );
}

function verdicts(narrow: Term, wide: Term) {
  const rows = new Set(passing(wide));
  return { claimed: covers(needFor(wide), needFor(narrow)), isTrue: passing(narrow).every((row) => rows.has(row)) };
}

test('whenever one filter is said to imply another, brute force agrees', () => {
  let claims = 0;
  const property = fc.property(randomRange(2, BOUNDS), randomRange(2, BOUNDS), (narrow, wide) => {
    const { claimed, isTrue } = verdicts(narrow, wide);
    claims += Number(claimed);
    return isTrue || !claimed;
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(claims).toBeGreaterThan(150);
});

test('between single comparisons, no implication is missed', () => {
  const property = fc.property(randomRange(0, BOUNDS), randomRange(0, BOUNDS), (narrow, wide) => {
    const { claimed, isTrue } = verdicts(narrow, wide);
    return claimed === isTrue;
  });
  fc.assert(property, { seed: 2, numRuns: 3000 });
});

test('a widened sieve passes the items of all its queries, also once its alternatives are merged', async () => {
  const [batch] = await read(printItems(ITEMS, 'xml'));
  const numbers = Array.from({ length: 60 }, (_, i) => String(i / 20));
  const equals = (name: string) =>
    fc.constantFrom(...numbers).map((text): Term => ({
      is: 'comparison',
      operator: '=',
      left: { is: 'path', from: '.', steps: [{ name }] },
      right: { is: 'number', text },
    }));
  const point = fc.record({
    is: fc.constant('and'),
    left: equals('en'),
    right: fc.oneof(equals('mag'), randomRange(0, numbers)),
  });
  const property = fc.property(fc.array(point, { minLength: 60, maxLength: 90 }), (predicates) => {
    const sieve = predicates.map(needFor).reduce((a, b) => unite(a, b));
    const rows = new Set(new SieveRunner(sieve).select(batch));
    expect(sieve.terms.length).toBeLessThanOrEqual(32);
    expect(predicates.flatMap(passing).filter((row) => !rows.has(row))).toEqual([]);
    expect(predicates.filter((predicate) => !covers(sieve, needFor(predicate)))).toEqual([]);
  });
  fc.assert(property, { seed: 3, numRuns: 20 });
});

test.each([
  ['[en > 1 and en < 2]', '$p/en', '[en >= 1 and en <= 2]', '$p/en', true],
  ['[en >= 1 and en < 2]', '$p/en', '[en > 1 and en <= 2]', '$p/en', false],
  ['[en = (1, 2)]', '$p/en', '[en < 1.5 or en > 1.7]', '$p/en', true],
  ['[band = "g" and en > 2]', '$p/en', '[band = "g"]', '$p/en', true],
  ['[band = "g"]', '$p/en', '[band = "r"]', '$p/en', false],
  ['[not(en < 1)]', '$p/en', '[en >= 1]', '$p/en', false],
  ['[id = 170587115523932323]', '$p/id', '[id = 170587115523932324]', '$p/id', false],
  ['[en > 2]', '$p/coord/ra', '[en > 1]', '$p/coord', true],
  ['[en > 2]', '$p/coord', '[en > 1]', '$p/coord/ra', false],
  ['[en > 2 and mag > 2]', '$p/en', '[en > 1]', '$p/en', false],
])('%s returning %s can be answered from %s returning %s: %s', (filter, result, widerFilter, widerResult, answer) => {
  const need = (test: string, value: string) => needOf(plan(`for $p in stream("s")${test} return ${value}`));
  expect(covers(need(widerFilter, widerResult), need(filter, result))).toBe(answer);
});
