import { isBeyond64Bits, isNumeric, Node, textOf, widened, type Atomic, type Item, type Shape } from '#batch';
import { toBoolean, toNumeric } from '#functions';
import {
  TEXT_FIELD,
  type Expr,
  type FieldType,
  type PluginTuple,
  type PluginScalar,
  type PluginValue,
  type PluginSlot,
} from '#plan';
import type { Compiler, Evaluate, RowScope } from '../scope.js';
import { compileNumeric, reporter, valueOf } from '../values.js';

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;

function plainValue(value: Atomic | undefined): unknown {
  const isNumber = typeof value === 'object' && value.type === 'untyped' && JSON_NUMBER.test(value.text.trim());
  const own = isNumber ? toNumeric(value) : value === undefined ? value : widened(value);
  if (typeof own === 'number')
    return Math.abs(own) <= Number.MAX_SAFE_INTEGER || !/^-?\d+$|INF/.test(textOf(value)) ? own : textOf(value);
  return own === undefined || typeof own === 'boolean' ? (own ?? null) : textOf(own);
}

function plainNode(node: Node): unknown {
  const { leaf, children, label } = node.shape;
  const plain = (child: Shape): unknown => plainNode(node.at(child));
  if (label.array) return children.map(plain);
  if (children.length === 0 || (leaf && children.length === 1)) return plainValue(node.value());
  return Object.fromEntries(
    node.shape
      .fields(TEXT_FIELD)
      .map(({ key, members, isList }) => [key, isList ? members.map(plain) : plain(members[0])]),
  );
}

/** For each type of input, its name in messages, and a conversion that gives undefined for an unfit value. */
const CONVERSIONS: Record<
  Exclude<FieldType, 'item'>,
  [wanted: string, convert: (value: Atomic) => PluginScalar | undefined]
> = {
  number: ['number', (value) => (isNumeric(toNumeric(value)) ? Number(toNumeric(value)) : undefined)],
  integer: [
    'whole number up to 2^53, as an "integer" input needs,',
    (value) => [toNumeric(value)].find(Number.isSafeInteger),
  ],
  long: [
    'whole number of up to 64 bits',
    (value) => {
      const number = toNumeric(value);
      const isLong = typeof number === 'bigint' ? !isBeyond64Bits(number) : Number.isSafeInteger(number);
      return isLong ? BigInt(number as bigint) : undefined;
    },
  ],
  string: ['text', textOf],
  boolean: ['boolean', toBoolean],
};

/** Compiles to a value for each item that the expression yields, with null where it is missing. */
function compileMembers(expr: Expr, type: FieldType, compiler: Compiler): Evaluate<PluginScalar[]> {
  const items = compiler.items(expr);
  if (type === 'item')
    return (scope) =>
      items(scope).map((item) => JSON.stringify(item instanceof Node ? plainNode(item) : plainValue(item)));
  const [wanted, convert] = CONVERSIONS[type];
  const report = reporter(expr, `is no ${wanted} and counts as missing`);
  const scalarOf = (scope: RowScope, item: Item): PluginScalar => {
    const value = valueOf(scope, item);
    return value === undefined ? null : (convert(value) ?? report(scope, value) ?? null);
  };
  return (scope) => items(scope).map((item) => scalarOf(scope, item));
}

function compileInput(expr: Expr, slot: PluginSlot, compiler: Compiler): Evaluate<PluginValue> {
  const { type, list } = slot;
  if (list) return compileList(expr, slot, compiler);
  if (type === 'number') {
    const numeric = compileNumeric(expr, compiler);
    return (scope) => {
      const value = Number(numeric(scope));
      return Number.isNaN(value) ? null : value;
    };
  }
  const members = compileMembers(expr, type, compiler);
  const several = reporter(expr, 'has several values where one is needed, and counts as missing');
  return (scope) => {
    const values = members(scope).filter((value) => value !== null);
    return values.length > 1 ? (several(scope) ?? null) : (values[0] ?? null);
  };
}

/**
 * Compiles a list input. No member moves up into the place of a missing one, and a list that is written out, such as
 * (x, y, z), has one member for each operand.
 */
function compileList(expr: Expr, slot: PluginSlot, compiler: Compiler): Evaluate<PluginValue> {
  const written =
    expr.kind === 'sequence' &&
    expr.operands.map((operand) => compileInput(operand, { ...slot, list: false }, compiler));
  const members: Evaluate<PluginScalar[]> = written
    ? (scope) => written.map((member) => member(scope) as PluginScalar)
    : compileMembers(expr, slot.type, compiler);
  const gap = reporter(expr, `lacks a member, which only an optional list may, and counts as missing`);
  return (scope) => {
    const values = members(scope);
    if (slot.optional || !values.includes(null)) return values;
    return written ? null : (gap(scope) ?? null);
  };
}

/** Compiles to the inputs of a function or operator, or to undefined if a required one is missing. */
export function compileInputs(
  operands: readonly Expr[],
  slots: readonly PluginSlot[],
  compiler: Compiler,
  onMissing?: (scope: RowScope, slot: PluginSlot) => void,
): Evaluate<PluginTuple | undefined> {
  const inputs = operands.map((operand, i) => compileInput(operand, slots[i], compiler));
  return (scope) => {
    const row = new Array<PluginValue>(inputs.length);
    for (let i = 0; i < inputs.length; i++) {
      row[i] = inputs[i](scope);
      if (row[i] === null && !slots[i].optional) return void onMissing?.(scope, slots[i]);
    }
    return row;
  };
}

/** Compiles an aggregate's inputs to tuples: the operands' first values, their second, and so on, if complete. */
export function compileTuples(
  operands: readonly Expr[],
  slots: readonly PluginSlot[],
  compiler: Compiler,
): Evaluate<PluginScalar[][]> {
  const inputs = operands.map((operand, i) => compileMembers(operand, slots[i].type, compiler));
  const uneven = reporter({ kind: 'sequence', operands }, "don't have equally many values, and count as missing");
  return (scope) => {
    const columns = inputs.map((input) => input(scope));
    if (columns.some(({ length }) => length === 0)) return [];
    if (columns.some(({ length }) => length !== columns[0].length)) return uneven(scope) ?? [];
    return columns[0].map((_, i) => columns.map((column) => column[i])).filter((tuple) => !tuple.includes(null));
  };
}

/** Encodes a tuple as JSON, for a window to keep. JSON has no bigints and no infinity, so those become text. */
export function encodeTuple(tuple: readonly PluginScalar[]): string {
  return JSON.stringify(tuple.map((value) => (isNumeric(value) && !Number.isFinite(value) ? String(value) : value)));
}

/** Turns tuples, which may have been encoded, into an aggregate's inputs: a list for each. */
export function columnsOf(tuples: readonly PluginScalar[][], slots: readonly PluginSlot[]): PluginTuple {
  return slots.map(({ type }, i) => tuples.map((tuple) => (type === 'number' ? Number(tuple[i]) : tuple[i])));
}
