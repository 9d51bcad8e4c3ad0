import type { Pacing } from './operator.js';
import { handOn, type Results, type Route, type Steps } from './route.js';

/** Where a stream's route meets a join. */
interface Inlet {
  readonly stream: number;
  readonly place: number;
  readonly rank: number;
}

/** Tells whoever reads a query's streams which of them its joins are waiting for. Streams count the plan's scans. */
export class JoinPacing {
  /** Inner joins first. */
  readonly #joins: [join: Pacing, inlets: Inlet[]][];

  constructor(private readonly routes: readonly Route[]) {
    const joins = new Map<Pacing, Inlet[]>();
    routes.forEach((route, stream) =>
      route.forEach(([{ pacing }, rank], place) => {
        if (pacing) joins.set(pacing, [...(joins.get(pacing) ?? []), { stream, place, rank }]);
      }),
    );
    this.#joins = [...joins].sort(([, a], [, b]) => a.length - b.length);
  }

  /** The streams whose clocks are behind this one's; with `ifCrowded`, only in joins that hold much of it. */
  behind(stream: number, ifCrowded: boolean): number[] {
    return this.#joins.flatMap(([join, inlets]) => {
      const rank = inlets.find((inlet) => inlet.stream === stream)?.rank;
      const ranks = rank === undefined || (ifCrowded && !join.isCrowded(rank)) ? [] : join.behind(rank);
      return inlets.filter((inlet) => ranks.includes(inlet.rank)).map((inlet) => inlet.stream);
    });
  }

  stalledOn(): { stream: number; idleSeconds: number }[] {
    return this.#joins.flatMap(([join, inlets]) =>
      join
        .stalledOn()
        .flatMap(({ rank, idleSeconds }) =>
          inlets.filter((inlet) => inlet.rank === rank).map(({ stream }) => ({ stream, idleSeconds })),
        ),
    );
  }

  *idle(streams: readonly number[], results: Results): Steps {
    for (const [join, inlets] of this.#joins) {
      const busy = inlets.filter(({ stream }) => !streams.includes(stream)).map(({ rank }) => rank);
      const [{ stream, place }] = inlets;
      const ranks = inlets.map(({ rank }) => rank).filter((rank) => !busy.includes(rank));
      if (ranks.length > 0) yield* handOn(this.routes[stream], place, join.idle(ranks), results);
    }
  }
}
