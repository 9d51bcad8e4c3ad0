/** Bins of one width, numbered from time 0. */
export class Bins {
  constructor(private readonly width: number) {}

  /** 3 / 10 is 0.3, and 3 × 0.1 is not. */
  startOf(bin: number): number {
    const perUnit = 1 / this.width;
    return Number.isInteger(perUnit) ? bin / perUnit : bin * this.width;
  }

  /** It agrees with `startOf` however the division rounds, since timers are set by that. */
  at(time: number): number {
    const bin = Math.floor(time / this.width);
    if (!Number.isSafeInteger(4 * bin)) throw new RangeError(`the time ${time} is too large for bins of ${this.width}`);
    if (time < this.startOf(bin)) return bin - 1;
    return time < this.startOf(bin + 1) ? bin : bin + 1;
  }
}
