import type { Pacing } from '../core/operator.js';
import { handOn, type ResultCollector, type Route, type RouteSteps } from '../core/route.js';

/** Where a stream enters a join: the join's place on the stream's route, and the member's rank in the join. */
interface JoinPort {
  readonly stream: number;
  readonly place: number;
  readonly rank: number;
}

/** Tells the reader of a query's streams which of them its joins wait for. A stream is the number of a scan. */
export class JoinPacing {
  /** The query's joins, with nested ones before those that they feed. */
  readonly #joins: [join: Pacing, ports: JoinPort[]][];

  constructor(private readonly routes: readonly Route[]) {
    const joins = new Map<Pacing, JoinPort[]>();
    routes.forEach((route, stream) =>
      route.forEach(([{ pacing }, rank], place) => {
        if (pacing) joins.set(pacing, [...(joins.get(pacing) ?? []), { stream, place, rank }]);
      }),
    );
    this.#joins = [...joins].sort(([, a], [, b]) => a.length - b.length);
  }

  /** The streams whose clocks are behind this one's. With `ifCrowded`, only joins that hold much of it count. */
  behind(stream: number, ifCrowded: boolean): number[] {
    return this.#joins.flatMap(([join, ports]) => {
      const rank = ports.find((port) => port.stream === stream)?.rank;
      const ranks = rank === undefined || (ifCrowded && !join.isCrowded(rank)) ? [] : join.behind(rank);
      return ports.filter((port) => ranks.includes(port.rank)).map((port) => port.stream);
    });
  }

  stalledOn(): { stream: number; idleSeconds: number }[] {
    return this.#joins.flatMap(([join, ports]) =>
      join
        .stalledOn()
        .flatMap(({ rank, idleSeconds }) =>
          ports.filter((port) => port.rank === rank).map(({ stream }) => ({ stream, idleSeconds })),
        ),
    );
  }

  *idle(streams: readonly number[], results: ResultCollector): RouteSteps {
    for (const [join, ports] of this.#joins) {
      const busy = ports.filter(({ stream }) => !streams.includes(stream)).map(({ rank }) => rank);
      const [{ stream, place }] = ports;
      const ranks = ports.map(({ rank }) => rank).filter((rank) => !busy.includes(rank));
      if (ranks.length > 0) yield* handOn(this.routes[stream], place, join.idle(ranks), results);
    }
  }
}
