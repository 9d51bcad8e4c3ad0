import { reachesOf, type JoinLink } from '#plan';
import type { Scope } from '../expressions/scope.js';
import type { Entry } from './entry.js';
import type { JoinedRows } from './joined-rows.js';
import type { Side } from './side.js';
import type { Lookup, Search } from './snapshot-store.js';

/** Covers the rounding in a bound on times that was solved for. */
const TIME_MARGIN = 2 ** -48;

interface Probe {
  readonly side: Side;
  readonly search: Search;
  /** The members of snapshot events that are bound by then. */
  readonly before: readonly number[];
  readonly found: Entry[];
}

function shifted(time: number, reach: number, direction: 1 | -1): number {
  return time + direction * (reach + (Math.abs(time) + Math.abs(reach)) * TIME_MARGIN + Number.MIN_VALUE);
}

/** Finds the rows that a new item makes with those that the other members hold. */
export class Prober {
  readonly #probes: readonly (readonly Probe[])[];
  readonly #bound: Entry[] = [];
  #reaches: number[][] = [];

  /** `spans` has, by link, the longest span so far. */
  constructor(
    private readonly sides: readonly Side[],
    private readonly links: readonly JoinLink[],
    private readonly spans: number[],
    private readonly scope: Scope,
  ) {
    this.#probes = sides.map(({ rank, member }) => (member.interval ? [] : this.#planFrom(rank)));
    this.#findReaches();
  }

  /** Call it with new snapshot events, before they are joined. */
  noteSpans(rank: number, entries: readonly Entry[]): void {
    this.links.forEach(({ kind, from }, i) => {
      if (kind !== 'span' || from !== rank) return;
      for (const { values, time } of entries) this.spans[i] = Math.max(this.spans[i], (values?.[i] as number) - time);
      this.#findReaches();
    });
  }

  /** A member's items up to this time can join none that is still to come. */
  spentUntil({ rank, member }: Side): number {
    let until = Infinity;
    for (const { rank: other, earliest, member: own } of this.sides) {
      if (other === rank || own.interval || earliest === Infinity) continue;
      until = Math.min(until, member.interval ? earliest : shifted(earliest, this.#reaches[rank][other], -1));
    }
    return until;
  }

  /** Returns false if the cap may have taken items that it would have joined. */
  probe(rank: number, entry: Entry, out: JoinedRows): boolean {
    this.#bound[rank] = entry;
    return this.#extend(this.#probes[rank], 0, out);
  }

  #extend(probes: readonly Probe[], depth: number, out: JoinedRows): boolean {
    const [bound, reaches] = [this.#bound, this.#reaches];
    if (depth === probes.length) return (out.add(bound), true);
    const { side, search, before, found } = probes[depth];
    const { rank, member, progress } = side;
    let low = -Infinity;
    let high = Infinity;
    for (const other of before) {
      const { time } = bound[other];
      low = Math.max(low, member.interval ? time : shifted(time, reaches[rank][other], -1));
      high = member.interval ? low : Math.min(high, shifted(time, reaches[other][rank], 1));
    }
    let isComplete = low >= progress.lostUntil;
    found.length = 0;
    search(bound, low, high, found);
    this.scope.work.spend(1 + found.length);
    for (let i = 0; i < found.length; i++) {
      bound[rank] = found[i];
      isComplete = this.#extend(probes, depth + 1, out) && isComplete;
    }
    return isComplete;
  }

  /** Members that an index ties to those before come first, and interval events last, when the row's time is known. */
  #planFrom(first: number): Probe[] {
    const [order, probes] = [[first], [] as Probe[]];
    const lookupsOf = ({ rank }: Side): Lookup[] =>
      this.links.flatMap(({ kind, from, to }, link) => {
        const other = from === rank ? to : to === rank ? from : -1;
        return (kind === 'equal' || kind === 'near') && order.includes(other) ? [{ link, other }] : [];
      });
    while (order.length < this.sides.length) {
      const [side] = this.sides
        .filter(({ rank }) => !order.includes(rank))
        .sort(
          (a, b) =>
            Number(!!a.member.interval) - Number(!!b.member.interval) || lookupsOf(b).length - lookupsOf(a).length,
        );
      const before = order.filter((rank) => !this.sides[rank].member.interval);
      probes.push({ side, search: side.store.prepare(lookupsOf(side)), before, found: [] });
      order.push(side.rank);
    }
    return probes;
  }

  #findReaches(): void {
    this.#reaches = reachesOf(this.sides.length, this.links, (link) => this.spans[link]);
  }
}
