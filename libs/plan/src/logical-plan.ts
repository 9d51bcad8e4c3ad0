import { fingerprint, type Expr, type QualifiedName, type Step } from './expression.js';
import type { Place } from './query-error.js';

export const PLAN_VERSION = 1;

export type WindowSpec =
  | {
      readonly over: 'count';
      readonly size: number;
      readonly step: number;
      /** The rows are not items, but partial aggregates of this many items each. It divides the size and the step. */
      readonly pane?: number;
    }
  | {
      readonly over: 'time';
      readonly size: number;
      readonly step: number;
      readonly time: Expr;
      readonly lateness: number;
    }
  /** One window that closes when the stream ends. */
  | { readonly over: 'stream' };

export interface WindowAggregate {
  readonly name: string;
  /** Evaluated on each item; everything it yields is aggregated. */
  readonly input: Expr;
}

export interface Scan {
  readonly kind: 'scan';
  readonly stream: string;
  readonly at?: Place;
}

/** Replaces each row by the nodes that the steps, which have no predicates, reach from it. */
export interface Descend {
  readonly kind: 'descend';
  readonly input: LogicalPlan;
  readonly steps: readonly Step[];
  /** The query fails if a step turns out to name a field rather than the item. */
  readonly itemsOnly?: boolean;
}

export interface Filter {
  readonly kind: 'filter';
  readonly input: LogicalPlan;
  readonly predicate: Expr;
}

/** Yields a row per window and key, with the fields of `windowFields`. */
export interface Window {
  readonly kind: 'window';
  readonly input: LogicalPlan;
  readonly window: WindowSpec;
  readonly keys: readonly Expr[];
  readonly aggregates: readonly WindowAggregate[];
  /** It yields panes: the aggregates' states, for another window to merge, instead of their results. */
  readonly isPartial?: boolean;
}

/** Everything that `result` yields for a row is a result. */
export interface Construct {
  readonly kind: 'construct';
  readonly input: LogicalPlan;
  readonly result: Expr;
}

export type LogicalPlan = Scan | Descend | Filter | Window | Construct;

/** The element that encloses the results in XML. */
export interface ResultRoot extends QualifiedName {
  readonly attributes: readonly (QualifiedName & { readonly value: string })[];
}

/** A compiled query, as the catalogue stores it. */
export interface Query {
  readonly version: typeof PLAN_VERSION;
  readonly root: ResultRoot;
  readonly plan: Construct;
}

/** What a stream declares about the order of its items. */
export interface StreamTiming {
  readonly lateness?: number;
  readonly time?: Expr;
}

export const windowFields = {
  start: 'start',
  end: 'end',
  key: (index: number): string => `key${index + 1}`,
  aggregate: (index: number): string => `value${index + 1}`,
};

/** The plan's operators in the order in which an item meets them. */
export function stagesOf(plan: LogicalPlan): LogicalPlan[] {
  return plan.kind === 'scan' ? [plan] : [...stagesOf(plan.input), plan];
}

/** The expressions that a stage evaluates on each row. */
export function expressionsOf(stage: LogicalPlan): Expr[] {
  switch (stage.kind) {
    case 'scan':
    case 'descend':
      return [];
    case 'filter':
      return [stage.predicate];
    case 'window':
      return [
        ...stage.keys,
        ...stage.aggregates.map(({ input }) => input),
        ...(stage.window.over === 'time' ? [stage.window.time] : []),
      ];
    case 'construct':
      return [stage.result];
  }
}

export function scanOf(plan: LogicalPlan): Scan {
  return plan.kind === 'scan' ? plan : scanOf(plan.input);
}

/** Lateness is in the unit of the stream's time path, so windows over other paths don't get it. */
export function withTiming(query: Query, { lateness = 0, time }: StreamTiming): Query {
  const apply = (plan: LogicalPlan): LogicalPlan => {
    if (plan.kind === 'scan') return plan;
    if (plan.kind !== 'window' || plan.window.over !== 'time') return { ...plan, input: apply(plan.input) };
    const applies = time === undefined || fingerprint(time) === fingerprint(plan.window.time);
    return applies ? { ...plan, window: { ...plan.window, lateness } } : plan;
  };
  return { ...query, plan: { ...query.plan, input: apply(query.plan.input) } };
}
