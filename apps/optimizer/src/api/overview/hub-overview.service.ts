import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { In } from 'typeorm';
import { oncePerObject } from '#common';
import { confinedTo, Refusal } from '#control';
import type {
  Caller,
  Overview,
  RejectedSubscription,
  SubscriptionInfo,
  SubscriptionOverview,
  SubscriptionRequest,
} from '#control';
import { viewOf } from '../../access/index.js';
import { fitInMessage, shorten } from '../../common/index.js';
import { StatusService } from '../../scheduling/index.js';
import { Metastore, routingOf, SubscriptionRow, type Snapshot } from '../../store/index.js';
import { captionOf, type Caption } from './captions.js';
import { compareWithConventional } from './savings.js';

const SUBSCRIPTIONS_MAX = 2000;
const REJECTIONS = { kept: 25, queryCharacters: 1000 };

/** The captions of the newest subscriptions, by row id. */
type Captions = ReadonlyMap<string, Caption & Pick<SubscriptionOverview, 'id' | 'number'>>;

/** Summarizes the hub for the monitor. Rejections and numbers are not stored, so a new leader counts them afresh. */
@Injectable()
export class HubOverviewService {
  /** The latest rejections by owner. The key undefined has everybody's. */
  readonly #rejections = new Map<Caller['owner'], RejectedSubscription[]>();
  readonly #comparisonOf = oncePerObject(compareWithConventional);
  #captioned: Snapshot | undefined;
  #captions: Captions = new Map();
  #numbered = 0;
  readonly #captioning = new Mutex();

  constructor(
    private readonly metastore: Metastore,
    private readonly status: StatusService,
  ) {}

  async describe(caller: Caller): Promise<Overview> {
    const snapshot = await this.metastore.snapshot();
    const view = viewOf(snapshot, caller);
    if (this.#captioned !== snapshot) await this.#captioning.runExclusive(() => this.#renewCaptions(snapshot));
    const routeEnds = [...view.routings.values()].flatMap((routing) => [...routing.routeEnds.values()]);
    const rejections = this.#rejections.get(confinedTo(caller)) ?? [];
    return {
      ...this.#comparisonOf(view),
      counts: {
        installed: routeEnds.length,
        reused: routeEnds.filter(({ decision }) => decision.isReusing).length,
        rejected: rejections.at(-1)?.number ?? 0,
      },
      subscriptions: fitInMessage(this.#summaries(snapshot, view).sort((a, b) => b.number - a.number)).reverse(),
      rejections,
    };
  }

  /** Passes on the outcome of a request to subscribe, and remembers the request if it was refused with a 409. */
  async noteRejection(
    { peer, query }: SubscriptionRequest,
    caller: Caller,
    outcome: Promise<SubscriptionInfo>,
  ): Promise<SubscriptionInfo> {
    try {
      return await outcome;
    } catch (error) {
      if (error instanceof Refusal && error.problem.status === 409) {
        const rejection = {
          time: new Date().toISOString(),
          peer,
          query: shorten(query, REJECTIONS.queryCharacters),
          reason: error.message,
        };
        for (const owner of new Set([undefined, caller.owner])) {
          const earlier = this.#rejections.get(owner) ?? [];
          const number = (earlier.at(-1)?.number ?? 0) + 1;
          this.#rejections.set(owner, [...earlier, { number, ...rejection }].slice(-REJECTIONS.kept));
        }
      }
      throw error;
    }
  }

  #summaries(snapshot: Snapshot, view: Snapshot): SubscriptionOverview[] {
    return [...view.groups.values()].flatMap((group) =>
      group.members.flatMap((member) => {
        const { id } = member;
        const caption = this.#captions.get(id);
        const routeEnd = routingOf(view, group.stream).routeEnds.get(id);
        if (!caption || !routeEnd) return [];
        const { state } = this.status.of(member, group, snapshot);
        const { peer, decision } = routeEnd;
        return { ...caption, stream: group.stream.name, peer, state, reused: decision.isReusing };
      }),
    );
  }

  async #renewCaptions(snapshot: Snapshot): Promise<void> {
    const { rows } = this.metastore;
    const newest = await rows.find(SubscriptionRow, {
      select: { id: true },
      order: { serial: 'DESC' },
      take: SUBSCRIPTIONS_MAX,
    });
    const ids = new Set(newest.map(({ id }) => id));
    const captions = new Map([...this.#captions].filter(([id]) => ids.has(id)));
    const added = await rows.find(SubscriptionRow, {
      select: { id: true, origin: true, stream: true, request: true, queries: true },
      where: { id: In([...ids].filter((id) => !captions.has(id))) },
      order: { serial: 'ASC' },
    });
    // An edit gives a subscription a new row, which keeps the id and the number that people know.
    const numbers = new Map([...this.#captions.values()].map(({ id, number }) => [id, number]));
    for (const row of added) {
      const id = row.origin?.id ?? row.id;
      captions.set(row.id, { id, number: numbers.get(id) ?? ++this.#numbered, ...captionOf(row) });
    }
    this.#captions = captions;
    this.#captioned = snapshot;
  }
}
