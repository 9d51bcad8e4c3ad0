/** Finds the first index at which a sorted list has at least `value`. Gives the list's length if there is none. */
export function lowerBound<Value extends number | bigint>(sorted: ArrayLike<Value>, value: Value): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
