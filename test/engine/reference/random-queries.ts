import fc from 'fast-check';
import { DATES, IDS, NUMBERS, WORDS } from './random-items.js';
import type { Aggregate, ItemQuery, Path, Step, Term, WindowQuery } from './syntax.js';

/** A node in scope: its variable or ".", and whether it is an item, one of its points, or a leaf. */
type Binding = readonly [from: string, kind: 'item' | 'pt' | 'leaf'];
type Scope = readonly Binding[];
type Terms = fc.Arbitrary<Term>;

const LEAVES = { item: ['en', 'en', 'mag', 'id', 'name', 'seen', 'tag'], pt: ['m', 'f'] };
const AGGREGATES: Aggregate[] = ['count', 'min', 'max', 'sum', 'avg', 'stddev', 'stddev-pop'];

/** The grammar is recursive, so a choice is only built once it is made. */
function oneOf<Value>(...choices: (() => fc.Arbitrary<Value>)[]): fc.Arbitrary<Value> {
  return fc.nat(choices.length - 1).chain((index) => choices[index]());
}

function is<const Kinds extends string[]>(...kinds: Kinds): fc.Arbitrary<Kinds[number]> {
  return fc.constantFrom(...kinds);
}

function within(scope: Scope, binding: Binding): Scope {
  return [binding, ...scope.filter(([from]) => from !== binding[0])];
}

function step(name: string, scope: Scope, depth: number): fc.Arbitrary<Step> {
  if (depth <= 0) return fc.constant({ name });
  const predicate = oneOf<Step['predicate']>(
    () => fc.constant(undefined),
    () => fc.constantFrom(1, 2, 'last()' as const),
    () => condition(within(scope, ['.', name === 'pt' ? 'pt' : 'leaf']), depth - 1),
  );
  return fc.record({ name: is(name), predicate });
}

function path(from: string, names: readonly string[], scope: Scope, depth: number): fc.Arbitrary<Path> {
  return fc.record({
    is: is('path'),
    from: is(from),
    steps: fc.tuple(...names.map((name) => step(name, scope, depth))),
  });
}

function leafPath(scope: Scope, depth: number): fc.Arbitrary<Path> {
  return fc.constantFrom(scope[0], ...scope).chain(([from, kind]) => {
    const routes = kind === 'leaf' ? [[]] : LEAVES[kind].map((name) => [name]);
    if (kind === 'item') routes.push(['pt', 'm'], ['pt', 'f']);
    return fc.constantFrom(...routes).chain((names) => path(from, names, scope, depth));
  });
}

function loop(kind: 'some' | 'every' | 'for', scope: Scope, depth: number, body: typeof condition): Terms {
  const variable = `$x${depth}`;
  const over = (input: fc.Arbitrary<Path>, of: Binding[1]): Terms =>
    fc.record({ is: is(kind), variable: is(variable), input, body: body(within(scope, [variable, of]), depth - 1) });
  const [item] = scope.find(([, of]) => of === 'item') ?? [];
  const overLeaves = (): Terms => over(leafPath(scope, depth - 1), 'leaf');
  return item ? oneOf(overLeaves, () => over(path(item, ['pt'], scope, depth - 1), 'pt')) : overLeaves();
}

function aggregate(names: readonly Aggregate[], scope: Scope, depth: number): Terms {
  return fc.record({ is: is('aggregate'), name: is(...names), operand: leafPath(scope, depth - 1) });
}

const literal: Terms = fc.record({ is: is('number'), text: is(...NUMBERS, ...IDS.slice(0, 2)) });

function operand(scope: Scope, depth: number): Terms {
  if (depth <= 0) return leafPath(scope, 0);
  return oneOf(
    () => leafPath(scope, 0),
    () => leafPath(scope, depth),
    // Rounding could tip a comparison of the other aggregates either way.
    () => aggregate(AGGREGATES.slice(0, 3), scope, depth),
    () =>
      fc.record({
        is: is('arithmetic'),
        operator: is('+', '-', '*', 'div', 'idiv', 'mod'),
        left: operand(scope, depth - 1),
        right: fc.oneof(literal, operand(scope, depth - 1)),
      }),
  );
}

