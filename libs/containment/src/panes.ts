import { oncePerObject } from '#common';
import {
  conjunctsOf,
  datasetsOf,
  fieldStep,
  fingerprint,
  ignoresCase,
  ITEM,
  pathFrom,
  scanOf,
  scansOf,
  stagesOf,
  usesOf,
  windowFields,
  type Expr,
  type LogicalPlan,
  type Query,
  type Window,
  type WindowAggregate,
} from '#plan';
import { normalizeTest } from './implication.js';

/** Each of these aggregates keeps the same state as the one that it is mapped to. */
const SAME_STATE: Record<string, string | undefined> = { avg: 'sum', 'sql:sum': 'sum', 'stddev-pop': 'stddev' };

type CountWindow = Window & { readonly window: { readonly over: 'count' } };

/** Finds a count window that can be shared. Those of queries with plugins, catalogues, regions or joins can't. */
function countWindowOf(query: Query): CountWindow | undefined {
  if (usesOf(query).length > 0 || datasetsOf(query).length > 0 || scansOf(query.plan).length > 1) return undefined;
  return stagesOf(query.plan).find(
    (stage): stage is CountWindow => stage.kind === 'window' && stage.window.over === 'count',
  );
}

function stateKeyOf({ name, input }: WindowAggregate): string {
  return fingerprint([SAME_STATE[name] ?? name, input]);
}

/** A filter's key doesn't depend on the order of its tests. */
function stageKeyOf(stage: LogicalPlan): unknown {
  if (stage.kind !== 'filter') return fingerprint({ ...stage, input: undefined });
  const tests = conjunctsOf(stage.predicate).map((test) => fingerprint([normalizeTest(test), ignoresCase(test)]));
  return tests.sort();
}

/** Gives a key that is equal for windows which hold exactly the same items, and read the same values of them. */
const contentOf = oncePerObject(({ input, keys, groupsMissing, aggregates }: Window): string => {
  const values = new Set(aggregates.map((aggregate) => fingerprint(aggregate.input)));
  return JSON.stringify([stagesOf(input).map(stageKeyOf), fingerprint([keys, groupsMissing]), [...values].sort()]);
});

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

/** Gives a query for the largest panes from which a query's count windows can be merged, if it has such windows. */
export function panesFor(query: Query): Query | undefined {
  const window = countWindowOf(query);
  if (!window) return undefined;
  const size = greatestCommonDivisor(window.window.size, window.window.step);
  const aggregates = [...new Map(window.aggregates.map((aggregate) => [stateKeyOf(aggregate), aggregate])).values()];
  const input: Window = { ...window, window: { over: 'count', size, step: size }, aggregates, isPartial: true };
  return { ...query, plan: { kind: 'construct', input, result: ITEM } };
}

/** Gives the rest of a query that runs on the rows of `panes`, from the same position. Undefined if they don't fit. */
export function remainderAfter(panes: Query, query: Query): Query | undefined {
  const given = countWindowOf(panes);
  const wanted = countWindowOf(query);
  if (!given || !wanted) return undefined;
  const pane = given.window.size;
  const { size, step } = wanted.window;
  if (size % pane !== 0 || step % pane !== 0 || contentOf(given) !== contentOf(wanted)) return undefined;
  const places = wanted.aggregates.map((aggregate) => given.aggregates.map(stateKeyOf).indexOf(stateKeyOf(aggregate)));
  if (places.includes(-1)) return undefined;

  const field = (name: string): Expr => pathFrom(ITEM, [fieldStep(name)]);
  const merging: Window = {
    kind: 'window',
    input: scanOf(wanted),
    window: { over: 'count', size, step, pane },
    keys: wanted.keys.map((_, i) => field(windowFields.key(i))),
    aggregates: wanted.aggregates.map(({ name }, i) => ({ name, input: field(windowFields.aggregate(places[i])) })),
  };
  const replace = (plan: LogicalPlan): LogicalPlan =>
    plan === wanted || plan.kind === 'scan' ? merging : { ...plan, input: replace(plan.input) };
  return { ...query, plan: { ...query.plan, input: replace(query.plan.input) } };
}
