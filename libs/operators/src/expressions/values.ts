import {
  atomize,
  isFloat32,
  isPresent,
  isText,
  isUntyped,
  Node,
  textOf,
  type Atomic,
  type Item,
  type Numeric,
  type Shape,
} from '#batch';
import { ARITHMETIC, DoubtfulValue, FUNCTIONS, toBoolean, toNumeric, truthWordIn, type ValueError } from '#functions';
import { printExpr, type Expr } from '#plan';
import type { Reason } from '../core/problems.js';
import { nodesOf } from '../core/result-size.js';
import { columnOf, isPlain, pathInVariable } from './columns.js';
import type { Compiler, Evaluate, RowScope } from './scope.js';

const NAME_CHARACTERS_MAX = 80;

/** Makes a function that reports a problem with an expression. The expression is only printed once there is one. */
export function reporter(expr: Expr, complaint: string): (scope: RowScope, example?: Atomic | Reason) => undefined {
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

/** Makes a function that fails the query, for an input on which any result of the expression might be wrong. */
export function refusal(expr: Expr): (scope: RowScope, reason: string) => never {
  return ({ batch, row }, reason) => {
    throw new Error(
      `${printExpr(expr).slice(0, NAME_CHARACTERS_MAX)} can't be used at ${batch.locate(row)}: ${reason}`,
    );
  };
}

/** Makes a function that reports a ValueError, or fails the query if the value's file leaves it in doubt. */
export function failure(expr: Expr, complaint: string): (scope: RowScope, error: ValueError) => undefined {
  const report = reporter(expr, complaint);
  const refuse = refusal(expr);
  return (scope, error) =>
    error instanceof DoubtfulValue ? refuse(scope, error.message) : report(scope, { reason: error.message });
}

function isInXml({ parent, label }: Shape): boolean {
  return parent ? isInXml(parent) : label.xmlRoot !== undefined;
}

/** Whether a node is JSON's false, FITS's F or a table's False. It exists, but must not pass `where $a/flag`. */
function holdsFalse(node: Node): boolean {
  const type = node.shape.leaf?.type;
  if (type === 'boolean') return node.value() === false;
  return type === 'untyped' && !isInXml(node.shape) && truthWordIn(textOf(node.value())) === false;
}

/** XQuery's effective boolean value, in which missing nodes don't count. */
export function truthOf(items: readonly Item[]): boolean {
  const first = items.find(isPresent);
  if (first === undefined) return false;
  if (first instanceof Node)
    return items.some((item) => isPresent(item) && !(item instanceof Node && holdsFalse(item)));
  if (!isText(first)) return toBoolean(first) === true;
  return isUntyped(first) && first.type === 'untyped' ? truthWordIn(first.text) !== false : textOf(first) !== '';
}

/** An item's value. It costs steps, since whatever takes a value may go through all its text. */
export function valueOf(scope: RowScope, item: Item): Atomic | undefined {
  if (item instanceof Node) scope.work.spend(nodesOf(item.shape));
  else scope.work.spendOnText(lengthOf(item));
  return atomize(item);
}

/** The length of a value that is text, and 0 for the others, which are all short. */
export function lengthOf(value: Atomic): number {
  return isText(value) ? textOf(value).length : 0;
}

/** Compiles to the values that aren't missing. */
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

/** Takes the one value of an expression. Several values are reported, and count as missing. */
export function valueFrom(expr: Expr, values: Evaluate<readonly Atomic[]>): Evaluate<Atomic | undefined> {
  const several = reporter(expr, 'has several values where one is needed, and counts as missing');
  return (scope) => {
    const found = values(scope);
    return found.length > 1 ? several(scope) : found[0];
  };
}

export function compileValue(expr: Expr, compiler: Compiler): Evaluate<Atomic | undefined> {
  return valueFrom(expr, compileValues(expr, compiler));
}

/** Takes the one value of an expression as a number, or NaN if there is none. */
export function numberFrom(expr: Expr, values: Evaluate<readonly Atomic[]>): Evaluate<Numeric> {
  const value = valueFrom(expr, values);
  const report = notANumber(expr);
  return (scope) => {
    const found = value(scope);
    return found === undefined ? NaN : (toNumeric(found) ?? report(scope, found) ?? NaN);
  };
}

/** Whether an expression computes a number, and so has one value at most. */
export function isOneNumber(expr: Expr): boolean {
  if (expr.kind === 'call') return FUNCTIONS.get(expr.name)?.returns === 'number';
  if (expr.kind === 'parameter') return expr.isNumber;
  return expr.kind === 'arithmetic' || (expr.kind === 'literal' && typeof expr.value === 'number');
}

/** Compiles a plain path from the item or a variable to its one number, or NaN where the general way is needed. */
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
    const leaf = nodes.length === 1 ? nodes[0].leaf : undefined;
    if (!leaf) return NaN;
    const number = from.cells.number(from.base, leaf.firstCell);
    return isFloat32(leaf) ? Math.fround(number) : number;
  };
}

/** The value of a constant that is a double. Undefined for any other expression. */
export function compileConstantNumber(expr: Expr): Evaluate<number> | undefined {
  if (expr.kind === 'parameter' && expr.isNumber) return (scope) => scope.constants.values[expr.index] as number;
  const value = expr.kind === 'literal' ? expr.value : undefined;
  return typeof value === 'number' ? () => value : undefined;
}

/** Compiles to one number, or to NaN if it is missing. */
export function compileNumeric(expr: Expr, compiler: Compiler): Evaluate<Numeric> {
  const constant = compileConstantNumber(expr);
  if (constant) return constant;
  if (expr.kind === 'arithmetic') {
    const left = compileNumeric(expr.left, compiler);
    const right = compileNumeric(expr.right, compiler);
    const operation = ARITHMETIC[expr.operator];
    return (scope) => operation(left(scope), right(scope));
  }
  if (expr.kind === 'call' && FUNCTIONS.get(expr.name)?.returns === 'number') {
    const call = compiler.call(expr);
    return (scope) => (call(scope) as Numeric | undefined) ?? NaN;
  }
  const convert = numberFrom(expr, compileValues(expr, compiler));
  const quick = quickNumberOf(expr);
  if (!quick) return convert;
  return (scope) => {
    const number = quick(scope);
    return isPlain(number) ? number : convert(scope);
  };
}
