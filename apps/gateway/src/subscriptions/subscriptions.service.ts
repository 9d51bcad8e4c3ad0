import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import {
  OptimizerClient,
  type Page,
  type PageRequest,
  type SubscriptionInfo,
  type SubscriptionRequest,
} from '#control';
import { Log } from '#log';
import { decodeClosing } from '#records';
import { AnswerCache } from '../http/answer-cache.js';
import type { SubscriptionAnswer } from './subscription-schemas.js';

/** A replacement first waits for the old query to stop. */
export const SUBSCRIBE_MS_MAX = 30_000;

@Injectable()
export class SubscriptionsService {
  readonly known: AnswerCache<SubscriptionInfo>;

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
  ) {
    this.known = new AnswerCache((id) => optimizer.ask('getSubscription', { id }));
  }

  async subscribe(request: SubscriptionRequest): Promise<SubscriptionAnswer> {
    const subscription = await this.optimizer.ask('subscribe', { id: randomUUID(), request }, SUBSCRIBE_MS_MAX);
    return this.#answer(this.known.set(subscription.id, subscription));
  }

  async get(id: string): Promise<SubscriptionAnswer> {
    return this.#answer(await this.known.renew(id));
  }

  async list(page: PageRequest): Promise<Page<SubscriptionAnswer>> {
    const { items, next } = await this.optimizer.ask('listSubscriptions', page);
    return { items: await Promise.all(items.map((subscription) => this.#answer(subscription))), next };
  }

  async unsubscribe(id: string): Promise<void> {
    await this.optimizer.ask('unsubscribe', { id });
    this.known.forget(id);
  }

  /** The peers' reports trail the log by a moment, so the log has the say where it can tell. */
  async #answer({
    id,
    request,
    stream,
    source,
    starts,
    results,
    firstResult,
    plan,
    peers,
    ...reported
  }: SubscriptionInfo): Promise<SubscriptionAnswer> {
    const { end, closing, isForgotten } = await this.log.extent({ topic: results, partition: 0 });
    const extents = await Promise.all(starts.map((_, partition) => this.log.extent({ topic: source, partition })));
    const { seen, expired, emitted, rejected, warnings, failure } = closing
      ? decodeClosing(closing)
      : reported.progress;
    const open = reported.state === 'ended' && !isForgotten ? 'running' : reported.state;
    const state = !closing ? open : failure === undefined ? 'ended' : 'failed';
    const lag = closing
      ? 0
      : extents.reduce((sum, extent, partition) => sum + extent.end - starts[partition], -seen - expired);
    const { query, name, from, peer, strategy, requires, fallback, prefer, joinItems } = request;
    const counts = { seen, emitted: isForgotten ? emitted : end - firstResult, rejected, lag: Math.max(0, lag) };
    return {
      id,
      name,
      state,
      reason: closing ? failure : reported.reason,
      peers: [...peers],
      reused: reported.reused,
      ...counts,
      warnings: [...warnings],
      plan: [...plan],
      stream,
      furtherStreams: reported.sides.map((side) => side.stream),
      query,
      from,
      peer,
      strategy,
      requires: requires && [...requires],
      fallback,
      prefer,
      joinItems,
      plugins: reported.plugins,
      layout: reported.layout,
    };
  }
}
