import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { In } from 'typeorm';
import {
  confinedTo,
  Refusal,
  type Caller,
  type Overview,
  type Rejection,
  type SubscriptionInfo,
  type SubscriptionRequest,
  type SubscriptionSummary,
} from '#control';
import { viewOf } from '../access/view.js';
import { Metastore } from '../store/metastore.js';
import { SubscriptionRow } from '../store/entities.js';
import type { Snapshot } from '../store/snapshot.js';
import { fitting } from '../pages.js';
import { routingOf } from '../routing/situations.js';
import { StatusService } from '../subscriptions/status.service.js';
import { captionOf, shorten, type Caption } from './captions.js';
import { compareWithConventional, type Comparison } from './savings.js';

const SUBSCRIPTIONS_MAX = 2000;
const REJECTIONS = { kept: 25, queryCharacters: 1000 };

/** Of the newest subscriptions, by row. */
type Captions = ReadonlyMap<string, Caption & Pick<SubscriptionSummary, 'id' | 'number'>>;

/** The whole hub at a glance. Rejections and numbers are not stored, so they count from when this optimizer took the lead. */
@Injectable()
export class OverviewService {
  /** By owner; without one, everybody's. */
  readonly #rejections = new Map<Caller['owner'], Rejection[]>();
  readonly #comparisons = new WeakMap<Snapshot, Comparison>();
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
    const comparison = this.#comparisons.get(view) ?? compareWithConventional(view);
    this.#comparisons.set(view, comparison);
    const sinks = [...view.routings.values()].flatMap((routing) => [...routing.sinks.values()]);
    const rejections = this.#rejections.get(confinedTo(caller)) ?? [];
    return {
      ...comparison,
      counts: {
        installed: sinks.length,
        reused: sinks.filter(({ decision }) => decision.isReusing).length,
        rejected: rejections.at(-1)?.number ?? 0,
      },
      subscriptions: fitting(this.#summaries(snapshot, view).sort((a, b) => b.number - a.number)).reverse(),
      rejections,
    };
  }

  /** Sees how a request to subscribe ends, and passes that on. */
  async watch(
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

  #summaries(snapshot: Snapshot, view: Snapshot): SubscriptionSummary[] {
    return [...view.groups.values()].flatMap((group) =>
      group.members.flatMap((member) => {
        const { id } = member;
        const caption = this.#captions.get(id);
        const sink = routingOf(view, group.stream).sinks.get(id);
        if (!caption || !sink) return [];
        const { state } = this.status.of(member, group, snapshot);
        const { peer, decision } = sink;
        return {
          ...caption,
          stream: group.stream.name,
          peer,
          state,
          reused: decision.isReusing,
        };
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
