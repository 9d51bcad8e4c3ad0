import { ONE_MEMBER_BETWEEN } from '#functions';
import {
  containsExpr,
  datasetsIn,
  expressionsOf,
  inputsOf,
  isPure,
  ITEM,
  usesIn,
  WHOLE_STREAM,
  type Clock,
  type Expr,
  type FieldsRead,
  type LogicalPlan,
  type Query,
  type Sieve,
} from '#plan';
import { normalizeTest, termsOf } from './implication.js';
import { unite } from './sieves.js';
import { NestedColumnCollector } from './nested-column-collector.js';
import { mayStandForItem, ColumnCollector } from './column-collector.js';

/** A query that reads more columns than this needs whole items. */
const COLUMNS_MAX = 200;

export function dependsOnLeadingSteps(expr: Expr): boolean {
  return containsExpr(expr, (part) => part.kind === 'path' && part.steps.some(mayStandForItem));
}

/**
 * A sieve can only use such expressions. It runs in a shared pipeline, which calls no plugin and might have another
 * version of a catalogue or region.
 */
function dependsOnItemAlone(expr: Expr): boolean {
  return usesIn(expr).length === 0 && datasetsIn(expr).length === 0 && !dependsOnLeadingSteps(expr);
}

export function columnsOf(expressions: readonly Expr[]): Sieve['columns'] {
  const uses = new ColumnCollector();
  for (const expr of expressions) uses.read(expr);
  return uses.isUnbounded ? WHOLE_STREAM.columns : uses.columns;
}

/** Lists the expressions whose values a stage reads. A count of the items themselves needs none of their values. */
function valuesReadBy(stage: LogicalPlan): Expr[] {
  if (stage.kind === 'apply' || stage.kind === 'hop') return [ITEM];
  if (stage.kind !== 'window') return expressionsOf(stage);
  const aggregates = stage.aggregates.filter(({ name, input }) => name !== 'count' || input.kind !== 'item');
  return expressionsOf({ ...stage, aggregates });
}

/** For each scan, lists the stages that its items go through, each with the index of the input that they arrive on. */
function routesOf(plan: LogicalPlan): [stage: LogicalPlan, stream: number][][] {
  if (plan.kind === 'scan') return [[[plan, 0]]];
  return inputsOf(plan).flatMap((input, stream) => routesOf(input).map((route) => route.concat([[plan, stream]])));
}

function clocksOf(stage: LogicalPlan, stream: number): Clock[] {
  if (stage.kind === 'join') return [{ time: normalizeTest(stage.members[stream].time), step: 1 }];
  return stage.kind === 'window' && stage.window.over === 'time'
    ? [{ time: normalizeTest(stage.window.time), step: stage.window.step }]
    : [];
}

/** What a query does with one stream's items, up to the first stage after which they are something else. */
interface ScanUsage extends FieldsRead {
  readonly tests: readonly Expr[];
  readonly last: readonly [stage: LogicalPlan, stream: number];
  readonly isOnItems: boolean;
}

/** Works out what a query does with the items of one scan. Gives undefined if it may read any part of them. */
function usageOf({ plan }: Query, scan: number, uses: ColumnCollector): ScanUsage | undefined {
  const route = routesOf(plan)[scan];
  // After this stage the rows are not the stream's items, or they depend on which items came before.
  const end = route.findIndex(([{ kind }]) => !['scan', 'descend', 'filter'].includes(kind));
  const [last, stream] = route[end];
  const member = last.kind === 'join' ? last.members[stream] : undefined;
  const tests: Expr[] = [];
  let isOnItems = true;
  let isBeforeImpure = true;
  for (const [stage] of route.slice(0, end + 1)) {
    const below = stage.kind === 'descend' ? uses.follow(stage.steps) : undefined;
    if (below) {
      uses.columns.push(below);
      isOnItems = false;
      break;
    }
    isBeforeImpure &&= expressionsOf(stage).every(isPure);
    if (stage.kind === 'filter' && isBeforeImpure) tests.push(stage.predicate);
    for (const expr of valuesReadBy(stage)) uses.read(expr);
  }
  if (uses.isUnbounded) return undefined;
  if (member && isOnItems) uses.columns.push(...member.columns.map((column) => [...column]));
  return { columns: uses.columns, steps: uses.steps, tests, last: route[end], isOnItems };
}

/** The fields that a reader has to decode for a query. */
export function fieldsReadBy(query: Query, scan = 0): FieldsRead {
  return usageOf(query, scan, new NestedColumnCollector()) ?? WHOLE_STREAM;
}

/** Gives a query's need: the narrowest sieve on which it is sure to give its usual results. `scan` picks the stream. */
export function needOf(query: Query, scan = 0): Sieve {
  const usage = usageOf(query, scan, new ColumnCollector());
  if (!usage) return WHOLE_STREAM;
  const { tests, steps, isOnItems } = usage;
  const [last, stream] = usage.last;
  const clocks = clocksOf(last, stream);
  const isInterval = last.kind === 'join' && last.members[stream].interval;
  // An interval event that fails the tests still ends the one before.
  const canDropItems = !isInterval && clocks.every(({ time }) => isOnItems && dependsOnItemAlone(time));
  const isUsable = (test: Expr): boolean =>
    test.kind !== 'item-named' &&
    !(test.kind === 'call' && test.name === ONE_MEMBER_BETWEEN) &&
    dependsOnItemAlone(test);
  const columns = new Map(usage.columns.map((column) => [JSON.stringify(column), column]));
  const terms = canDropItems ? termsOf({ kind: 'and', operands: tests }, isUsable) : [[]];
  // Uniting the two halves drops the repeated steps, and the columns that lie inside others.
  return unite(
    { terms, columns: [], steps: [], clocks: canDropItems ? clocks : [] },
    { terms: [], columns: columns.size > COLUMNS_MAX ? [[]] : [...columns.values()], steps, clocks: [] },
  );
}
