import assert from 'node:assert';
import type { IncomingMessage } from 'node:http';
import type { Hub } from '../hub-processes.js';

/** A subscription's server-sent events: of each result, one number and when it came. */
export class Follower {
  readonly values: number[] = [];
  readonly arrivalsMs: number[] = [];

  private constructor(
    private readonly response: IncomingMessage,
    private readonly field: string,
  ) {}

  /** The follower reads nothing until `read` is called. */
  static async connect(hub: Hub, subscription: string, field = 'n'): Promise<Follower> {
    const path = `/v1/subscriptions/${subscription}/results`;
    return new Follower(await hub.open('GET', path, { accept: 'text/event-stream' }), field);
  }

  /** Reads until the results end, or until there are this many, in which case it hangs up. */
  read(count = Infinity): Promise<this> {
    const reading = this.#read(count);
    // Callers await it later, and a failure before then must not end the process with its hub still running.
    reading.catch(() => undefined);
    return reading;
  }

  /** The longest wait for a result, of those that overlap this time. */
  largestGapMs(fromMs: number, toMs: number): number {
    return this.arrivalsMs.reduce(
      (largest, ms, i, all) =>
        i > 0 && ms > fromMs && all[i - 1] < toMs ? Math.max(largest, ms - all[i - 1]) : largest,
      0,
    );
  }

  /** Requests that overlap may be stored in either order, so the order is not compared. */
  check(expected: readonly number[]): void {
    const sorted = Float64Array.from(this.values).sort();
    assert(
      sorted.length === expected.length && expected.every((value, i) => value === sorted[i]),
      `the ${sorted.length} results are not the ${expected.length} that were expected`,
    );
  }

  async #read(count: number): Promise<this> {
    let rest = '';
    for await (const chunk of this.response.setEncoding('utf8') as AsyncIterable<string>) {
      const nowMs = performance.now();
      const events = (rest + chunk).split('\n\n');
      rest = events.pop() ?? '';
      for (const event of events) {
        if (event.startsWith('event: end')) return this;
        if (!event.startsWith(':')) this.#take(event, nowMs);
      }
      if (this.values.length >= count) return this;
    }
    throw new Error('the results were cut off');
  }

  #take(event: string, nowMs: number): void {
    const heading = `id: ${this.values.length + 1}\ndata: `;
    if (!event.startsWith(heading)) throw new Error(`after ${this.values.length} results came: ${event}`);
    this.values.push((JSON.parse(event.slice(heading.length)) as Record<string, number>)[this.field]);
    this.arrivalsMs.push(nowMs);
  }
}
