import type { Expr, Predicate, PathStep } from '#plan';
import { ColumnCollector } from './column-collector.js';

/** No field has this name, so a column that ends with it asks for the nodes above it, but for none of their fields. */
const NO_FIELD = '';

function isNamedChild({ axis, node, name, leading }: PathStep): boolean {
  return axis === 'child' && node === 'element' && name !== undefined && leading === undefined;
}

/**
 * Collects columns inside loops and predicates too, so that a test on an alert's history needs only the fields it
 * names. That suits a reader, which keeps each member of a list even if no field of it is wanted. A sieve doesn't.
 */
export class NestedColumnCollector extends ColumnCollector {
  /** For each variable, the column of the nodes that it stands for. */
  readonly #bound = new Map<number, string[]>();

  override read(expr: Expr): void {
    const column = this.#reach(expr);
    if (column) return void this.columns.push(column);
    if (expr.kind !== 'for' && expr.kind !== 'some') return super.read(expr);
    const members = this.#reach(expr.input);
    if (members) this.#bind(expr.variable, members);
    else this.read(expr.input);
    this.read(expr.body);
  }

  /** Gives the column of an expression's nodes, if there is one, and collects what the predicates on the way read. */
  #reach(expr: Expr): string[] | undefined {
    if (expr.kind === 'variable') return this.#bound.get(expr.variable);
    if (expr.kind === 'select') {
      const candidates = this.#reach(expr.input);
      if (candidates) this.#test(expr.predicate, candidates);
      return candidates;
    }
    if (expr.kind !== 'path' || !expr.steps.every(isNamedChild)) return undefined;
    let column = expr.input.kind === 'item' ? [] : this.#reach(expr.input);
    if (!column) return undefined;
    for (const { name, predicates } of expr.steps) {
      column = [...column, name as string];
      for (const predicate of predicates) this.#test(predicate, column);
    }
    return column;
  }

  #test({ variable, test }: Predicate, column: string[]): void {
    this.#bind(variable, column);
    this.read(test);
  }

  #bind(variable: number, column: string[]): void {
    this.#bound.set(variable, column);
    this.columns.push([...column, NO_FIELD]);
  }
}
