import { float32, isText, roundedToFloat32, textOf, type Atomic, type Numeric } from '#batch';
import { ambiguityOf, compareValues, constantBeside, isNumber, OUTCOMES, readDate } from '#functions';
import type { Expr, ExprOf } from '#plan';
import { columnOf, isPlain } from './columns.js';
import { compileIsFloat32 } from './precision.js';
import type { Compiler, Evaluate, RowScope } from './scope.js';
import {
  compileConstantNumber,
  compileNumeric,
  compileValues,
  failure,
  isOneNumber,
  lengthOf,
  notANumber,
  reporter,
} from './values.js';

const PART_OF_DATE = /^\s*\d{4}(?:-\d\d|\d{4})?\s*$/;

type ComparePairs = (scope: RowScope, lefts: readonly Atomic[], rights: readonly Atomic[]) => boolean;

/** The constants in an operand that is a constant or a list. */
function constantsIn(expr: Expr): Atomic[] {
  if (expr.kind === 'sequence') return expr.operands.flatMap(constantsIn);
  return expr.kind === 'literal' ? [expr.value] : expr.kind === 'long' ? [BigInt(expr.digits)] : [];
}

function parametersIn(expr: Expr): number[] {
  if (expr.kind === 'sequence') return expr.operands.flatMap(parametersIn);
  return expr.kind === 'parameter' ? [expr.index] : [];
}

/** One side of a comparison: which of its values are constants, and how its bad values are reported. */
class ComparisonSide {
  readonly #constants: ReadonlySet<Atomic>;
  readonly #parameters: readonly number[];
  readonly notANumber: ReturnType<typeof reporter>;
  readonly notADate: ReturnType<typeof reporter>;
  readonly failed: ReturnType<typeof failure>;

  constructor(expr: Expr) {
    this.#constants = new Set(constantsIn(expr));
    this.#parameters = parametersIn(expr);
    this.notANumber = notANumber(expr);
    this.notADate = reporter(expr, 'is no date and counts as missing');
    this.failed = failure(expr, 'is no sure date and counts as missing');
  }

  /** Whether an item's text can't be ordered against a date. A date, a year, a month or 20240301 can. */
  isOutOfTime(scope: RowScope, value: Atomic, other: Atomic): boolean {
    if (!isText(value) || this.#isConstant(scope, value) || typeof readDate(other) !== 'number') return false;
    return readDate(value) === undefined && !PART_OF_DATE.test(textOf(value));
  }

  /** Rounds a value of this side to the precision of the other side's value, if it is a constant. */
  beside(scope: RowScope, value: Atomic, other: Atomic): Atomic {
    return typeof other === 'object' && this.#isConstant(scope, value) ? constantBeside(value, other) : value;
  }

  #isConstant({ constants }: RowScope, value: Atomic): boolean {
    return this.#constants.has(value) || this.#parameters.some((index) => constants.values[index] === value);
  }
}

/** Compiles the general comparison, which holds if any pair of values compares as asked. */
function compilePairs(expr: ExprOf<'compare'>): ComparePairs {
  const outcomes = OUTCOMES[expr.operator];
  const onlyEquality = outcomes[0] === outcomes[2];
  const left = new ComparisonSide(expr.left);
  const right = new ComparisonSide(expr.right);
  const noTruthValue = reporter(expr, 'compares a truth value with other text, which counts as missing');
  const reportUnordered = (scope: RowScope, a: Atomic, b: Atomic): void => {
    if (isNumber(b)) left.notANumber(scope, a);
    else if (isNumber(a)) right.notANumber(scope, b);
    else if (typeof a === 'boolean' || typeof b === 'boolean') noTruthValue(scope, typeof a === 'boolean' ? b : a);
    else {
      if (readDate(a) === 'ambiguous') left.failed(scope, ambiguityOf(a));
      if (readDate(b) === 'ambiguous') right.failed(scope, ambiguityOf(b));
    }
  };
  const holds = (scope: RowScope, a: Atomic, b: Atomic): boolean | undefined => {
    scope.work.spend(1);
    scope.work.spendOnText(lengthOf(a) + lengthOf(b));
    if (!onlyEquality && left.isOutOfTime(scope, a, b)) return left.notADate(scope, a);
    if (!onlyEquality && right.isOutOfTime(scope, b, a)) return right.notADate(scope, b);
    const order = compareValues(left.beside(scope, a, b), right.beside(scope, b, a), onlyEquality);
    if (Number.isNaN(order)) reportUnordered(scope, a, b);
    return outcomes[order + 1];
  };
  return (scope, lefts, rights) => {
    for (const a of lefts) for (const b of rights) if (holds(scope, a, b)) return true;
    return false;
  };
}

/** An operand that is a column or one number. It is compiled and evaluated once, as nesting would multiply more. */
interface QuickOperand {
  /** The operand as one number, or NaN if it needs the general comparison. */
  readonly number: Evaluate<Numeric>;
  /** The operand's values for the general comparison, given what `number` returned. */
  readonly values: (scope: RowScope, number: Numeric) => readonly Atomic[];
}

function compileQuickly(expr: Expr, other: Expr, compiler: Compiler): QuickOperand {
  const column = columnOf(expr, true);
  if (column)
    return { number: (scope) => column(scope.batch).numbers()[scope.row], values: compileValues(expr, compiler) };
  const constant = compileConstantNumber(expr);
  if (constant) {
    const meetsFloat32 = compileIsFloat32(other);
    return {
      number: (scope) => (meetsFloat32?.(scope) ? roundedToFloat32(constant(scope)) : constant(scope)),
      values: (scope) => [constant(scope)],
    };
  }
  const hasFloat32 = compileIsFloat32(expr);
  return {
    number: compileNumeric(expr, compiler),
    values: (scope, number) => (Number.isNaN(number) ? [] : [hasFloat32?.(scope) ? float32(Number(number)) : number]),
  };
}

export function compileComparison(expr: ExprOf<'compare'>, compiler: Compiler): Evaluate<boolean> {
  // The general comparison is compiled lazily, since most meet only plain numbers and a hub holds tens of thousands.
  let compiledPairs: ComparePairs | undefined;
  const pairs: ComparePairs = (scope, lefts, rights) => (compiledPairs ??= compilePairs(expr))(scope, lefts, rights);
  const operands = [expr.left, expr.right];
  // Two columns may be declared strings, which compare as text even if they look like numbers.
  if (!operands.some(isOneNumber) || !operands.every((operand) => isOneNumber(operand) || columnOf(operand, true))) {
    const [left, right] = operands.map((operand) => compileValues(operand, compiler));
    return (scope) => pairs(scope, left(scope), right(scope));
  }
  const left = compileQuickly(expr.left, expr.right, compiler);
  const right = compileQuickly(expr.right, expr.left, compiler);
  const [whenLess, whenEqual, whenGreater] = OUTCOMES[expr.operator];
  return (scope) => {
    const exactLeft = left.number(scope);
    const exactRight = right.number(scope);
    // A column's view rounds 64-bit numbers, so the other side has to be rounded alike.
    const a = Number(exactLeft);
    const b = Number(exactRight);
    if (a < b) return whenLess;
    if (a > b) return whenGreater;
    if (a === b && isPlain(a)) return whenEqual;
    return pairs(scope, left.values(scope, exactLeft), right.values(scope, exactRight));
  };
}
