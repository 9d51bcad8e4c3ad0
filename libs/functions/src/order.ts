/** Returns -1, 0 or 1 as `a` is less than, equal to or greater than `b`, and NaN if either is absent. */
export function orderOf<Value>(a: Value | undefined, b: Value | undefined): number {
  if (a === undefined || a === null || b === undefined || b === null) return NaN;
  return a < b ? -1 : a > b ? 1 : 0;
}
