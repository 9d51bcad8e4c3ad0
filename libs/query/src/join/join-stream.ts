import {
  datasetsIn,
  dependsOn,
  ITEM,
  substitute,
  usesIn,
  type Expr,
  type LogicalPlan,
  type QueryLocation,
} from '#plan';
import type { Timing } from '../tables.js';

/** A stream in a join. Tests name its item by `variable`. */
export interface JoinStream {
  readonly variable: number;
  readonly name: string;
  readonly plan: LogicalPlan;
  readonly timing: Timing;
  readonly at?: QueryLocation;
}

export function membersIn(expr: Expr, streams: readonly JoinStream[]): number[] {
  return streams.flatMap(({ variable }, member) => (dependsOn(expr, variable) ? [member] : []));
}

/** If the join can evaluate an expression on one member's item alone, gives that member and the expression on it. */
export function ownerOf(expr: Expr, streams: readonly JoinStream[]): [member: number, own: Expr] | undefined {
  const members = membersIn(expr, streams);
  if (members.length !== 1 || usesIn(expr).length > 0 || datasetsIn(expr).length > 0) return undefined;
  return [members[0], substitute(expr, streams[members[0]].variable, ITEM)];
}
