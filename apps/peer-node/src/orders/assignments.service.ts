import { setImmediate, setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { Semaphore } from 'async-mutex';
import { BehaviorSubject, type Observable } from 'rxjs';
import {
  OptimizerClient,
  PAUSE_TOKEN,
  type ConnectorSpec,
  type DatasetLocation,
  type DeliverySpec,
  type OrderPage,
} from '#control';
import { withSharedParts, type Assignment, type Member, type Routes } from '#runtime';
import { OrderTables, type OrderedConnector, type OrderedPipeline } from './order-tables.js';
import { AssignedWork, type OrderLoader, type WorkOrder } from './assigned-work.js';
import { DownloadCache } from './download-cache.js';
import { PeerSettings } from '../peer-settings.js';
import { SandboxService } from '../plugins/sandbox.service.js';

/** Downloads are limited, so that a peer which takes over much work doesn't crowd out its heartbeats. */
const REQUESTS_AT_ONCE = 4;
/** The least time between two publications. It is well below the second in which a removed member must stop. */
const PUBLICATION_GAP_MS = { perMember: 0.05, most: 400 };

export interface DesiredPipeline {
  readonly assignment: Assignment;
  /** All members that the pipeline had at its `horizon`, except those that have been removed since. */
  readonly members: readonly Member[];
  readonly routes: Routes;
  readonly halts: Readonly<Record<string, string>>;
  readonly horizon: number;
  /** The hashes of the members' plugins, all of which the sandbox has loaded. */
  readonly plugins: readonly string[];
  /** The user whose sandbox workers run the plugins. */
  readonly owner?: string;
  readonly datasets: readonly DatasetLocation[];
}

export interface DesiredConnector {
  readonly id: string;
  readonly generation: number;
  readonly spec: ConnectorSpec;
}

/** What the peer should run. Each pipeline and connector stays the same object for as long as it is unchanged. */
export interface DesiredWork {
  readonly pipelines: readonly DesiredPipeline[];
  readonly connectors: readonly DesiredConnector[];
}

export function sameEntries(a: readonly object[], b: readonly object[]): boolean {
  return a.length === b.length && a.every((entry, index) => entry === b[index]);
}

/**
 * Applies the removals and halts of a later order. A halt's own token may be reported only together with the horizon
 * that the halt has raised, so until that is downloaded a new halt counts as a pause.
 */
function restrictPipeline(loaded: DesiredPipeline, order: OrderedPipeline): DesiredPipeline {
  const ordered = new Set(order.members);
  const members = loaded.members.filter(({ id }) => ordered.has(id));
  const halts = Object.fromEntries(
    members.flatMap(({ id }) => {
      if (!(id in order.halts)) return [];
      return [[id, loaded.halts[id] === order.halts[id] ? order.halts[id] : PAUSE_TOKEN]];
    }),
  );
  const isSame = members.length === loaded.members.length && isDeepStrictEqual(halts, loaded.halts);
  return isSame ? loaded : { ...loaded, members, halts };
}

/** Applies the removals and pauses of a later order. */
function restrictConnector(loaded: DesiredConnector, order: OrderedConnector): DesiredConnector {
  const { spec } = loaded;
  if (spec.kind === 'source') return loaded;
  const deliveries = spec.deliveries.flatMap((delivery) => {
    const listed = order.deliveries.get(delivery.id);
    if (!listed) return [];
    return listed.isPaused && !delivery.isPaused ? { ...delivery, isPaused: true } : delivery;
  });
  return sameEntries(deliveries, spec.deliveries) ? loaded : { ...loaded, spec: { ...spec, deliveries } };
}

function versionsIn({ deliveries }: OrderedConnector): string[] {
  return Array.from(deliveries.values(), ({ version }) => version);
}

function assign<Ordered extends WorkOrder, Loaded>(
  assigned: Map<string, AssignedWork<Ordered, Loaded>>,
  orders: readonly Ordered[],
  loader: OrderLoader<Ordered, Loaded>,
): void {
  const ids = new Set(orders.map(({ id }) => id));
  for (const [id, own] of assigned) if (!ids.has(id) && assigned.delete(id)) own.remove();
  for (const order of orders) {
    const own = assigned.get(order.id);
    if (!own) assigned.set(order.id, new AssignedWork(order, loader));
    else if (!isDeepStrictEqual(own.order, order)) own.follow(order);
  }
}

/** The peer's copy of its assignments. It downloads what they name in the background, so heartbeats never wait. */
@Injectable()
export class AssignmentsService implements OnModuleDestroy {
  readonly #tables = new OrderTables();
  readonly #desired = new BehaviorSubject<DesiredWork>({ pipelines: [], connectors: [] });
  readonly #pipelines = new Map<string, AssignedWork<OrderedPipeline, DesiredPipeline>>();
  readonly #connectors = new Map<string, AssignedWork<OrderedConnector, DesiredConnector>>();
  readonly #requests = new Semaphore(REQUESTS_AT_ONCE);
  readonly #members = new DownloadCache<Member>();
  /** The deliveries' specs, by version. */
  readonly #deliveries = new DownloadCache<DeliverySpec>();
  #isPublicationDue = false;
  #publishedMs = -Infinity;
  #isClosed = false;

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly plugins: SandboxService,
    private readonly settings: PeerSettings,
  ) {}

  /** A new subscriber gets the present value at once. */
  get desired(): Observable<DesiredWork> {
    return this.#desired;
  }

  /** Says how many of the optimizer's changes the peer has received. */
  get cursor(): string | undefined {
    return this.#tables.cursor;
  }

  follow(page: OrderPage): void {
    const ordered = this.#tables.apply(page);
    if (!ordered || this.#isClosed) return;
    const listeners = {
      onLoad: () => this.#publishSoon(),
      onFailure: (id: string, { message: reason }: Error) =>
        this.settings.logger.warn({ pipeline: id, reason }, 'a download failed, and is tried again'),
    };
    assign(this.#pipelines, ordered.pipelines, {
      ...listeners,
      download: (...given) => this.#downloadPipeline(...given),
      restrict: restrictPipeline,
    });
    assign(this.#connectors, ordered.connectors, {
      ...listeners,
      download: (order, _, signal) => this.#downloadConnector(order, signal),
      restrict: restrictConnector,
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
    const download = async (keys: readonly string[]): Promise<(Member | null)[]> => {
      const members = await this.#requests.runExclusive(() => this.optimizer.ask('members', { ids: keys }));
      return members.map((member) => member && withSharedParts(member));
    };
    const found = await this.#members.fetch(ids, download, signal);
    await this.plugins.fetch(plugins);
    const members = found.filter((member) => member !== undefined);
    // Only the orders can say that a member was removed, since a former leader doesn't know new members either.
    if (members.length < ids.length) {
      const ordered = new Set(latest().members);
      if (ids.some((id, index) => !found[index] && ordered.has(id))) return undefined;
    }
    return { assignment, members, routes, halts, horizon, plugins, owner, datasets };
  }

  async #downloadConnector(order: OrderedConnector, signal: AbortSignal): Promise<DesiredConnector | undefined> {
    const { id, generation, revision } = order;
    if (order.kind === 'source') {
      const spec = await this.#requests.runExclusive(() => this.optimizer.ask('sourceSpec', { id }));
      return spec ? { id, generation, spec } : undefined;
    }
    const versions = versionsIn(order);
    const download = (keys: readonly string[]): Promise<(DeliverySpec | null)[]> =>
      this.#requests.runExclusive(() => this.optimizer.ask('deliverySpecs', { versions: keys }));
    const found = await this.#deliveries.fetch(versions, download, signal);
    const deliveries = [...order.deliveries.values()].flatMap(({ isPaused }, place) => {
      const delivery = found[place];
      if (!delivery) return [];
      return delivery.isPaused === isPaused ? delivery : { ...delivery, isPaused };
    });
    // An incomplete list must not be used, since a connector drops the position of a delivery that its list lacks.
    if (deliveries.length < versions.length) return undefined;
    return { id, generation, spec: { kind: 'deliveries', id, generation, revision, deliveries } };
  }

  /** Publishes downloads that end together in one go. A long list is slow to follow, so it is published less often. */
  #publishSoon(): void {
    if (this.#isPublicationDue) return;
    this.#isPublicationDue = true;
    const members = this.#desired.value.pipelines.reduce((sum, own) => sum + own.members.length, 0);
    const gapMs = Math.min(PUBLICATION_GAP_MS.most, members * PUBLICATION_GAP_MS.perMember);
    const waitMs = this.#publishedMs + gapMs - performance.now();
    void (waitMs > 1 ? setTimeout(waitMs) : setImmediate()).then(() => {
      this.#isPublicationDue = false;
      this.#publishedMs = performance.now();
      this.#publish();
    });
  }

  /** The pipelines and connectors of one stream start together, so that they can share a commit from the start. */
  #publish(): void {
    const assignedPipelines = [...this.#pipelines.values()];
    const assignedConnectors = [...this.#connectors.values()];
    const starting = new Set(
      [...assignedPipelines, ...assignedConnectors].flatMap((own) => (own.isStarting ? (own.order.source ?? []) : [])),
    );
    const mayStart = ({ source }: WorkOrder): boolean => source === undefined || !starting.has(source);
    const pipelines = assignedPipelines.flatMap((own) => own.publish(mayStart(own.order)) ?? []);
    const connectors = assignedConnectors.flatMap((own) => own.publish(mayStart(own.order)) ?? []);
    const orders = assignedPipelines.map(({ order }) => order);
    const lists = [...new Set(orders.map(({ members }) => members))];
    this.#members.keep(
      lists.reduce((sum, { length }) => sum + length, 0),
      () => lists.flat(),
    );
    this.#deliveries.keep(
      assignedConnectors.reduce((sum, { order }) => sum + order.deliveries.size, 0),
      () => assignedConnectors.flatMap(({ order }) => versionsIn(order)),
    );
    this.plugins.keep([...new Set([...orders, ...pipelines].flatMap(({ plugins }) => plugins))]);
    const former = this.#desired.value;
    if (!sameEntries(pipelines, former.pipelines) || !sameEntries(connectors, former.connectors))
      this.#desired.next({ pipelines, connectors });
  }
}
