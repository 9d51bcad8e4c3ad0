import type { Expr, QualifiedName, PathStep } from './expression.js';
import type { Positions } from './flow.js';
import type { JoinSpec } from './join.js';
import type { PluginUse, PluginSlot } from './plugin.js';
import type { QueryLocation } from './query-error.js';
import { isSameValue } from './sameness.js';
import type { LatePolicy } from './stream-declaration.js';

export const PLAN_VERSION = 1;

export type WindowSpec =
  | {
      readonly over: 'count';
      readonly size: number;
      readonly step: number;
      /** The input rows are panes: partial aggregates of this many items each. It divides the size and the step. */
      readonly pane?: number;
    }
  | {
      readonly over: 'time';
      readonly size: number;
      readonly step: number;
      readonly time: Expr;
      readonly lateness: number;
      /** The user has declared how late an item may be, so the windows close by the clock on finite input too. */
      readonly isLatenessDeclared?: boolean;
      /** A late item is left out, where it would otherwise correct its windows. */
      readonly dropsLate?: boolean;
    }
  /** One window that closes when the stream ends. */
  | { readonly over: 'stream' };

/** The aggregate that keeps the values themselves, for a plugin. Its input is a sequence with an operand for each column. */
export const COLLECT = 'collect';

export interface WindowAggregate {
  readonly name: string;
  /** This is evaluated on each item, and everything that it yields is aggregated. */
  readonly input: Expr;
  /** The columns that `COLLECT` keeps. */
  readonly columns?: readonly PluginSlot[];
}

export interface Scan {
  readonly kind: 'scan';
  readonly stream: string;
  /** The scan feeds interval events to a join, which needs the event that is in force, however old that is. */
  readonly steers?: boolean;
  /** Where the stream ended when a replay began. The items before that are finite input. */
  readonly finiteUntil?: Positions;
  readonly at?: QueryLocation;
}

/** Replaces each row by the nodes that the steps, which have no predicates, reach from it. */
export interface Descend {
  readonly kind: 'descend';
  readonly input: LogicalPlan;
  readonly steps: readonly PathStep[];
  /** The query fails if a step turns out to name a field rather than the item. */
  readonly itemsOnly?: boolean;
}

export interface Filter {
  readonly kind: 'filter';
  readonly input: LogicalPlan;
  readonly predicate: Expr;
}

/** Yields a row for each window and key, with the fields of `windowFields`. */
export interface Window {
  readonly kind: 'window';
  readonly input: LogicalPlan;
  readonly window: WindowSpec;
  readonly keys: readonly Expr[];
  /** As in SQL, the items that lack a key are a group. */
  readonly groupsMissing?: boolean;
  readonly aggregates: readonly WindowAggregate[];
  /** The window yields panes instead of results. A pane has the aggregates' states, for another window to merge. */
  readonly isPartial?: boolean;
}

/** Everything that `result` yields for a row is a result. */
export interface Construct {
  readonly kind: 'construct';
  readonly input: LogicalPlan;
  readonly result: Expr;
}

/** Where an operator's output goes in the items that it writes. */
export interface OutputTarget {
  /** The output's index among the declared outputs. */
  readonly output: number;
  /** If the output is a list, only the member with this index is written. */
  readonly member?: number;
  readonly path: readonly string[];
  /** The output goes before its siblings rather than after them. */
  readonly isFirst?: boolean;
}

/** Puts each output under its own name, at the item's end. */
export function defaultTargets(outputs: readonly PluginSlot[]): OutputTarget[] {
  return outputs.map(({ name }, output) => ({ output, path: [name] }));
}

/** Runs a plugin's stream operator, or its function on each item. */
export interface Apply {
  readonly kind: 'apply';
  readonly input: LogicalPlan;
  /** The operator's streams after the first. */
  readonly sides: readonly LogicalPlan[];
  readonly use: PluginUse;
  /** For each stream, the expression that gives each declared input. */
  readonly operands: readonly (readonly Expr[])[];
  readonly targets: readonly OutputTarget[];
  /** The index of the stream whose items `forward` may pass on. Without it, items of any stream may be. */
  readonly enriches?: number;
}

/** Keeps the first row with this name, and then every `step`-th. Rows with other names all pass. */
export interface Hop {
  readonly kind: 'hop';
  readonly input: LogicalPlan;
  readonly name: string;
  readonly step: number;
}

/** Yields rows that have an item of each member as their children. */
export interface Join extends JoinSpec {
  readonly kind: 'join';
  readonly input: LogicalPlan;
  /** The members after the first. */
  readonly sides: readonly LogicalPlan[];
}

