import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { suggest } from '#common';
import { OPERATOR, owns, Refusal, requirePublisher } from '#control';
import type { Caller, ListPage, PageRequest, PlanInfo, PlanOperator, PlanRequest } from '#control';
import { labelOf, type Query } from '#plan';
import { viewOf } from '../../access/index.js';
import { pageOf } from '../../common/index.js';
import { RemovalService } from '../../planning/index.js';
import { PlacementService } from '../../scheduling/index.js';
import { Metastore, PeerRegistry, PlanRow, readersOf, SubscriptionRow } from '../../store/index.js';
import { RegistrationService } from '../subscriptions/registration.service.js';
import { compilePlan, findDeleted, findReader, requireUnread } from './check-plan.js';
import { PluginAdminService } from './plugin-admin.service.js';

/** Ignores a refusal to delete a plan's plugin, which may not have been published yet, or may have another user. */
function unlessRefused(error: unknown): void {
  if (!(error instanceof Refusal)) throw error;
}

function infoOf({ id, owner, operators }: PlanRow): PlanInfo {
  return { id, owner: owner ?? undefined, operators };
}

/**
 * Installs hand-written plans, one at a time. Each operator is a subscription whose results are a stream. A plan's row
 * is written first and marked as installed last, so a plan that a crash has cut short is found and undone.
 */
@Injectable()
export class PlansService {
  readonly #mutex = new Mutex();
  #mayHaveLeftovers = true;

  constructor(
    private readonly metastore: Metastore,
    private readonly removal: RemovalService,
    private readonly registration: RegistrationService,
    private readonly plugins: PluginAdminService,
    private readonly placement: PlacementService,
    private readonly peers: PeerRegistry,
  ) {}

