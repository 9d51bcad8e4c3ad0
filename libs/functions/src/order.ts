/** Negative, zero or positive; NaN if a side is absent. */
export function orderOf<Value>(a: Value | undefined, b: Value | undefined): number {
  if (a === undefined || a === null || b === undefined || b === null) return NaN;
  return a < b ? -1 : a > b ? 1 : 0;
}
