/**
 * The likelihood-ratio significance, in sigma, of `on` counts against `off` counts of background alone. `ratio` is the
 * first exposure over the second. A deficit is negative.
 */
export function liMa(on: number, off: number, ratio: number): number {
  const term = (counts: number, share: number): number =>
    counts === 0 ? 0 : counts * Math.log(counts / (share * (on + off)));
  const halfSquare = term(on, ratio / (1 + ratio)) + term(off, 1 / (1 + ratio));
  return Math.sign(on - ratio * off) * Math.sqrt(2 * Math.max(0, halfSquare));
}
