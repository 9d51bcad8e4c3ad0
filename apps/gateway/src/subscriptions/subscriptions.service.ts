import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import {
  OptimizerClient,
  owns,
  type Caller,
  type ListPage,
  type PageRequest,
  type SubscriptionEdit,
  type SubscriptionInfo,
  type SubscriptionRequest,
} from '#control';
import { Log } from '#log';
import { decodeClosing, sumProgress } from '#records';
import { answerOfDelivery, deliveryOf, type DeliveryRequest } from '../schemas/delivery-schemas.js';
import { AnswerCache } from '../http/answer-cache.js';
import { digestsOf } from '../http/idempotency.js';
import { timeOf } from '../schemas/connector-schemas.js';
import type { SubscriptionAnswer } from '../schemas/subscription-schemas.js';

/** Subscribing may take this long, since a replacement first waits for the old query to stop. */
export const SUBSCRIBE_MS_MAX = 30_000;

/** Manages subscriptions through the optimizer, and completes its answers with the counts from the log. */
@Injectable()
export class GatewaySubscriptionsService {
  readonly cache: AnswerCache<SubscriptionInfo>;

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
  ) {
    this.cache = new AnswerCache((id, caller) => optimizer.ask('getSubscription', { caller, id }));
  }

  /** A request that repeats a key gets the subscription that the first has made. */
  async subscribe(
    body: SubscriptionRequest & { deliver?: DeliveryRequest[] },
    key: string | undefined,
    caller: Caller,
  ): Promise<SubscriptionAnswer> {
    const { deliver = [], ...request } = body;
    const made = deliver.map(deliveryOf);
    const asked = {
      caller,
      id: randomUUID(),
      request,
      deliver: made.map(({ delivery }) => delivery),
      key: digestsOf(key, body, caller),
    };
    const { secrets, ...subscription } = await this.optimizer.ask('subscribe', asked, SUBSCRIBE_MS_MAX);
    const answer = await this.#answer(this.cache.set(subscription.id, subscription));
    for (const delivery of answer.deliveries)
      if (made.at(delivery.number - 1)?.madeSecret !== undefined) delivery.secret = secrets[delivery.number];
    return answer;
  }

  async edit(id: string, changes: SubscriptionEdit, caller: Caller): Promise<SubscriptionAnswer> {
    const asked = { caller, id, edit: randomUUID(), ...changes };
    return this.#answer(this.cache.set(id, await this.optimizer.ask('editSubscription', asked, SUBSCRIBE_MS_MAX)));
  }

  async pause(id: string, isPaused: boolean, caller: Caller): Promise<SubscriptionAnswer> {
    return this.#answer(await this.optimizer.ask('pauseSubscription', { caller, id, isPaused }));
  }

  async get(id: string, caller: Caller): Promise<SubscriptionAnswer> {
    return this.#answer(await this.cache.renew(id, caller));
  }

  /** Returns a subscription that the caller may read. For its owner, a cached one needs no optimizer. */
  async readable(id: string, caller: Caller): Promise<SubscriptionInfo> {
    const subscription = await this.cache.get(id, caller);
    return owns(caller, subscription.owner) ? subscription : this.optimizer.ask('getSubscription', { caller, id });
  }

  async list(page: PageRequest, caller: Caller): Promise<ListPage<SubscriptionAnswer>> {
    const { items, next } = await this.optimizer.ask('listSubscriptions', { caller, ...page });
    return { items: await Promise.all(items.map((subscription) => this.#answer(subscription))), next };
  }

  async unsubscribe(id: string, caller: Caller): Promise<void> {
    await this.optimizer.ask('unsubscribe', { caller, id });
    this.cache.forget(id);
  }

  /** Builds the REST answer. The peers' reports trail the log by a moment, so the log is used where it can tell. */
  async #answer(info: SubscriptionInfo): Promise<SubscriptionAnswer> {
    const { id, request, stream, source, starts, results, firstResult, plan, peers, ...reported } = info;
    const { end, bytes = 0, closing } = await this.log.extent({ topic: results, partition: 0 });
    const extents = await Promise.all(starts.map((_, partition) => this.log.extent({ topic: source, partition })));
    const present = closing ? decodeClosing(closing) : reported.progress;
    const { seen, emitted, rejected, warnings, failure, readMs, emittedMs, busyMs } = sumProgress(
      reported.earlier ? [reported.earlier, present] : [present],
    );
    const open = reported.state === 'ended' ? 'running' : reported.state;
    const state = !closing ? open : failure === undefined ? 'ended' : 'failed';
    const accepted = extents.reduce((sum, extent, partition) => sum + extent.end - starts[partition], 0);
    const lag = closing || reported.isShutOut ? 0 : accepted - present.seen - present.expired;
    const { query, name, from, peer, strategy, requires, fallback, prefer, joinItems } = request;
    // Several partitions' results are stored only once they are merged, and a lag of 0 must mean that they can be read.
    const leastLag = !closing && emitted > end - firstResult ? 1 : 0;
    const counts = { seen, emitted: end - firstResult, rejected, lag: Math.max(leastLag, lag) };
    return {
      id,
      owner: reported.owner,
      name,
      state,
      reason: closing ? failure : reported.reason,
      slowed: state === 'running' || state === 'fallback' ? present.slowed : undefined,
      usage: {
        cpuSeconds: Math.round(busyMs ?? 0) / 1000,
        memoryBytes: closing ? 0 : Math.round(present.memoryBytes ?? 0),
        resultBytes: bytes,
      },
      peers: [...peers],
      reused: reported.reused,
      ...counts,
      lastItemAt: timeOf(readMs),
      lastResultAt: timeOf(emittedMs),
      deliveries: reported.deliveries.map((delivery) => answerOfDelivery(delivery, firstResult, end)),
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
      retention: reported.retention,
      plugins: reported.plugins,
      layout: reported.layout,
    };
  }
}
