const DECIMALS_MAX = 15;
/** Below this, a window's number and its neighbours' are distinct doubles with room to spare. */
const INDEX_MAX = 2 ** 50;

/**
 * The windows [k * step, k * step + size) for every whole k. Bounds are worked out in decimal, so that with a step of
 * 0.1 the time 0.3 starts a window, although 3 * 0.1 is more than 0.3 in doubles.
 */
export class Grid {
  readonly #scale: number;
  readonly #scaledSize: number;
  readonly #scaledStep: number;
  readonly #size: number;

  /** `delay` makes every window end that much later. */
  constructor(
    size: number,
    private readonly step: number,
    delay = 0,
  ) {
    const scales = Array.from({ length: DECIMALS_MAX + 1 }, (_, decimals) => Number(`1e${decimals}`));
    const exact = scales.find((scale) =>
      [size, step, delay].every((value) => Math.round(value * scale) / scale === value),
    );
    this.#scale = exact ?? 1;
    const scaled = (value: number): number => (exact ? Math.round(value * exact) : value);
    this.#scaledSize = scaled(size) + scaled(delay);
    this.#scaledStep = scaled(step);
    this.#size = size + delay;
  }

  covers(time: number): boolean {
    return Math.abs(time / this.step) < INDEX_MAX;
  }

  start(index: number): number {
    return (index * this.#scaledStep) / this.#scale;
  }

  end(index: number): number {
    return (index * this.#scaledStep + this.#scaledSize) / this.#scale;
  }

  lastStartedBy(time: number): number {
    let index = Math.floor(time / this.step) + 1;
    while (this.start(index) > time) index--;
    return index;
  }

  lastEndedBy(time: number): number {
    let index = Math.floor((time - this.#size) / this.step) + 1;
    while (this.end(index) > time) index--;
    return index;
  }
}
