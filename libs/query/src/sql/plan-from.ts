import {
  dependsOn,
  isSameValue,
  ITEM,
  QueryError,
  reachesOf,
  substitute,
  type Expr,
  type LogicalPlan,
  type QueryLocation,
  type WindowSpec,
} from '#plan';
import { call, filtered, guarded } from '../expressions/build.js';
import { indexCatalogs } from '../passes/index-catalogs.js';
import { planJoin } from '../join/plan-join.js';
import type { BoundTable } from './names.js';

/** A table with the conditions of its LEFT JOIN, if it has one. */
export interface FromTable extends BoundTable {
  /** The plan that yields a stream's items. */
  readonly plan: LogicalPlan;
  readonly leftOn?: readonly Expr[];
  readonly at: QueryLocation;
}

type Lateness = Pick<WindowSpec & { over: 'time' }, 'lateness' | 'isLatenessDeclared'>;

/** The streams of a FROM clause, joined and filtered. */
export interface FromRows {
  readonly plan: LogicalPlan;
  readonly hasCatalogs: boolean;
  /** Rewrites an expression over the tables for a row of the plan, with a value for each match in the catalogues. */
  readonly each: (expr: Expr) => Expr;
  /** Says how far a time can lag behind the latest time in the plan's rows. */
  readonly latenessOf: (time: Expr) => Lateness;
}

function planStreams(
  streams: readonly FromTable[],
  tests: readonly Expr[],
  reads: readonly Expr[],
): Omit<FromRows, 'hasCatalogs'> {
  const timeIn = (time: Expr, { variable }: FromTable): Expr => substitute(time, variable, ITEM);
  if (streams.length === 1) {
    const [{ timing }] = streams;
    const each = (expr: Expr): Expr => timeIn(expr, streams[0]);
    const latenessOf = (time: Expr): Lateness =>
      timing.lateness !== undefined && (!timing.time || isSameValue(each(time), timing.time))
        ? { lateness: timing.lateness, isLatenessDeclared: true }
        : { lateness: 0 };
    return { plan: filtered(streams[0].plan, ...tests.map(each)), each, latenessOf };
  }
  const named = streams.map((own) => ({ ...own, name: own.alias.text }));
  const { join, plan, bind } = planJoin(named, tests, reads);
  const latenessOf = (time: Expr): Lateness => {
    const member = streams.findIndex((own, i) => isSameValue(timeIn(time, own), join.members[i].time));
    const reaches = reachesOf(streams.length, join.links, () => Infinity)[member] ?? [];
    return { lateness: Math.max(0, ...reaches.filter(Number.isFinite)) };
  };
  return { plan, each: bind, latenessOf };
}

/** Wraps `body` in a loop over each catalogue. Each test goes in the outermost loop that has all of its tables. */
function overCatalogs(catalogs: readonly FromTable[], tests: readonly Expr[], body: Expr): Expr {
  return catalogs.reduceRight((inner, { variable, table, leftOn, at }, i) => {
    const own = tests.filter((test) => catalogs.findLastIndex((catalog) => dependsOn(test, catalog.variable)) === i);
    const rows: Expr = { kind: 'catalog', label: table.name, at };
    const predicate = leftOn && { variable, test: { kind: 'and' as const, operands: leftOn } };
    const matches = predicate && call('sql:or-null-row', { kind: 'select', input: rows, predicate });
    return { kind: 'for', variable, input: matches ?? rows, body: guarded(own, inner) };
  }, body);
}

/** Plans a FROM clause with its tests. `reads` are the expressions that will be given to `each`. */
export function planFrom(tables: readonly FromTable[], tests: readonly Expr[], reads: readonly Expr[]): FromRows {
  const streams = tables.filter(({ table }) => table.kind === 'stream');
  const catalogs = tables.filter(({ table }) => table.kind === 'catalog');
  if (streams.length === 0)
    throw new QueryError(`A query reads a stream, and "${tables[0].table.name}" is a catalogue.`, tables[0].at);
  const outer = streams.find(({ leftOn }) => leftOn);
  if (outer) throw new QueryError('Only a catalogue can follow LEFT JOIN.', outer.at);
  const isOfCatalog = (test: Expr): boolean => catalogs.some(({ variable }) => dependsOn(test, variable));
  const later = [...tests.filter(isOfCatalog), ...catalogs.flatMap(({ leftOn = [] }) => leftOn), ...reads];
  const own = tests.filter((test) => !isOfCatalog(test)).map(indexCatalogs);
  const { plan, each, latenessOf } = planStreams(streams, own, later);
  const eachMatch = (expr: Expr): Expr => each(indexCatalogs(overCatalogs(catalogs, tests, expr)));
  return { plan, hasCatalogs: catalogs.length > 0, each: eachMatch, latenessOf };
}
