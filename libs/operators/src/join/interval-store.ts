import { isSameValue, type Expr, type JoinLink } from '#plan';
import { ANY_KEY, type JoinEntry, type JoinKey } from './entry.js';
import type { LinkLookup, SearchStore, VisitEntry } from './snapshot-store.js';
import { Timeline } from './timeline.js';

function visitInForce(timeline: Timeline | undefined, time: number, visit: VisitEntry): void {
  const entry = timeline?.lastUpTo(time);
  if (entry?.values) visit(entry);
}

/**
 * Holds one member's interval events, each of which is in force until the next with its key. It keeps those that are,
 * or may yet be, in force at the time of another member's item.
 */
export class IntervalStore {
  length = 0;
  readonly #byKey = new Map<JoinKey, Timeline>();
  readonly #timelines: Timeline[] = [];
  #hasListKeys = false;
  /** The events that have not yet pushed out the events before them. */
  readonly #recent = new Timeline();

  constructor(
    private readonly links: readonly JoinLink[],
    private readonly member: number,
    private readonly key: Expr | undefined,
  ) {}

  /** The next time at which an event can be dropped, or Infinity if there is none. */
  get oldest(): number {
    return this.#recent.first?.time ?? Infinity;
  }

  /** Prepares a search that finds the events in force at its time `high`. */
  prepare(lookups: readonly LinkLookup[]): SearchStore {
    const byKey = lookups.find((lookup) => {
      const link = this.links[lookup.link];
      return this.key && link.kind === 'equal' && isSameValue(link.values[link.from === this.member ? 0 : 1], this.key);
    });
    return (bound, _, time, visit) => {
      const key = byKey ? (bound[byKey.other].values?.[byKey.link] as JoinKey) : ANY_KEY;
      if (key !== ANY_KEY && !this.#hasListKeys) return visitInForce(this.#byKey.get(key), time, visit);
      for (const timeline of this.#timelines) visitInForce(timeline, time, visit);
    };
  }

  add(entry: JoinEntry): void {
    const timeline = this.#byKey.get(entry.key) ?? new Timeline();
    if (timeline.length === 0) this.#timelines.push(timeline);
    this.#byKey.set(entry.key, timeline);
    this.#hasListKeys ||= entry.key === ANY_KEY;
    timeline.add(entry);
    this.#recent.add(entry);
    this.length++;
  }

  /** Drops the events that had ended by then. */
  dropUpTo(time: number): void {
    while (this.#recent.length > 0 && this.oldest <= time) {
      const timeline = this.#byKey.get(this.#recent.takeFirst().key) as Timeline;
      for (const last = timeline.lastUpTo(time); timeline.first !== last; this.length--) timeline.takeFirst().leave();
    }
  }
}
