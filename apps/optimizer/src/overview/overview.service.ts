import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { In } from 'typeorm';
import {
  Refusal,
  type Overview,
  type Rejection,
  type SubscriptionInfo,
  type SubscriptionRequest,
  type SubscriptionSummary,
} from '#control';
import { Catalogue } from '../catalogue/catalogue.js';
import { SubscriptionRow } from '../catalogue/entities.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { routingOf } from '../routing/situations.js';
import { fitting } from '../subscriptions/plan-subscription.js';
import { StatusService } from '../subscriptions/status.service.js';
import { captionOf, shorten, type Caption } from './captions.js';
import { compareWithConventional, type Comparison } from './savings.js';

const SUBSCRIPTIONS_MAX = 2000;
const REJECTIONS = { kept: 25, queryCharacters: 1000 };

/** What changes only with the catalogue. */
interface Digest {
  readonly snapshot: Snapshot;
  readonly comparison: Comparison;
  /** Of the newest subscriptions, by row. */
  readonly captions: ReadonlyMap<string, Caption & Pick<SubscriptionSummary, 'id' | 'number'>>;
}

/** The whole hub at a glance. Rejections and numbers are not stored, so they count from when this optimizer took the lead. */
@Injectable()
export class OverviewService {
  #rejections: Rejection[] = [];
  #known: Digest | undefined;
  #captions: Digest['captions'] = new Map();
  #numbered = 0;
  readonly #captioning = new Mutex();

  constructor(
    private readonly catalogue: Catalogue,
    private readonly status: StatusService,
  ) {}

  async describe(): Promise<Overview> {
    const snapshot = await this.catalogue.snapshot();
    const { comparison, captions } = await this.#digest(snapshot);
    const sinks = [...snapshot.routings.values()].flatMap((routing) => [...routing.sinks.values()]);
    return {
      ...comparison,
      counts: {
        installed: sinks.length,
        reused: sinks.filter(({ decision }) => decision.isReusing).length,
        rejected: this.#rejections.at(-1)?.number ?? 0,
      },
      subscriptions: fitting(this.#summaries(snapshot, captions).sort((a, b) => b.number - a.number)).reverse(),
      rejections: this.#rejections,
    };
  }

  /** Sees how a request to subscribe ends, and passes that on. */
  async watch({ peer, query }: SubscriptionRequest, outcome: Promise<SubscriptionInfo>): Promise<SubscriptionInfo> {
    try {
      return await outcome;
    } catch (error) {
      if (error instanceof Refusal && error.problem.status === 409) {
        const rejection = {
          number: (this.#rejections.at(-1)?.number ?? 0) + 1,
          time: new Date().toISOString(),
          peer,
          query: shorten(query, REJECTIONS.queryCharacters),
          reason: error.message,
        };
        this.#rejections = [...this.#rejections, rejection].slice(-REJECTIONS.kept);
      }
      throw error;
    }
  }

  #summaries(snapshot: Snapshot, captions: Digest['captions']): SubscriptionSummary[] {
    return [...snapshot.groups.values()].flatMap((group) =>
      group.members.flatMap((member) => {
        const { id } = member;
        const [caption, sink] = [captions.get(id), routingOf(snapshot, group.stream).sinks.get(id)];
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

  async #digest(snapshot: Snapshot): Promise<Digest> {
    if (this.#known?.snapshot !== snapshot) {
      const captions = await this.#captioning.runExclusive(() => this.#renewCaptions());
      this.#known = { snapshot, captions, comparison: compareWithConventional(snapshot) };
    }
    return this.#known;
  }

  async #renewCaptions(): Promise<Digest['captions']> {
    const { rows } = this.catalogue;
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
    return (this.#captions = captions);
  }
}