export type LogicalPlan = Scan | Descend | Filter | Window | Construct | Apply | Hop | Join;

/** The element that encloses the results in XML. */
export interface ResultRoot extends QualifiedName {
  readonly attributes: readonly (QualifiedName & { readonly value: string })[];
}

export const DEFAULT_ROOT: ResultRoot = { name: 'results', attributes: [] };

/** A compiled query, as the metastore stores it. */
export interface Query {
  readonly version: typeof PLAN_VERSION;
  readonly root: ResultRoot;
  readonly plan: Construct;
}

/** What a stream declares about the order of its items. */
interface StreamTiming {
  readonly lateness?: number;
  readonly late?: LatePolicy;
  readonly time?: Expr;
}

export const windowFields = {
  start: 'start',
  end: 'end',
  revision: 'revision',
  key: (index: number): string => `key${index + 1}`,
  aggregate: (index: number): string => `value${index + 1}`,
};

/** Lists a plan's stages in the order in which an item of its first stream meets them. */
export function stagesOf(plan: LogicalPlan): LogicalPlan[] {
  return plan.kind === 'scan' ? [plan] : [...stagesOf(plan.input), plan];
}

export function inputsOf(stage: LogicalPlan): LogicalPlan[] {
  if (stage.kind === 'scan') return [];
  return stage.kind === 'join' || stage.kind === 'apply' ? [stage.input, ...stage.sides] : [stage.input];
}

/** Lists the stages of all of a plan's streams, each after its inputs. */
export function allStagesOf(plan: LogicalPlan): LogicalPlan[] {
  const stages: LogicalPlan[] = [];
  const visit = (stage: LogicalPlan): void => {
    inputsOf(stage).forEach(visit);
    stages.push(stage);
  };
  visit(plan);
  return stages;
}

/** Lists the expressions that a stage evaluates on each row. For those of a join, see `expressionsOfMember`. */
export function expressionsOf(stage: LogicalPlan): Expr[] {
  switch (stage.kind) {
    case 'scan':
    case 'descend':
    case 'hop':
    case 'join':
      return [];
    case 'apply':
      return stage.operands.flat();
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

/** The streams that a plan reads. A runner numbers its inputs in this order. */
export function scansOf(plan: LogicalPlan): Scan[] {
  return allStagesOf(plan).filter((stage) => stage.kind === 'scan');
}

/** Rewrites each stage but the final `construct`, with a stage's inputs rewritten before the stage itself. */
export function mapStages(query: Query, change: (stage: LogicalPlan) => LogicalPlan): Query {
  const visit = (plan: LogicalPlan): LogicalPlan => {
    if (plan.kind === 'scan') return change(plan);
    const input = visit(plan.input);
    return change('sides' in plan ? { ...plan, input, sides: plan.sides.map(visit) } : { ...plan, input });
  };
  return { ...query, plan: { ...query.plan, input: visit(query.plan.input) } };
}

/** Applies the streams' settings to time windows. Lateness has the time path's unit, so other paths don't get it. */
export function withTiming(query: Query, timingOf: (stream: string) => StreamTiming): Query {
  return mapStages(query, (plan) => {
    if (plan.kind !== 'window' || plan.window.over !== 'time') return plan;
    const { lateness, time } = timingOf(scanOf(plan).stream);
    const applies = lateness !== undefined && (time === undefined || isSameValue(time, plan.window.time));
    const dropsLate = scansOf(plan).some(({ stream }) => timingOf(stream).late === 'drop');
    const window = {
      ...plan.window,
      ...(applies && { lateness: Math.max(lateness, plan.window.lateness), isLatenessDeclared: true }),
      ...(dropsLate && { dropsLate }),
    };
    return { ...plan, window };
  });
}

/**
 * Marks what a replay has to treat as finite input. `ends` has an entry for each scan, which is undefined if that scan
 * starts at its stream's end. Only time windows and joins can tell, so other queries stay as they are.
 */
export function withFiniteInput(query: Query, ends: readonly (Positions | undefined)[]): Query {
  const readsTimes = (stage: LogicalPlan): boolean =>
    stage.kind === 'join' || (stage.kind === 'window' && stage.window.over === 'time');
  if (!allStagesOf(query.plan).some(readsTimes)) return query;
  let scan = 0;
  return mapStages(query, (plan) => (plan.kind === 'scan' ? { ...plan, finiteUntil: ends[scan++] } : plan));
}

export function withJoinItems(query: Query, capacity: number | undefined): Query {
  return mapStages(query, (plan) => (plan.kind === 'join' && capacity !== undefined ? { ...plan, capacity } : plan));
}
