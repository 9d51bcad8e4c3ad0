import { reachesOf, type JoinLink } from '#plan';
import type { RowScope } from '../expressions/scope.js';
import type { JoinEntry } from './entry.js';
import type { JoinedRows } from './joined-rows.js';
import type { JoinSide } from './side.js';
import type { LinkLookup } from './snapshot-store.js';

/** Bounds on time are wider by this share, to cover the rounding in a bound that was solved for. */
const TIME_MARGIN = 2 ** -48;

/** Tries each combination of items for the members that are not bound yet, and puts out the rows. */
type Probe = () => void;

function shifted(time: number, reach: number, direction: 1 | -1): number {
  return time + direction * (reach + (Math.abs(time) + Math.abs(reach)) * TIME_MARGIN + Number.MIN_VALUE);
}

/** Finds the rows that a new item makes with those that the other members hold. */
export class Prober {
  readonly #probes: readonly Probe[];
  readonly #bound: JoinEntry[] = [];
  #reaches: number[][] = [];
  #isComplete = true;
  #isLate = false;

  /** `spans` has, for each link, the longest span of time that an item has had so far. */
  constructor(
    private readonly sides: readonly JoinSide[],
    private readonly links: readonly JoinLink[],
    private readonly spans: number[],
    private readonly scope: RowScope,
    private readonly out: JoinedRows,
  ) {
    this.#probes = sides.map((side) => (side.member.interval ? () => {} : this.#planAfter([side])));
    this.#findReaches();
  }

  /** Notes how long the spans of new snapshot events are. Call this before they are joined. */
  noteSpans(rank: number, entries: readonly JoinEntry[]): void {
    this.links.forEach(({ kind, from }, i) => {
      if (kind !== 'span' || from !== rank) return;
      for (const { values, time } of entries) this.spans[i] = Math.max(this.spans[i], (values?.[i] as number) - time);
      this.#findReaches();
    });
  }

  /** The time up to which a member's items are spent, which means that they can join no item still to come. */
  spentUntil({ rank, member }: JoinSide): number {
    let until = Infinity;
    for (const { rank: other, earliest, member: own } of this.sides) {
      if (other === rank || own.interval || earliest === Infinity) continue;
      until = Math.min(until, member.interval ? earliest : shifted(earliest, this.#reaches[rank][other], -1));
    }
    return until;
  }

  /** Joins an item. Returns false if matches may have been dropped: for the cap or, if it is late, as spent. */
  probe(rank: number, entry: JoinEntry): boolean {
    this.#bound[rank] = entry;
    this.#isComplete = true;
    this.#isLate = entry.isLate;
    this.#probes[rank]();
    return this.#isComplete;
  }

  /**
   * Plans the search of the members after those `before`. Members that an index ties to those come first, and interval
   * events come last, when the row's time is known.
   */
  #planAfter(before: readonly JoinSide[]): Probe {
    const { scope, out } = this;
    const bound = this.#bound;
    const lookupsOf = ({ rank }: JoinSide): LinkLookup[] =>
      this.links.flatMap(({ kind, from, to }, link) => {
        const other = from === rank ? to : to === rank ? from : -1;
        return (kind === 'equal' || kind === 'near') && before.includes(this.sides[other]) ? [{ link, other }] : [];
      });
    const side = this.sides
      .filter((own) => !before.includes(own))
      .sort(
        (a, b) =>
          Number(!!a.member.interval) - Number(!!b.member.interval) || lookupsOf(b).length - lookupsOf(a).length,
      )
      .at(0);
    if (!side) return () => out.add(bound);
    const { rank, member, progress, store } = side;
    const search = store.prepare(lookupsOf(side));
    const next = this.#planAfter([...before, side]);
    const snapshots = before.filter((own) => !own.member.interval).map((own) => own.rank);
    const visit = (entry: JoinEntry): void => {
      scope.work.spend(1);
      bound[rank] = entry;
      next();
    };
    return () => {
      let low = -Infinity;
      let high = Infinity;
      for (let i = 0; i < snapshots.length; i++) {
        const other = snapshots[i];
        const { time } = bound[other];
        low = Math.max(low, member.interval ? time : shifted(time, this.#reaches[rank][other], -1));
        high = member.interval ? low : Math.min(high, shifted(time, this.#reaches[other][rank], 1));
      }
      const isForgotten = this.#isLate && low < (progress.forgottenUntil ?? -Infinity);
      if (low < progress.lostUntil || isForgotten) this.#isComplete = false;
      search(bound, low, high, visit);
    };
  }

  #findReaches(): void {
    this.#reaches = reachesOf(this.sides.length, this.links, (link) => this.spans[link]);
  }
}