  install(request: PlanRequest, caller: Caller): Promise<PlanInfo> {
    return this.#mutex.runExclusive(async () => {
      await this.#undoUnfinished();
      const { id, steps } = request.blueprint;
      const snapshot = await this.metastore.snapshot();
      const plans = await this.#installed(caller);
      const plugins: string[] = [];
      for (const { output } of steps) requirePublisher(caller, output);
      const namesake = await this.metastore.rows.findOneBy(PlanRow, { id });
      if (namesake && !owns(caller, namesake.owner)) throw new Refusal(409, `The id "${id}" is taken. Choose another.`);
      if (namesake?.isInstalled === false)
        throw new Refusal(409, `A plan "${id}" has failed, but its streams are still read. Choose another id.`);
      for (const upload of request.uploads)
        if (await this.plugins.isNew(upload, snapshot, caller)) plugins.push(labelOf(upload.manifest));
      const peers = this.peers.alive().map((peer) => peer.id);
      const queries = compilePlan(request, plans, viewOf(snapshot, caller), peers);
      const deleted = findDeleted(request, plans, snapshot);
      const operators = steps.map((step) => ({
        id: step.id,
        peer: step.peer,
        stream: step.output,
        subscription: randomUUID(),
      }));
      const plan = { id, owner: caller.owner ?? null, operators, plugins, isInstalled: false };
      await this.#addAndDelete(request, queries, plan, deleted, caller);
      await this.placement.reconcile();
      return infoOf(plan);
    });
  }

  async get(id: string, caller: Caller): Promise<PlanInfo> {
    const plans = await this.#installed(caller);
    const ids = plans.map((plan) => plan.id);
    if (!ids.includes(id)) throw new Refusal(404, `There is no plan "${id}".${suggest(id, ids)}`);
    return infoOf(plans[ids.indexOf(id)]);
  }

  async list(page: PageRequest, caller: Caller): Promise<ListPage<PlanInfo>> {
    const plans = await this.#installed(caller);
    return pageOf(new Map(plans.map((plan) => [plan.id, plan])), page, infoOf);
  }

  delete(id: string, caller: Caller): Promise<void> {
    return this.#mutex.runExclusive(async () => this.#remove((await this.get(id, caller)).operators));
  }

  async tidy(): Promise<void> {
    if (this.#mayHaveLeftovers) await this.#mutex.runExclusive(() => this.#undoUnfinished());
  }

  /** Adds a plan's operators and then deletes those that it asks to, since deleting can't be undone. */
  async #addAndDelete(
    { blueprint, uploads, from, prefer }: PlanRequest,
    queries: readonly Query[],
    plan: PlanRow,
    deleted: readonly PlanOperator[],
    caller: Caller,
  ): Promise<void> {
    const { steps } = blueprint;
    if (steps.length === 0) return this.#remove(deleted);
    try {
      await this.#save(plan);
      for (const upload of uploads) await this.plugins.publish(upload, {}, caller);
      const made = new Set(steps.map(({ output }) => output));
      for (const [i, { id, peer, output, action }] of steps.entries()) {
        const text =
          action.kind === 'query' ? action.text.trim() : `(: The operator "${id}" of the plan "${plan.id}". :)`;
        const request = { query: text, from, peer, prefer };
        const operator = { query: queries[i], output, made };
        try {
          await this.registration.addOperator(plan.operators[i].subscription, request, operator, caller);
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          const { problem, message } = error;
          throw new Refusal(problem.status, `The operator "${id}" can't be installed. ${message}`, problem);
        }
      }
      await this.#remove(deleted);
      await this.#save({ ...plan, isInstalled: true });
    } catch (error) {
      this.#mayHaveLeftovers = true;
      // If this fails too, the housekeeper tries again.
      await this.#undoUnfinished().catch(() => undefined);
      throw error;
    }
  }

  /** Undoes the plans that were not installed whole. A plan whose streams have found a reader has to wait. */
  async #undoUnfinished(): Promise<void> {
    const unfinished = await this.metastore.rows.findBy(PlanRow, { isInstalled: false });
    const snapshot = await this.metastore.snapshot();
    const unread = unfinished.filter(({ operators }) => !findReader(operators, snapshot));
    for (const { id, operators, plugins } of unread) {
      await this.#remove(operators);
      for (const label of plugins) await this.plugins.delete(label, OPERATOR, true).catch(unlessRefused);
      await this.#forget(id);
    }
    this.#mayHaveLeftovers = unread.length < unfinished.length;
  }

  /** Removes operators, each before those that it reads. An installed plan goes with its last operator. */
  async #remove(operators: readonly PlanOperator[]): Promise<void> {
    const { rows } = this.metastore;
    requireUnread(operators, await this.metastore.snapshot());
    for (let left = [...operators]; left.length > 0;) {
      const snapshot = await this.metastore.snapshot();
      const last = left.findLast(({ stream }) => readersOf(snapshot, stream).length === 0) ?? left[0];
      if (await rows.existsBy(SubscriptionRow, { id: last.subscription }))
        await this.removal.unsubscribe(last.subscription, OPERATOR, true);
      left = left.filter((operator) => operator !== last);
      for (const plan of await rows.find(PlanRow)) {
        const kept = plan.operators.filter(({ subscription }) => subscription !== last.subscription);
        if (kept.length === 0 && plan.isInstalled) await this.#forget(plan.id);
        else if (kept.length < plan.operators.length) await this.#save({ ...plan, operators: kept });
      }
    }
  }

  #save(plan: PlanRow): Promise<void> {
    return this.metastore.exclusively(() => this.metastore.change((manager) => manager.save(PlanRow, plan)));
  }

  #forget(id: string): Promise<void> {
    return this.metastore.exclusively(() => this.metastore.change((manager) => manager.delete(PlanRow, { id })));
  }

  async #installed(caller: Caller): Promise<PlanRow[]> {
    const plans = await this.metastore.rows.findBy(PlanRow, { isInstalled: true });
    return plans.filter(({ owner }) => owns(caller, owner));
  }
}
