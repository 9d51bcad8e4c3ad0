import { datasetsIn, dependsOn, ITEM, substitute, usesIn, type Expr, type LogicalPlan, type Place } from '#plan';
import type { Timing } from '../tables.js';

/** A stream in a join. Tests name its item by `variable`. */
export interface JoinSource {
  readonly variable: number;
  readonly name: string;
  readonly plan: LogicalPlan;
  readonly timing: Timing;
  readonly at?: Place;
}

export function membersIn(expr: Expr, sources: readonly JoinSource[]): number[] {
  return sources.flatMap(({ variable }, member) => (dependsOn(expr, variable) ? [member] : []));
}

/** The one member that an expression reads, and the expression on that member's item; if the join can evaluate it. */
export function ownerOf(expr: Expr, sources: readonly JoinSource[]): [member: number, own: Expr] | undefined {
  const members = membersIn(expr, sources);
  if (members.length !== 1 || usesIn(expr).length > 0 || datasetsIn(expr).length > 0) return undefined;
  return [members[0], substitute(expr, sources[members[0]].variable, ITEM)];
}
