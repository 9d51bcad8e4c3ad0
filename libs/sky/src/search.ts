/** The first index from `low` on at which a sorted list has no less than `value`, or else `high`. */
export function lowerBound<Value extends number | bigint>(
  sorted: ArrayLike<Value>,
  value: Value,
  low = 0,
  high = sorted.length,
): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
