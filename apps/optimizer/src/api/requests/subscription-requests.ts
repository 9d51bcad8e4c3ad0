import { Injectable } from '@nestjs/common';
import type { OptimizerApi, SubscriptionInfo } from '#control';
import { RemovalService } from '../../planning/index.js';
import { DeliveriesService } from '../connectors/deliveries.service.js';
import { HubOverviewService } from '../overview/hub-overview.service.js';
import { ExplainService } from '../subscriptions/explain.service.js';
import { IdempotencyService } from '../subscriptions/idempotency.service.js';
import { SubscriptionAdminService } from '../subscriptions/subscription-admin.service.js';
import { SubscriptionReader } from '../subscriptions/subscription-reader.js';

/** Answers the requests about subscriptions and their deliveries. */
@Injectable()
export class SubscriptionRequests {
  constructor(
    private readonly subscriptions: SubscriptionAdminService,
    private readonly reader: SubscriptionReader,
    private readonly removal: RemovalService,
    private readonly explainer: ExplainService,
    private readonly idempotency: IdempotencyService,
    private readonly deliveries: DeliveriesService,
    private readonly overview: HubOverviewService,
  ) {}

  readonly api = {
    explain: ({ request, caller }) => this.explainer.explain(request, caller),
    explainSubscription: ({ id, caller }) => this.explainer.explainRunning(id, caller),
    compile: ({ choice, caller }) => this.explainer.compile(choice, caller),
    exportPlan: ({ subscription, caller }) => this.explainer.exportPlan(subscription, caller),
    subscribe: async (asked) => {
      const { id, request, key, caller } = asked;
      const make = (): Promise<SubscriptionInfo> =>
        this.overview.noteRejection(request, caller, this.subscriptions.subscribe(asked));
      const made = key ? await this.reader.get(await this.idempotency.once(key, id, make), caller) : await make();
      return { ...made, secrets: await this.deliveries.secretsOf(made.id) };
    },
    editSubscription: (request) => this.subscriptions.edit(request),
    pauseSubscription: ({ id, isPaused, caller }) => this.subscriptions.pause(id, isPaused, caller),
    getSubscription: ({ id, caller }) => this.reader.get(id, caller),
    failedSubscriptions: ({ ids }) => this.reader.failedAmong(ids),
    listSubscriptions: ({ caller, ...page }) => this.reader.list(page, caller),
    unsubscribe: ({ id, caller }) => this.removal.unsubscribe(id, caller),
    overview: ({ caller }) => this.overview.describe(caller),
    addDelivery: async (request) => {
      const { key, subscription } = request;
      const id = key ? await this.idempotency.once(key, request.id, () => this.deliveries.add(request)) : request.id;
      // Adding a delivery that exists only finds its number.
      const number = await this.deliveries.add({ ...request, id });
      return { id, number, secret: (await this.deliveries.secretsOf(subscription))[number] };
    },
    putDelivery: (request) => this.deliveries.put(request),
    deleteDelivery: ({ subscription, number, caller }) => this.deliveries.delete(subscription, number, caller),
    locateDelivery: ({ subscription, number, caller }) => this.deliveries.locate(subscription, number, caller),
    orderDelivery: ({ subscription, number, id, action, caller }) =>
      this.deliveries.order(subscription, number, id, action, caller),
  } satisfies Partial<OptimizerApi>;
}
