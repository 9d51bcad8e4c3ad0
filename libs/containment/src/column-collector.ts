import { operandsOf, type Expr, type PathStep } from '#plan';

/** Whether a step may name the item itself. That can depend on earlier items, which a sieve may have dropped. */
export function mayStandForItem(step: PathStep): boolean {
  return step.leading !== undefined && !step.leading.needsValue;
}

/** Collects the columns that expressions read, and the leading steps whose meaning those columns depend on. */
export class ColumnCollector {
  readonly columns: string[][] = [];
  readonly steps: PathStep[] = [];
  /** This is set if a leading step searches the whole item, and so may find the item itself. */
  isUnbounded = false;

  /** Gives a path's names, up to the first step that needs more than a name. Undefined if all steps name the item. */
  follow(steps: readonly PathStep[]): string[] | undefined {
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

  /** Collects the paths from the item. No step leads upwards, so a variable's paths stay inside the columns kept. */
  read(expr: Expr): void {
    const isFromItem = expr.kind === 'path' && expr.input.kind === 'item';
    if (expr.kind === 'item') this.columns.push([]);
    if (expr.kind === 'item-named') this.columns.push([expr.names[0]]);
    if (isFromItem) this.columns.push(this.follow(expr.steps) ?? []);
    for (const operand of operandsOf(expr).slice(isFromItem ? 1 : 0)) this.read(operand);
  }
}
