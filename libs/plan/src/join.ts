import type { Expr, CatalogCone, PathStep } from './expression.js';

/** One of a join's streams. Its expressions, and those of its links, are evaluated on its own items. */
export interface JoinMember {
  readonly name: string;
  readonly time: Expr;
  readonly lateness: number;
  /** The user has declared how late an item may be, so items from a pipe needn't wait to be sorted. */
  readonly isLatenessDeclared?: boolean;
  readonly idleSeconds: number;
  /** The paths in an item that the join and the stages after it read. */
  readonly columns: readonly (readonly string[])[];
  /**
   * Marks a stream of interval events. Each event holds until the next one, or the next with the same `key`. It is
   * matched at the latest of the other members' times.
   */
  readonly interval?: { readonly key?: Expr };
}

/** A condition that the join's indexes answer. They may find too much, since a filter after the join tests it. */
export type JoinLink = { readonly from: number; readonly to: number } & (
  | /** The time of `to` is at most `most` after that of `from`. */
    { readonly kind: 'band'; readonly most: number }
    /** The time of `to` is at most `until`, which an item of `from` gives. */
  | { readonly kind: 'span'; readonly until: Expr }
  | { readonly kind: 'equal'; readonly values: readonly [from: Expr, to: Expr] }
  | {
      readonly kind: 'near';
      readonly places: readonly [from: CatalogCone['place'], to: CatalogCone['place']];
      readonly radius: number;
    }
);

export interface JoinSpec {
  readonly members: readonly JoinMember[];
  readonly links: readonly JoinLink[];
  /** The most items that the join may hold. */
  readonly capacity: number;
  /** The rows are ordered by the latest of their members' times, rather than emitted as soon as they are known. */
  readonly isOrdered?: boolean;
}

export const JOIN_ITEMS_DEFAULT = 500_000;
export const JOIN_ITEMS_MAX = 5_000_000;

/** Makes the step from a joined row to the item of one of its members. */
export function memberStep(member: number, name: string): PathStep {
  return { axis: 'child', node: 'element', name, member, predicates: [] };
}

/** Lists the expressions that the join itself evaluates on a member's items. */
export function expressionsOfMember({ members, links }: Pick<JoinSpec, 'members' | 'links'>, member: number): Expr[] {
  const { time, interval } = members[member];
  const ofLink = (link: JoinLink, end: 0 | 1): readonly Expr[] => {
    if (link.kind === 'span') return end === 0 ? [link.until] : [];
    return link.kind === 'band' ? [] : link.kind === 'equal' ? [link.values[end]] : link.places[end];
  };
  const linked = links.flatMap((link) =>
    link.from === member ? ofLink(link, 0) : link.to === member ? ofLink(link, 1) : [],
  );
  return [time, ...(interval?.key ? [interval.key] : []), ...linked];
}

/**
 * Gives a matrix in which `[from][to]` says how much later the time of `to` can be than that of `from`. `spanOf` gives
 * that amount for a link of the kind `span`, by its index in `links`.
 */
export function reachesOf(members: number, links: readonly JoinLink[], spanOf: (link: number) => number): number[][] {
  const reaches = Array.from({ length: members }, (_, from) =>
    Array.from({ length: members }, (_, to): number => (from === to ? 0 : Infinity)),
  );
  links.forEach((link, index) => {
    const most = link.kind === 'band' ? link.most : link.kind === 'span' ? spanOf(index) : Infinity;
    reaches[link.from][link.to] = Math.min(reaches[link.from][link.to], most);
  });
  for (let via = 0; via < members; via++)
    for (const reach of reaches)
      for (let to = 0; to < members; to++) reach[to] = Math.min(reach[to], reach[via] + reaches[via][to]);
  return reaches;
}