function comparison(scope: Scope, depth: number): Terms {
  const word = fc.record({ is: is('string'), text: is(...WORDS, ...DATES) });
  const other = fc.oneof({ weight: 3, arbitrary: literal }, word, { weight: 2, arbitrary: operand(scope, depth) });
  return fc
    .tuple(is('=', '!=', '<', '<=', '>', '>='), operand(scope, depth), other, fc.boolean())
    .map(([operator, a, b, swap]) => ({ is: 'comparison', operator, left: swap ? b : a, right: swap ? a : b }));
}

function condition(scope: Scope, depth: number): Terms {
  if (depth <= 0) return comparison(scope, 0);
  const simpler = (): Terms => condition(scope, depth - 1);
  return oneOf(
    () => comparison(scope, 0),
    () => comparison(scope, depth),
    () => fc.record({ is: is('and', 'or'), left: simpler(), right: simpler() }),
    () => fc.record({ is: is('not'), operand: simpler() }),
    () => fc.oneof(leafPath(scope, depth), fc.record({ is: is('exists', 'empty'), operand: leafPath(scope, depth) })),
    () => is('some', 'every').chain((kind) => loop(kind, scope, depth, condition)),
  );
}

function result(scope: Scope, depth: number): Terms {
  if (depth <= 0) return operand(scope, 1);
  const simpler = (): Terms => result(scope, depth - 1);
  const wrapped = (parts: fc.Arbitrary<Term[]>): Terms =>
    fc.record({ is: is('element'), name: is('r'), attribute: fc.option(operand(scope, 1), { nil: undefined }), parts });
  return oneOf(
    () => operand(scope, depth),
    () => condition(scope, depth),
    () => wrapped(fc.tuple(aggregate(AGGREGATES, scope, depth))),
    () => wrapped(fc.array(simpler(), { maxLength: 3 })),
    () => fc.record({ is: is('if'), condition: condition(scope, depth - 1), then: simpler(), otherwise: simpler() }),
    () => loop('for', scope, depth, result),
  );
}

function maybeCondition(from: string): fc.Arbitrary<Term | undefined> {
  return fc.option(condition([[from, 'item']], 2), { nil: undefined, freq: 2 });
}

export const randomItemQuery: fc.Arbitrary<ItemQuery> = fc.record({
  is: is('items'),
  leading: is('', '/photon', '/photons/photon'),
  predicate: maybeCondition('.'),
  where: maybeCondition('$p'),
  result: result([['$p', 'item']], 3),
});

const windowAggregate = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ name: is(...AGGREGATES), fields: fc.constantFrom(['en'], ['id'], ['seen'], ['pt', 'm']) }),
  },
  fc.record({ name: is('count'), fields: fc.constantFrom([], ['pt']) }),
);

export const randomWindowQuery: fc.Arbitrary<WindowQuery> = fc
  .record({
    over: is('time', 'time', 'time', 'count', 'count', 'stream'),
    size: fc.integer({ min: 1, max: 14 }),
    step: fc.option(fc.integer({ min: 1, max: 5 }), { nil: undefined }),
    keys: fc.constantFrom([], [], ['name'], ['id'], ['band', 'name']),
    isBound: fc.boolean(),
    hasBars: fc.boolean(),
    predicate: maybeCondition('.'),
    aggregates: fc.array(windowAggregate, { minLength: 1, maxLength: 4 }),
  })
  .map(({ step, ...query }) => {
    // Large count windows would seldom fill.
    const size = query.over === 'count' ? Math.ceil(query.size / 2) : query.size;
    return { ...query, is: 'window', size, step: step ?? size, isBound: query.isBound && query.over !== 'stream' };
  });
