import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { Refusal, type Page, type PageRequest, type PlanInfo, type PlanOperator, type PlanRequest } from '#control';
import { labelOf, suggest, type Query } from '#plan';
import { Catalogue } from '../catalogue/catalogue.js';
import { PlanRow, SubscriptionRow } from '../catalogue/entities.js';
import { readersOf } from '../catalogue/groups.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { PlacementService } from '../network/placement.service.js';
import { PluginsService } from '../plugins/plugins.service.js';
import { fitting } from '../subscriptions/plan-subscription.js';
import { SubscriptionsService } from '../subscriptions/subscriptions.service.js';
import { compilePlan, findDeleted, requireUnread } from './check-plan.js';

/**
 * Installs hand-written plans, one at a time. Each operator is a subscription whose results are a stream. A plan's row is
 * written first and marked last, so that one which a crash has cut short is found and undone.
 */
@Injectable()
export class PlansService {
  readonly #mutex = new Mutex();
  #mayHaveLeftovers = true;

  constructor(
    private readonly catalogue: Catalogue,
    private readonly subscriptions: SubscriptionsService,
    private readonly plugins: PluginsService,
    private readonly placement: PlacementService,
    private readonly peers: PeerRegistry,
  ) {}

  install(request: PlanRequest): Promise<PlanInfo> {
    return this.#mutex.runExclusive(async () => {
      await this.#undoUnfinished();
      const [snapshot, plans] = [await this.catalogue.snapshot(), await this.#installed()];
      const queries = compilePlan(
        request,
        plans,
        snapshot,
        this.peers.alive().map(({ id }) => id),
      );
      const deleted = findDeleted(request, plans, snapshot);
      for (const upload of request.uploads) await this.plugins.isNew(upload, snapshot);
      const { id, steps } = request.blueprint;
      const operators = steps.map((step) => ({
        id: step.id,
        peer: step.peer,
        stream: step.output,
        subscription: randomUUID(),
      }));
      await this.#addAndDelete(request, queries, { id, operators, plugins: [], isInstalled: false }, deleted);
      await this.placement.reconcile();
      return { id, operators };
    });
  }

  async get(id: string): Promise<PlanInfo> {
    const plans = await this.#installed();
    const plan = plans.find((own) => own.id === id);
    if (!plan)
      throw new Refusal(
        404,
        `There is no plan "${id}".${suggest(
          id,
          plans.map((own) => own.id),
        )}`,
      );
    return { id, operators: plan.operators };
  }

  async list({ limit, after = '' }: PageRequest): Promise<Page<PlanInfo>> {
    const rest = (await this.#installed()).filter(({ id }) => id > after).sort((a, b) => (a.id < b.id ? -1 : 1));
    const items = fitting(rest.slice(0, limit)).map(({ id, operators }) => ({ id, operators }));
    return { items, next: rest.length > items.length ? items[items.length - 1].id : undefined };
  }

  delete(id: string): Promise<void> {
    return this.#mutex.runExclusive(async () => this.#remove((await this.get(id)).operators));
  }

  async tidy(): Promise<void> {
    if (this.#mayHaveLeftovers) await this.#mutex.runExclusive(() => this.#undoUnfinished());
  }

  /** Deleting can't be undone, so it comes last. */
  async #addAndDelete(
    { blueprint, uploads, from, prefer }: PlanRequest,
    queries: readonly Query[],
    plan: PlanRow,
    deleted: readonly PlanOperator[],
  ): Promise<void> {
    const [published, { steps }] = [[] as string[], blueprint];
    try {
      if (steps.length > 0) await this.#save(plan);
      for (const upload of uploads)
        if ((await this.plugins.publish(upload)).isNew) published.push(labelOf(upload.manifest));
      const made = new Set(steps.map(({ output }) => output));
      for (const [i, { id, peer, output, action }] of steps.entries()) {
        const text =
          action.kind === 'query' ? action.text.trim() : `(: The operator "${id}" of the plan "${plan.id}". :)`;
        await this.subscriptions.addOperator(
          plan.operators[i].subscription,
          { query: text, from, peer, prefer },
          { query: queries[i], output, made },
        );
      }
      await this.#remove(deleted);
      if (steps.length > 0) await this.#save({ ...plan, isInstalled: true });
    } catch (error) {
      this.#mayHaveLeftovers = true;
      await this.#undoUnfinished();
      for (const label of published) await this.plugins.delete(label, true);
      throw error;
    }
  }

  async #undoUnfinished(): Promise<void> {
    for (const { operators } of await this.catalogue.rows.findBy(PlanRow, { isInstalled: false }))
      await this.#remove(operators);
    this.#mayHaveLeftovers = false;
  }

  /** Readers go before what they read. A plan goes with its last operator. */
  async #remove(operators: readonly PlanOperator[]): Promise<void> {
    const { rows } = this.catalogue;
    requireUnread(operators, await this.catalogue.snapshot());
    for (let left = [...operators]; left.length > 0;) {
      const snapshot = await this.catalogue.snapshot();
      const last = left.findLast(({ stream }) => readersOf(snapshot, stream).length === 0) ?? left[0];
      if (await rows.existsBy(SubscriptionRow, { id: last.subscription }))
        await this.subscriptions.unsubscribe(last.subscription, true);
      left = left.filter((operator) => operator !== last);
      for (const plan of await rows.find(PlanRow)) {
        const kept = plan.operators.filter(({ subscription }) => subscription !== last.subscription);
        if (kept.length < plan.operators.length) await this.#save({ ...plan, operators: kept });
      }
    }
  }

  #save(plan: PlanRow): Promise<void> {
    return this.catalogue.exclusively(() =>
      this.catalogue.change((manager) =>
        plan.operators.length > 0 ? manager.save(PlanRow, plan) : manager.delete(PlanRow, { id: plan.id }),
      ),
    );
  }

  #installed(): Promise<PlanRow[]> {
    return this.catalogue.rows.findBy(PlanRow, { isInstalled: true });
  }
}
