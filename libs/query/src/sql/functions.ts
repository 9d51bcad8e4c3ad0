import { FUNCTIONS, type BuiltinFunction } from '#functions';
import { EMPTY, type Expr, type QueryLocation } from '#plan';
import {
  arithmetic,
  arityOf,
  call,
  checkedCall,
  choice,
  compare,
  literal,
  strictly,
  type Arity,
} from '../expressions/build.js';
import { divide } from './translator.js';

interface SqlFunction {
  readonly arity: Arity;
  readonly build: (operands: readonly Expr[], at: QueryLocation) => Expr;
  /** The function takes an array as a whole. Other functions are applied to each member. */
  readonly takesArrays?: boolean;
  /** The function gives a truth value, so on an array it asks whether any member passes. */
  readonly isCondition?: boolean;
}

function builtIn(name: string): SqlFunction {
  const definition = FUNCTIONS.get(name) as BuiltinFunction;
  const takesText = definition.parameters.includes('string');
  return {
    arity: arityOf(definition),
    takesArrays: definition.parameters.includes('values'),
    isCondition: definition.returns === 'boolean',
    build: (operands, at) =>
      takesText ? strictly(operands, (own) => checkedCall(name, own, at)) : checkedCall(name, operands, at),
  };
}

function defined(least: number, most: number, build: (...operands: Expr[]) => Expr): SqlFunction {
  return { arity: [least, most], build: (operands) => build(...operands) };
}

function trimming(side: string): SqlFunction {
  return defined(1, 2, (text, characters = literal(' ')) =>
    strictly([text, characters], (own) => call('sql:trim', ...own, literal(side))),
  );
}

function extreme(name: string, ...operands: Expr[]): Expr {
  return { kind: 'aggregate', name, input: call('sql:typed', { kind: 'sequence', operands }) };
}

function takingArrays(definition: SqlFunction): SqlFunction {
  return { ...definition, takesArrays: true };
}

function overArray(name: string): SqlFunction {
  return takingArrays(defined(1, 1, (input) => ({ kind: 'aggregate', name, input })));
}

/** These functions of SQL are built-in functions of the engine, under the names on the right. */
const SAME = {
  abs: 'abs',
  floor: 'floor',
  ceil: 'ceiling',
  ceiling: 'ceiling',
  round: 'sql:round',
  trunc: 'sql:truncate',
  truncate: 'sql:truncate',
  sign: 'sql:sign',
  ln: 'math:log',
  log10: 'math:log10',
  power: 'math:pow',
  pow: 'math:pow',
  ...Object.fromEntries('sqrt exp sin cos tan asin acos atan atan2'.split(' ').map((name) => [name, `math:${name}`])),
  lower: 'lower-case',
  upper: 'upper-case',
  length: 'string-length',
  char_length: 'string-length',
  substring: 'substring',
  substr: 'substring',
  replace: 'sql:replace',
  strpos: 'sql:position',
  starts_with: 'starts-with',
  regexp_like: 'matches',
};

/** Normalizes a function's name, so that `sky:in-cone`, `sky.in_cone` and `SKY_IN_CONE` are the same. */
export function plainName(written: string): string {
  return written.toLowerCase().replace(/[:.-]/g, '_');
}

/** SQL's scalar functions, by their names in the manual. */
export const SQL_FUNCTIONS: Readonly<Record<string, SqlFunction>> = {
  ...Object.fromEntries(Object.entries(SAME).map(([name, own]) => [name, builtIn(own)])),
  ...Object.fromEntries(
    [...FUNCTIONS.keys()].filter((name) => /^(?:sky|time):/.test(name)).map((name) => [name, builtIn(name)]),
  ),
  pi: defined(0, 0, () => literal(Math.PI)),
  degrees: defined(1, 1, (radians) => arithmetic('div', radians, literal(Math.PI / 180))),
  radians: defined(1, 1, (degrees) => arithmetic('*', degrees, literal(Math.PI / 180))),
  cot: defined(1, 1, (angle) => divide('div', literal(1), call('math:tan', angle))),
  /** The logarithm is natural, as in ADQL. With two arguments, the first is the base. */
  log: defined(1, 2, (...operands) =>
    operands.map((operand) => call('math:log', operand)).reduce((base, value) => divide('div', value, base)),
  ),
  mod: defined(2, 2, (left, right) => divide('mod', left, right)),
  div: defined(2, 2, (left, right) => divide('idiv', left, right)),
  concat: defined(1, Infinity, (...texts) => call('concat', ...texts, literal(''))),
  trim: trimming('both'),
  ltrim: trimming('leading'),
  rtrim: trimming('trailing'),
  coalesce: takingArrays(
    defined(1, Infinity, (...values) =>
      values.reduceRight((otherwise, value) => choice(call('exists', value), value, otherwise)),
    ),
  ),
  nullif: defined(2, 2, (value, other) => choice(compare('=', value, other), EMPTY, value)),
  greatest: takingArrays(defined(1, Infinity, (...values) => extreme('max', ...values))),
  least: takingArrays(defined(1, Infinity, (...values) => extreme('min', ...values))),
  array_count: overArray('count'),
  array_sum: overArray('sql:sum'),
  array_avg: overArray('avg'),
  array_min: takingArrays(defined(1, 1, (input) => extreme('min', input))),
  array_max: takingArrays(defined(1, 1, (input) => extreme('max', input))),
};
