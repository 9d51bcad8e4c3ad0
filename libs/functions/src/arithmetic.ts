import { fromBigInt, type Numeric } from '#batch';
import type { ArithmeticOperator } from '#plan';

/** An arithmetic operator. It returns NaN for a missing result. */
type Operation = (a: Numeric, b: Numeric) => Numeric;

function isWhole(value: Numeric): boolean {
  return typeof value === 'bigint' || Number.isSafeInteger(value);
}

/** Calculates in doubles, and again in bigints if whole numbers would lose digits. */
function exactWhenWhole(
  onDoubles: (a: number, b: number) => number,
  onWholes: (a: bigint, b: bigint) => bigint,
): Operation {
  return (a, b) => {
    const result = onDoubles(Number(a), Number(b));
    if (typeof a === 'number' && typeof b === 'number' && Math.abs(result) <= Number.MAX_SAFE_INTEGER) return result;
    return isWhole(a) && isWhole(b) && Number.isFinite(result) ? fromBigInt(onWholes(BigInt(a), BigInt(b))) : result;
  };
}

export const ARITHMETIC: Record<ArithmeticOperator, Operation> = {
  '+': exactWhenWhole(
    (a, b) => a + b,
    (a, b) => a + b,
  ),
  '-': exactWhenWhole(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  '*': exactWhenWhole(
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  div: (a, b) => Number(a) / Number(b),
  idiv: exactWhenWhole(
    (a, b) => (b === 0 ? NaN : Math.trunc(a / b)),
    (a, b) => a / b,
  ),
  mod: exactWhenWhole(
    (a, b) => a % b,
    (a, b) => a % b,
  ),
};
