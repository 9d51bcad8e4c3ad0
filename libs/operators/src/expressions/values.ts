import { atomize, isNumeric, isPresent, Node, textOf, type Atomic, type Item, type Numeric } from '#batch';
import { ARITHMETIC, FUNCTIONS, toNumeric } from '#functions';
import { printExpr, type Expr } from '#plan';
import type { Reason } from '../problems.js';
import { nodesOf } from '../result-size.js';
import { columnOf, isPlain, pathInVariable } from './columns.js';
import type { Compiler, Evaluate, Scope } from './scope.js';

const NAME_CHARACTERS_MAX = 80;

/** Reports a problem with an expression, which is only printed once there is one. */
export function reporter(expr: Expr, complaint: string): (scope: Scope, example?: Atomic | Reason) => undefined {
  let message: string | undefined;
  return (scope, example) => {
    message ??= `${printExpr(expr).slice(0, NAME_CHARACTERS_MAX)} ${complaint}`;
    const isReason = typeof example === 'object' && 'reason' in example;
    scope.report(message, isReason || example === undefined ? example : textOf(example));
    return undefined;
  };
}

export function notANumber(expr: Expr): ReturnType<typeof reporter> {
  return reporter(expr, 'is no number and counts as missing');
}

/** XQuery's effective boolean value, in which missing nodes don't count. */
export function truthOf(items: readonly Item[]): boolean {
  const first = items.find(isPresent);
  if (first === undefined || typeof first === 'boolean') return first ?? false;
  // JSON's false and FITS's F are nodes too, but `where $a/flag` must not let them pass.
  if (first instanceof Node)
    return items.some(
      (item) => isPresent(item) && !(item instanceof Node && item.shape.leaf?.type === 'boolean' && !item.value()),
    );
  return isNumeric(first) ? Number(first) !== 0 : textOf(first) !== '';
}

/** An item's value, paid for, since whatever takes a value may go through all its text. */
export function valueOf(scope: Scope, item: Item): Atomic | undefined {
  if (item instanceof Node) scope.work.spend(nodesOf(item.shape));
  else scope.work.spendOnText(lengthOf(item));
  return atomize(item);
}

/** The length of a value that is text; 0 for the others, which are all short. */
export function lengthOf(value: Atomic): number {
  return typeof value === 'string' || typeof value === 'object' ? textOf(value).length : 0;
}

/** The values that aren't missing. */
export function compileValues(expr: Expr, compiler: Compiler): Evaluate<Atomic[]> {
  const items = compiler.valued(expr);
  return (scope) => {
    const values: Atomic[] = [];
    for (const item of items(scope)) {
      const value = valueOf(scope, item);
      if (value !== undefined) values.push(value);
    }
    return values;
  };
}

export function compileValue(expr: Expr, compiler: Compiler): Evaluate<Atomic | undefined> {
  const values = compileValues(expr, compiler);
  const several = reporter(expr, 'has several values where one is needed, and counts as missing');
  return (scope) => {
    const found = values(scope);
    return found.length > 1 ? several(scope) : found[0];
  };
}

/** For a plain path from the item or from a variable, its one number. NaN where that needs a closer look. */
function quickNumberOf(expr: Expr): Evaluate<number> | undefined {
  const column = columnOf(expr, true);
  if (column) return (scope) => column(scope.batch).numbers()[scope.row];
  if (expr.kind === 'call' && expr.name === 'data') return quickNumberOf(expr.operands[0]);
  const plain = pathInVariable(expr);
  if (!plain) return undefined;
  const [variable, path] = plain;
  return (scope) => {
    const from = scope.variables[variable];
    if (!(from instanceof Node)) return NaN;
    const nodes = path.resolve(from.shape);
    return nodes.length === 1 && nodes[0].leaf ? from.cells.number(from.base, nodes[0].leaf.firstCell) : NaN;
  };
}

/** NaN if missing. */
export function compileNumeric(expr: Expr, compiler: Compiler): Evaluate<Numeric> {
  if (expr.kind === 'literal' && typeof expr.value === 'number') {
    const { value } = expr;
    return () => value;
  }
  if (expr.kind === 'arithmetic') {
    const [left, right] = [compileNumeric(expr.left, compiler), compileNumeric(expr.right, compiler)];
    const operation = ARITHMETIC[expr.operator];
    return (scope) => operation(left(scope), right(scope));
  }
  if (expr.kind === 'call' && FUNCTIONS.get(expr.name)?.returns === 'number') {
    const call = compiler.call(expr);
    return (scope) => (call(scope) as Numeric | undefined) ?? NaN;
  }
  const value = compileValue(expr, compiler);
  const report = notANumber(expr);
  const convert: Evaluate<Numeric> = (scope) => {
    const found = value(scope);
    return found === undefined ? NaN : (toNumeric(found) ?? report(scope, found) ?? NaN);
  };
  const quick = quickNumberOf(expr);
  if (!quick) return convert;
  return (scope) => {
    const number = quick(scope);
    return isPlain(number) ? number : convert(scope);
  };
}
