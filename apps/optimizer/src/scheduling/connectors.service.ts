import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { In, IsNull } from 'typeorm';
import { digestOf, withoutSecrets } from '#connectors';
import type {
  ConnectorHealth,
  DeliveryInfo,
  DeliveryReport,
  DeliverySpec,
  DeliveryStats,
  ListedDelivery,
  SourceSpec,
  SourceStats,
} from '#control';
import { Log } from '#log';
import { findStream, MAY_NOT_FEED, MAY_NOT_SUBSCRIBE, mayFeed, maySubscribe, streamInfoOf } from '../access/index.js';
import { fitInMessage, OptimizerSettings } from '../common/index.js';
import {
  identityOf,
  Metastore,
  PeerRegistry,
  PipelineRow,
  ReportCache,
  rowIdOf,
  SubscriptionRow,
} from '../store/index.js';
import type { DeliveryRow, Snapshot, SourceRow } from '../store/index.js';

/** A connector's pause. It has a reason unless the owner has asked for it. */
interface Pause {
  readonly reason?: string;
}

/** What a source or a delivery has itself reported. */
interface OwnReport<Stats> {
  readonly stats?: Stats;
  readonly trouble?: string;
  /** Whether it has yet to run with its present settings. */
  readonly isOutdated?: boolean;
}

/** The pause of a subscription's deliveries, if they have one. `id` is that of the subscription's row. */
function pauseOfDeliveries(id: string, snapshot: Snapshot): Pause | undefined {
  const { owner = null, isPaused = true } = snapshot.members.get(id) ?? {};
  if (!maySubscribe(owner, snapshot)) return { reason: MAY_NOT_SUBSCRIBE };
  return isPaused ? {} : undefined;
}

/** Tells peers what each source and delivery is to do, and works out their states from the peers' reports. */
@Injectable()
export class ConnectorsService implements OnApplicationBootstrap {
  /** Caches what `listed` returns. `parent` is the id of the subscription's row. */
  readonly #listed = new WeakMap<DeliveryRow, { readonly parent: string; readonly listed: ListedDelivery }>();

  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly reports: ReportCache,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  /**
   * Restarts all connectors, since this optimizer may allow other targets than the last. New generations also make
   * checkpoints refuse a former leader's lists of deliveries, which would drop the positions of newer deliveries.
   */
  onApplicationBootstrap(): Promise<void> {
    return this.metastore.exclusively(async ({ connectors }) => {
      if (connectors.size === 0) return;
      await this.metastore.change((manager) =>
        manager.update(PipelineRow, { groupId: IsNull() }, { generation: () => 'generation + 1' }),
      );
    });
  }

  async sourceSpec(id: string): Promise<SourceSpec | null> {
    const snapshot = await this.metastore.snapshot();
    const row = [...snapshot.sources.values()].find(({ pipeline }) => pipeline === id);
    if (!row) return null;
    const stream = findStream(row.definition.stream, snapshot);
    return {
      kind: 'source',
      name: row.name,
      source: row.definition,
      stream: streamInfoOf(stream, snapshot),
      rejects: stream.rejects as string,
      isPaused: !mayFeed(row, snapshot),
      allowedTargets: this.settings.allowedTargets,
    };
  }

  /** Returns as many specs as fit in one message, with null for each version that is out of date. */
  async deliverySpecs(versions: readonly string[]): Promise<(DeliverySpec | null)[]> {
    const snapshot = await this.metastore.snapshot();
    const rows = versions.map((version) => {
      const row = snapshot.deliveries.get(version.split('/')[0]);
      return row && this.listed(row, snapshot).version === version ? row : undefined;
    });
    const ids = rows.flatMap((row) => (row ? rowIdOf(row.subscription, snapshot) : []));
    const found = await this.metastore.rows.findBy(SubscriptionRow, { id: In(ids) });
    const parents = new Map(found.map((parent) => [parent.id, parent]));
    return fitInMessage(
      rows.map((row) => {
        const parent = row && parents.get(rowIdOf(row.subscription, snapshot));
        return row && parent ? this.#deliverySpec(row, parent, snapshot) : null;
      }),
    );
  }

