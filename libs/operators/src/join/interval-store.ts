import { isSameValue, type Expr, type JoinLink } from '#plan';
import { ANY_KEY, type Entry, type Key } from './entry.js';
import type { Lookup, Search } from './snapshot-store.js';
import { Timeline } from './timeline.js';

/** The interval events of one member that are, or may yet be, in force at the time of another member's item. */
export class IntervalStore {
  length = 0;
  readonly #byKey = new Map<Key, Timeline<Entry>>();
  /** Those that have not yet pushed out the events before them. */
  readonly #recent = new Timeline<Entry>();

  constructor(
    private readonly links: readonly JoinLink[],
    private readonly member: number,
    private readonly key: Expr | undefined,
  ) {}

  /** The next time at which an event can go; Infinity if there is none. */
  get oldest(): number {
    return this.#recent.first?.time ?? Infinity;
  }

  /** The search finds the events that are in force at `high`. */
  prepare(lookups: readonly Lookup[]): Search {
    const byKey = lookups.find((lookup) => {
      const link = this.links[lookup.link];
      return this.key && link.kind === 'equal' && isSameValue(link.values[link.from === this.member ? 0 : 1], this.key);
    });
    const collect = (timeline: Timeline<Entry> | undefined, time: number, found: Entry[]): void => {
      const entry = timeline?.lastUpTo(time);
      if (entry?.values) found.push(entry);
    };
    return (bound, _, time, found) => {
      const key = byKey ? (bound[byKey.other].values?.[byKey.link] as Key) : this.key ? ANY_KEY : '';
      if (key === ANY_KEY) return this.#byKey.forEach((timeline) => collect(timeline, time, found));
      collect(this.#byKey.get(key), time, found);
      if (this.key) collect(this.#byKey.get(ANY_KEY), time, found);
    };
  }

  add(entry: Entry): void {
    const timeline = this.#byKey.get(entry.key) ?? new Timeline();
    this.#byKey.set(entry.key, timeline);
    timeline.add(entry);
    this.#recent.add(entry);
    this.length++;
  }

  /** Drops the events that had ended by then. */
  dropUpTo(time: number): void {
    while (this.#recent.length > 0 && this.oldest <= time) {
      const timeline = this.#byKey.get(this.#recent.takeFirst().key) as Timeline<Entry>;
      for (const last = timeline.lastUpTo(time); timeline.first !== last; this.length--) timeline.takeFirst().leave();
    }
  }
}
