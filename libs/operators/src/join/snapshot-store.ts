import type { JoinLink } from '#plan';
import { coverCone, SHORT_ORDER, shortPixelAt } from '#sky';
import { ANY_KEY, type JoinEntry, type JoinKey, type JoinPosition } from './entry.js';
import { Timeline } from './timeline.js';

/** A link of the join's condition, by its index, and the member at its other end. */
export interface LinkLookup {
  readonly link: number;
  readonly other: number;
}

export type VisitEntry = (entry: JoinEntry) => void;
/** Visits the entries in a range of times that may match `bound`, which has each member's entry so far. */
export type SearchStore = (bound: readonly JoinEntry[], low: number, high: number, visit: VisitEntry) => void;

/** A search is wider by this factor, to cover the rounding of a distance. */
const RADIUS_MARGIN = 1 + 1e-9;

function combine(key: JoinKey | undefined, part: JoinKey): JoinKey {
  if (key === undefined) return part;
  return key === ANY_KEY || part === ANY_KEY ? ANY_KEY : `${key}\0${part}`;
}

/** An index that has a timeline for each combination of some links' keys and one link's HEALPix pixel. */
class KeyedTimelines {
  readonly #buckets = new Map<JoinKey, Timeline>();
  readonly #pixelShift: number;

  constructor(
    private readonly equals: readonly LinkLookup[],
    private readonly near: (LinkLookup & { readonly radius: number }) | undefined,
  ) {
    this.#pixelShift = 2 * (SHORT_ORDER - coverCone(0, 0, near?.radius ?? 0).order);
  }

  add(entry: JoinEntry): void {
    const key = this.#keyOf(entry);
    let bucket = this.#buckets.get(key);
    if (!bucket) this.#buckets.set(key, (bucket = new Timeline()));
    bucket.add(entry);
  }

  /** Entries leave oldest first, so each is the first of its bucket. */
  remove(entry: JoinEntry): void {
    const key = this.#keyOf(entry);
    const bucket = this.#buckets.get(key) as Timeline;
    if (bucket.length === 1) this.#buckets.delete(key);
    else bucket.takeFirst();
  }

  /** Visits the entries that may match. Returns false if a bound entry has no single key to look up. */
  search(bound: readonly JoinEntry[], low: number, high: number, visit: VisitEntry): boolean {
    let key: JoinKey | undefined;
    for (const { link, other } of this.equals) key = combine(key, bound[other].values?.[link] as JoinKey);
    if (key === ANY_KEY) return false;
    const { near } = this;
    if (near) {
      const [ra, dec] = bound[near.other].values?.[near.link] as JoinPosition;
      for (const pixel of coverCone(ra, dec, near.radius).pixels)
        this.#buckets.get(combine(key, pixel))?.visit(low, high, visit);
    } else this.#buckets.get(key as JoinKey)?.visit(low, high, visit);
    this.#buckets.get(ANY_KEY)?.visit(low, high, visit);
    return true;
  }

  #keyOf({ values }: JoinEntry): JoinKey {
    let key: JoinKey | undefined;
    for (const { link } of this.equals) key = combine(key, values?.[link] as JoinKey);
    if (!this.near) return key as JoinKey;
    return combine(key, shortPixelAt(...(values?.[this.near.link] as JoinPosition)) >> this.#pixelShift);
  }
}

/** Holds one member's snapshot events, which each count at one time, while other members' items may join them. */
export class SnapshotStore {
  readonly #all = new Timeline();
  readonly #indexes = new Map<string, KeyedTimelines>();

  constructor(private readonly links: readonly JoinLink[]) {}

  get length(): number {
    return this.#all.length;
  }

  /** The time of the oldest entry, or Infinity if there is none. */
  get oldest(): number {
    return this.#all.first?.time ?? Infinity;
  }

  /** Prepares a search by these links, with an index for it. Call this before any entry is added. */
  prepare(lookups: readonly LinkLookup[]): SearchStore {
    const equals = lookups.filter(({ link }) => this.links[link].kind === 'equal');
    const [near] = lookups.flatMap((lookup) => {
      const link = this.links[lookup.link];
      return link.kind === 'near' ? [{ ...lookup, radius: link.radius * RADIUS_MARGIN }] : [];
    }) as (ConstructorParameters<typeof KeyedTimelines>[1] | undefined)[];
    if (equals.length === 0 && !near) return (_, low, high, visit) => this.#all.visit(low, high, visit);
    const name = JSON.stringify([equals, near]);
    const index = this.#indexes.get(name) ?? new KeyedTimelines(equals, near);
    this.#indexes.set(name, index);
    return (bound, low, high, visit) => {
      if (!index.search(bound, low, high, visit)) this.#all.visit(low, high, visit);
    };
  }

  add(entry: JoinEntry): void {
    this.#all.add(entry);
    for (const index of this.#indexes.values()) index.add(entry);
  }

  dropUpTo(time: number): void {
    while (this.#all.length > 0 && this.oldest <= time) {
      const entry = this.#all.takeFirst();
      for (const index of this.#indexes.values()) index.remove(entry);
      entry.leave();
    }
  }
}