  /** A delivery's entry in its connector's list. It is the same object for as long as nothing in it changes. */
  listed(row: DeliveryRow, snapshot: Snapshot): ListedDelivery {
    const parent = rowIdOf(row.subscription, snapshot);
    const isPaused = pauseOfDeliveries(parent, snapshot) !== undefined;
    const known = this.#listed.get(row);
    if (known?.parent === parent && known.listed.isPaused === isPaused) return known.listed;
    const { allowedTargets, mail } = this.settings;
    const digest = digestOf(JSON.stringify([row.definition, row.orders, parent, allowedTargets, mail]));
    const listed = { version: `${row.id}/${digest}`, isPaused };
    this.#listed.set(row, { parent, listed });
    return listed;
  }

  statusOfSource(row: SourceRow, snapshot: Snapshot): ConnectorHealth<SourceStats> {
    const pause = mayFeed(row, snapshot) ? undefined : { reason: MAY_NOT_FEED };
    return this.#statusOf(row.pipeline, snapshot, { stats: this.reports.connector(row.pipeline)?.stats }, pause);
  }

  deliveriesOf(publicId: string, snapshot: Snapshot): DeliveryInfo[] {
    return snapshot.deliveries.of(publicId).map((row) => ({
      number: row.number,
      start: row.start,
      delivery: withoutSecrets(row.definition),
      topic: row.topic === null ? undefined : this.log.plainName(row.topic),
      ...this.#statusOfDelivery(row, snapshot),
    }));
  }

  #statusOfDelivery(row: DeliveryRow, snapshot: Snapshot): ConnectorHealth<DeliveryStats> {
    const { stats, trouble, version, isPaused }: Partial<DeliveryReport> = this.reports.delivery(row) ?? {};
    const listed = this.listed(row, snapshot);
    const isOutdated = version !== listed.version || isPaused !== listed.isPaused;
    const own = { stats, isOutdated, trouble: isOutdated ? undefined : (trouble ?? stats?.retry?.reason) };
    const pause = pauseOfDeliveries(rowIdOf(row.subscription, snapshot), snapshot);
    return this.#statusOf(row.pipeline, snapshot, own, pause);
  }

  #statusOf<Stats extends SourceStats | DeliveryStats>(
    id: string,
    snapshot: Snapshot,
    own: OwnReport<Stats>,
    pause: Pause | undefined,
  ): ConnectorHealth<Stats> {
    const pipeline = snapshot.connectors.get(id) as PipelineRow;
    const { generation, state, trouble } = this.reports.connector(id) ?? {};
    const isCurrent = generation === pipeline.generation;
    const runsOn = pipeline.isFallback || pipeline.peer === null ? undefined : pipeline.peer;
    const known = { stats: own.stats, runsOn };
    if (own.stats?.isEnded && trouble === undefined) return { ...known, state: 'ended' };
    if (pause) return { ...known, ...pause, state: 'paused' };
    const reason =
      (pipeline.isFallback && 'no peer that is up may read its folder') ||
      (this.peers.isNoneUp && 'no peer is up') ||
      (isCurrent && (trouble ?? own.trouble));
    if (reason) return { ...known, state: 'stalled', reason };
    return { ...known, state: isCurrent && state === 'running' && !own.isOutdated ? 'running' : 'starting' };
  }

  #deliverySpec(row: DeliveryRow, parent: SubscriptionRow, snapshot: Snapshot): DeliverySpec {
    const { id, subscription, definition, start, topic, orders } = row;
    const { firstResult, layout } = identityOf(parent);
    const { allowedTargets, mail } = this.settings;
    return {
      id,
      ...this.listed(row, snapshot),
      delivery: definition,
      subscription,
      label: parent.request.name ?? parent.stream,
      results: parent.results,
      firstResult,
      start,
      layout,
      topic: topic ?? undefined,
      mail: definition.type === 'email' ? mail : undefined,
      orders,
      allowedTargets,
    };
  }
}
