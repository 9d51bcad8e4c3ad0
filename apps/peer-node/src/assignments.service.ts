import { isDeepStrictEqual } from 'node:util';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Semaphore } from 'async-mutex';
import { BehaviorSubject, type Observable } from 'rxjs';
import {
  OptimizerClient,
  PAUSE_TOKEN,
  type ConnectorOrder,
  type ConnectorSpec,
  type DatasetSource,
  type Orders,
  type PipelineOrder,
} from '#control';
import type { Assignment, Member, Routes } from '#runtime';
import { Assigned, type Loader, type Order } from './assigned.js';
import { DownloadCache } from './download-cache.js';
import { PeerSettings } from './peer-settings.js';
import { PluginsService } from './plugins.service.js';

/** So that a peer which takes over much doesn't crowd out the heartbeats. */
const REQUESTS_AT_ONCE = 4;

export interface DesiredPipeline {
  readonly assignment: Assignment;
  /** All that it had at its `horizon`, except those that have been removed since. */
  readonly members: readonly Member[];
  readonly routes: Routes;
  readonly halts: Readonly<Record<string, string>>;
  readonly horizon: number;
  /** Their hashes. The sandbox has them all. */
  readonly plugins: readonly string[];
  /** Whose workers run those. */
  readonly owner?: string;
  readonly datasets: readonly DatasetSource[];
}

export interface DesiredConnector {
  readonly id: string;
  readonly generation: number;
  readonly spec: ConnectorSpec;
}

/** What the peer should run. An entry is the same object for as long as it is unchanged. */
export interface Desired {
  readonly pipelines: readonly DesiredPipeline[];
  readonly connectors: readonly DesiredConnector[];
}

type OrderedPipeline = PipelineOrder & { readonly horizon: number };

function sameEntries(a: readonly object[], b: readonly object[]): boolean {
  return a.length === b.length && a.every((entry, index) => entry === b[index]);
}

/**
 * Applies the removals and halts of a later order. A halt's own token is reported only with the horizon that the halt
 * has raised, so until then a new halt counts as a pause.
 */
function restrictPipeline(entry: DesiredPipeline, order: OrderedPipeline): DesiredPipeline {
  const ordered = new Set(order.members);
  const members = entry.members.filter(({ id }) => ordered.has(id));
  const halts = Object.fromEntries(
    members.flatMap(({ id }) => {
      if (!(id in order.halts)) return [];
      return [[id, entry.halts[id] === order.halts[id] ? order.halts[id] : PAUSE_TOKEN]];
    }),
  );
  const isSame = members.length === entry.members.length && isDeepStrictEqual(halts, entry.halts);
  return isSame ? entry : { ...entry, members, halts };
}

function assign<Ordered extends Order, Entry>(
  assigned: Map<string, Assigned<Ordered, Entry>>,
  orders: readonly Ordered[],
  loader: Loader<Ordered, Entry>,
): void {
  const ids = new Set(orders.map(({ id }) => id));
  for (const [id, own] of assigned) if (!ids.has(id) && assigned.delete(id)) own.remove();
  for (const order of orders) {
    const own = assigned.get(order.id);
    if (!own) assigned.set(order.id, new Assigned(order, loader));
    else if (!isDeepStrictEqual(own.order, order)) own.follow(order);
  }
}

