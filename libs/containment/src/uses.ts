import { operandsOf, type Expr, type Step } from '#plan';

/** What such a step means can depend on the items before, which a sieve may have dropped. */
export function mayStandForItem(step: Step): boolean {
  return step.leading !== undefined && !step.leading.needsValue;
}

/** Gathers the columns that expressions read, and the leading steps on whose meaning that rests. */
export class Uses {
  readonly columns: string[][] = [];
  readonly steps: Step[] = [];
  /** A leading step searches the whole item, and may find the item itself. */
  isUnbounded = false;

  /** The names down to the first step that needs more than a name. Undefined if all steps stand for the item. */
  follow(steps: readonly Step[]): string[] | undefined {
    const leading = steps.filter((step) => step.leading);
    this.isUnbounded ||= leading.some(({ axis }) => axis !== 'child');
    for (const { axis, node, name, uri, leading: role } of leading)
      this.steps.push({ axis, node, name, uri, leading: role, predicates: [] });
    if (steps.some((step) => mayStandForItem(step) && step.predicates.length > 0)) return [];
    const inside = steps.filter((step) => !mayStandForItem(step));
    const names: string[] = [];
    for (const { axis, node, name, predicates } of inside) {
      if (axis !== 'child' || name === undefined) break;
      names.push(node === 'attribute' ? `@${name}` : name);
      if (predicates.length > 0) break;
    }
    return inside.length === 0 ? undefined : names;
  }

  /** No step leads upwards, so a variable's paths stay inside what was kept for the variable. */
  read(expr: Expr): void {
    const isFromItem = expr.kind === 'path' && expr.input.kind === 'item';
    if (expr.kind === 'item') this.columns.push([]);
    if (expr.kind === 'item-named') this.columns.push([expr.names[0]]);
    if (isFromItem) this.columns.push(this.follow(expr.steps) ?? []);
    for (const operand of operandsOf(expr).slice(isFromItem ? 1 : 0)) this.read(operand);
  }
}
