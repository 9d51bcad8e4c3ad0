import { api, ask, problemOf } from '../api/client.js';
import { readEvents, waitToRetry } from '../api/events.js';
import type { ProblemDetails, SubscriptionAnswer } from '../api/types.js';
import { ResultRow } from './rows.js';

const KEPT = { rows: 2000, characters: 8_000_000 };
/** If twice the kept rows come within this time, the follower skips ahead, since the page would only fall behind. */
const FLOOD_MS = 1000;

/** Keeps a subscription's newest results. On a fast stream it skips ahead, which shows as a gap in their numbers. */
export class ResultFollower {
  /** Why no more results come. It is undefined while they do, and after the stream's end. */
  problem: ProblemDetails | undefined;
  #rows: readonly ResultRow[] = [];
  #arrivals: ResultRow[] = [];
  #position = 0;
  #backlog = KEPT.rows;

  constructor(private readonly id: string) {}

  /** Returns the kept rows, oldest first. The array stays the same until more rows have come. */
  rows(): readonly ResultRow[] {
    if (this.#arrivals.length === 0) return this.#rows;
    const rows = [...this.#rows, ...this.#arrivals.splice(0)].slice(-KEPT.rows);
    let characters = 0;
    const dropped = 1 + rows.findLastIndex(({ line }) => (characters += line.length) > KEPT.characters);
    this.#rows = rows.slice(Math.min(dropped, rows.length - 1));
    if (dropped > 0) this.#backlog = this.#rows.length;
    return this.#rows;
  }

  async follow(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      try {
        if (await this.#read(stop)) return;
      } catch (error) {
        if (!this.#survives(problemOf(error))) return;
      }
      await waitToRetry();
    }
  }

  /** Takes note of a problem, and returns whether following can go on after it. */
  #survives(problem: ProblemDetails): boolean {
    this.#position = Math.max(this.#position, problem.oldest ?? 0);
    if (problem.status === 404 || problem.status === 422) this.problem = problem;
    // A subscription that has failed may be resumed.
    return problem.status !== 404;
  }

  /** Follows the results over one connection. Resolves to whether they have ended for good. */
  async #read(stop: AbortSignal): Promise<boolean> {
    const { emitted, state } = await ask<SubscriptionAnswer>(api`subscriptions/${this.id}`, { signal: stop });
    if (state === 'failed' && this.problem && this.#position >= emitted) return false;
    this.problem = undefined;
    this.#position = Math.max(this.#position, emitted - this.#backlog);
    const flood = new AbortController();
    let isOver = false;
    let burst = { startMs: 0, rows: 0, characters: 0 };
    const path = api`subscriptions/${this.id}/results?after=${this.#position}`;
    await readEvents(path, AbortSignal.any([stop, flood.signal]), ({ event, id, data }) => {
      if (event !== undefined)
        return void (isOver = event === 'end' || !this.#survives(JSON.parse(data) as ProblemDetails));
      this.#position = Number(id);
      // Nobody asks for the rows while updates are paused, and the old ones must still go.
      if (this.#arrivals.push(new ResultRow(this.#position, data)) > KEPT.rows) this.rows();
      if (performance.now() - burst.startMs > FLOOD_MS) burst = { startMs: performance.now(), rows: 0, characters: 0 };
      if (++burst.rows > 2 * KEPT.rows || (burst.characters += data.length) > 2 * KEPT.characters) flood.abort();
    });
    return isOver;
  }
}