/** The peer's copy of its assignments. It downloads what they name beside the heartbeats, which never wait for it. */
@Injectable()
export class AssignmentsService implements OnModuleDestroy {
  /** That of the orders which it has. */
  revision: string | undefined;
  readonly #desired = new BehaviorSubject<Desired>({ pipelines: [], connectors: [] });
  readonly #pipelines = new Map<string, Assigned<OrderedPipeline, DesiredPipeline>>();
  readonly #connectors = new Map<string, Assigned<ConnectorOrder, DesiredConnector>>();
  readonly #requests = new Semaphore(REQUESTS_AT_ONCE);
  readonly #members = new DownloadCache((ids) =>
    this.#requests.runExclusive(() => this.optimizer.ask('members', { ids })),
  );
  #publication: NodeJS.Immediate | undefined;
  #isClosed = false;

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly plugins: PluginsService,
    private readonly settings: PeerSettings,
  ) {}

  /** A new subscriber gets the present value at once. */
  get desired(): Observable<Desired> {
    return this.#desired;
  }

  follow({ revision, assignments, connectors, horizon }: Orders): void {
    this.revision = revision;
    if (!assignments || !connectors || this.#isClosed) return;
    const listeners = {
      onLoad: () => this.#publishSoon(),
      onFailure: (id: string, { message: reason }: Error) =>
        this.settings.logger.warn({ pipeline: id, reason }, 'a download failed, and is tried again'),
    };
    assign(
      this.#pipelines,
      assignments.map((order) => ({ ...order, horizon })),
      { ...listeners, download: (...given) => this.#downloadPipeline(...given), restrict: restrictPipeline },
    );
    assign(this.#connectors, connectors, {
      ...listeners,
      download: (order) => this.#downloadConnector(order),
      restrict: (entry) => entry,
    });
    this.#publishSoon();
  }

  onModuleDestroy(): void {
    this.#isClosed = true;
    this.#desired.complete();
    for (const own of [...this.#pipelines.values(), ...this.#connectors.values()]) own.remove();
  }

  async #downloadPipeline(
    order: OrderedPipeline,
    latest: () => OrderedPipeline,
    signal: AbortSignal,
  ): Promise<DesiredPipeline | undefined> {
    const { members: ids, routes, halts, horizon, plugins, owner, datasets, ...assignment } = order;
    await this.#members.fetch(ids, signal);
    await this.plugins.fetch(plugins);
    // Only the orders can say that a member was removed: a former leader also knows nothing of a new one.
    if (ids.some((id) => !this.#members.get(id))) {
      const ordered = new Set(latest().members);
      if (ids.some((id) => ordered.has(id) && !this.#members.get(id))) return undefined;
    }
    const members = ids.flatMap((id) => this.#members.get(id) ?? []);
    return { assignment, members, routes, halts, horizon, plugins, owner, datasets };
  }

  async #downloadConnector({ id, generation }: ConnectorOrder): Promise<DesiredConnector | undefined> {
    const spec = await this.#requests.runExclusive(() => this.optimizer.ask('connector', { id }));
    // With a former leader's list of deliveries, it would drop the positions of those that have joined since.
    if (!spec || (spec.kind === 'deliveries' && spec.generation < generation)) return undefined;
    return { id, generation, spec };
  }

  /** The downloads that end at once are published together. */
  #publishSoon(): void {
    this.#publication ??= setImmediate(() => {
      this.#publication = undefined;
      this.#publish();
    });
  }

  /** Those of one stream start together, so that they can run as one pipeline from the first. */
  #publish(): void {
    const assignedPipelines = [...this.#pipelines.values()];
    const assignedConnectors = [...this.#connectors.values()];
    const starting = new Set(
      [...assignedPipelines, ...assignedConnectors].flatMap((own) => (own.isStarting ? (own.order.source ?? []) : [])),
    );
    const mayStart = ({ source }: Order): boolean => source === undefined || !starting.has(source);
    const pipelines = assignedPipelines.flatMap((own) => own.publish(mayStart(own.order)) ?? []);
    const connectors = assignedConnectors.flatMap((own) => own.publish(mayStart(own.order)) ?? []);
    const orders = assignedPipelines.map(({ order }) => order);
    this.#members.keep(new Set(orders.flatMap(({ members }) => members)));
    this.plugins.keep([...new Set([...orders, ...pipelines].flatMap(({ plugins }) => plugins))]);
    const former = this.#desired.value;
    if (!sameEntries(pipelines, former.pipelines) || !sameEntries(connectors, former.connectors))
      this.#desired.next({ pipelines, connectors });
  }
}
