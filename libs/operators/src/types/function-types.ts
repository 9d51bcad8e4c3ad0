import { ANY_NUMBER, decimalType, digitsOfDecimal, isFloatType, isWholeType } from '#batch';
import { FUNCTIONS } from '#functions';
import type { ArithmeticOperator, ExprOf } from '#plan';
import { UNDECLARED_TEXT, type TypeInfo } from './type-info.js';

/** The functions whose column type is not the one that their definition suggests. */
const RESULT_TYPES = new Map([
  ['string-length', 'int64'],
  ['sql:position', 'int64'],
  ['sql:sign', 'int64'],
  ['xs:integer', 'int64'],
  ['sql:boolean', 'boolean'],
  ['sql:real', 'float32'],
  ['tokenize', 'string'],
]);

/** The functions that give a whole number, with all its digits, for a whole number. */
const KEEPING_WHOLE_NUMBERS = new Set([
  'abs',
  'ceiling',
  'floor',
  'number',
  'round',
  'round-half-to-even',
  'sql:divisor',
  'sql:round',
  'sql:truncate',
  'xs:decimal',
]);

const TYPES_OF_DEFINITIONS = { number: 'float64', string: 'string', boolean: 'boolean', any: undefined };

/** The type of a calculation that gives a whole number for whole numbers, and else a double. */
function typeOfCalculation(operands: readonly (string | undefined)[]): string {
  if (operands.some(isFloatType)) return 'float64';
  const areWhole = operands.every((type) => type === 'boolean' || (isWholeType(type) && type !== 'uint64'));
  return areWhole ? 'int64' : ANY_NUMBER;
}

export function typeOfArithmetic(operator: ArithmeticOperator, operands: readonly TypeInfo[]): string {
  if (operator === 'div') return 'float64';
  return operator === 'idiv' ? 'int64' : typeOfCalculation(operands.map(({ type }) => type));
}

/** The type that a CAST to an integer or to NUMERIC names. The operands after the value are its sizes. */
function typeOfCast({ name, operands }: ExprOf<'call'>): string {
  const [size, scale] = operands.slice(1).map((operand) => (operand.kind === 'literal' ? Number(operand.value) : NaN));
  if (name === 'sql:integer') return `int${size}`;
  const type = decimalType({ precision: size, scale });
  return digitsOfDecimal(type) ? ANY_NUMBER : type;
}

/** A decimal keeps its fraction's digits only while it is copied. As a value, it is a double or a whole number. */
export function typeOfValue(type: string | undefined): string | undefined {
  const digits = digitsOfDecimal(type);
  if (!digits) return type;
  return digits.scale > 0 ? 'float64' : ANY_NUMBER;
}

/** The type of a call to a function that makes new values. */
export function typeOfCall(call: ExprOf<'call'>, firstOperand: () => TypeInfo): string | undefined {
  const { name } = call;
  if (name === 'sql:integer' || name === 'sql:decimal') return typeOfCast(call);
  if (KEEPING_WHOLE_NUMBERS.has(name)) return typeOfCalculation([firstOperand().type]);
  return RESULT_TYPES.get(name) ?? TYPES_OF_DEFINITIONS[FUNCTIONS.get(name)?.returns ?? 'any'];
}

/** The type of a value that is picked from others, without the nodes that it comes from. */
export function pickedValue({ type, declaration }: TypeInfo): TypeInfo {
  return { type, declaration };
}

/** The type of a `min` or `max`. Undeclared text may compare as numbers, and an unknown type most likely is one. */
function typeOfExtreme(type: string = ANY_NUMBER): string | undefined {
  return type === UNDECLARED_TEXT || type === 'boolean' ? undefined : type;
}

export function aggregatedValue(name: string, input: TypeInfo): TypeInfo {
  switch (name) {
    case 'count':
      return { type: 'int64' };
    case 'sum':
    case 'sql:sum':
      return { type: typeOfCalculation([input.type]) };
    case 'first':
    case 'last':
      return pickedValue(input);
    case 'min':
    case 'max':
      return { type: typeOfExtreme(input.type), declaration: { ...input.declaration, ucd: undefined } };
    case 'avg':
    case 'stddev':
    case 'stddev-pop':
      return { type: 'float64' };
    default:
      return {};
  }
}
