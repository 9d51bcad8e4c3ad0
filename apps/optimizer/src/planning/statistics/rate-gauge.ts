const WINDOW_MS = 60_000;

interface Count {
  readonly ms: number;
  readonly items: number;
}

/** Measures a stream's rate over the last minute in which it flowed. A pause, such as daytime, doesn't count. */
export class RateGauge {
  #counts: Count[] = [];

  /** Takes the stream's count of items, and returns its rate if the count has grown. It rests on `periods` calls. */
  measure(items: number, ms: number): { itemsPerSecond: number; periods: number } | undefined {
    const isIdle = items === (this.#counts.at(-1)?.items ?? items);
    const counts = [...this.#counts.filter((count) => ms - count.ms <= WINDOW_MS), { ms, items }];
    this.#counts = counts.slice(counts.findLastIndex((count) => count.items === counts[0].items));
    const [first] = this.#counts;
    if (isIdle || this.#counts.length < 2) return undefined;
    return { itemsPerSecond: (1000 * (items - first.items)) / (ms - first.ms), periods: this.#counts.length - 1 };
  }
}
