import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { In, IsNull } from 'typeorm';
import { digestOf } from '#connectors';
import type {
  DeliveryReport,
  DeliverySpec,
  DeliveryStats,
  ListedDelivery,
  SourceSpec,
  SourceStats,
  Standing,
} from '#control';
import { MAY_NOT_SUBSCRIBE, mayFeed, maySubscribe } from '../access/grants.js';
import { Metastore } from '../store/metastore.js';
import { PipelineRow, SubscriptionRow, type DeliveryRow } from '../store/entities.js';
import { rowIdOf } from '../store/groups.js';
import type { Snapshot } from '../store/snapshot.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { ReportBoard } from '../network/report-board.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { fitting } from '../pages.js';
import { findStream, infoOf } from '../streams/find-stream.js';
import { identityOf } from '../subscriptions/find-subscription.js';

/** It has a reason unless the owner has asked for it. */
interface Pause {
  readonly reason?: string;
}

/** What a source or a delivery has itself reported. */
interface OwnReport<Stats> {
  readonly stats?: Stats;
  readonly trouble?: string;
  /** It has yet to run with its present settings. */
  readonly isOutdated?: boolean;
}

/** Undefined if the subscription's deliveries are not paused. `id` is that of its row. */
function pauseOfDeliveries(id: string, snapshot: Snapshot): Pause | undefined {
  const { owner = null, isPaused = true } = snapshot.members.get(id) ?? {};
  if (!maySubscribe(owner, snapshot)) return { reason: MAY_NOT_SUBSCRIBE };
  return isPaused ? {} : undefined;
}

/** What sources and deliveries have in common: what their peers are told, and what those report. */
@Injectable()
export class ConnectorsService implements OnApplicationBootstrap {
  /** `parent` is the id of the subscription's row. */
  readonly #listed = new WeakMap<DeliveryRow, { readonly parent: string; readonly listed: ListedDelivery }>();

  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
    private readonly settings: OptimizerSettings,
  ) {}

  /**
   * This optimizer may allow other targets than the last. New generations also make checkpoints refuse a former leader's
   * lists of deliveries, which would drop the positions of those that have joined since.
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
      stream: infoOf(stream, snapshot),
      rejects: stream.rejects as string,
      isPaused: !mayFeed(row, snapshot),
      allowedTargets: this.settings.allowedTargets,
    };
  }

  /** As many of them as fit in one message. One that has no longer this version is null. */
  async deliverySpecs(versions: readonly string[]): Promise<(DeliverySpec | null)[]> {
    const snapshot = await this.metastore.snapshot();
    const rows = versions.map((version) => {
      const row = snapshot.deliveries.get(version.split('/')[0]);
      return row && this.listed(row, snapshot).version === version ? row : undefined;
    });
    const ids = rows.flatMap((row) => (row ? rowIdOf(row.subscription, snapshot) : []));
    const found = await this.metastore.rows.findBy(SubscriptionRow, { id: In(ids) });
    const parents = new Map(found.map((parent) => [parent.id, parent]));
    return fitting(
      rows.map((row) => {
        const parent = row && parents.get(rowIdOf(row.subscription, snapshot));
        return row && parent ? this.#deliverySpec(row, parent, snapshot) : null;
      }),
    );
  }

  /** The same object while nothing of it changes. */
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

  standingOfSource(id: string, snapshot: Snapshot, pause: Pause | undefined): Standing<SourceStats> {
    return this.#standingOf(id, snapshot, { stats: this.board.connector(id)?.stats }, pause);
  }

  standingOfDelivery(row: DeliveryRow, snapshot: Snapshot): Standing<DeliveryStats> {
    const { stats, trouble, version, isPaused }: Partial<DeliveryReport> = this.board.delivery(row) ?? {};
    const listed = this.listed(row, snapshot);
    const isOutdated = version !== listed.version || isPaused !== listed.isPaused;
    const own = { stats, isOutdated, trouble: isOutdated ? undefined : (trouble ?? stats?.retry?.reason) };
    const pause = pauseOfDeliveries(rowIdOf(row.subscription, snapshot), snapshot);
    return this.#standingOf(row.pipeline, snapshot, own, pause);
  }

  #standingOf<Stats extends SourceStats | DeliveryStats>(
    id: string,
    snapshot: Snapshot,
    own: OwnReport<Stats>,
    pause: Pause | undefined,
  ): Standing<Stats> {
    const pipeline = snapshot.connectors.get(id) as PipelineRow;
    const { generation, state, trouble } = this.board.connector(id) ?? {};
    const isCurrent = generation === pipeline.generation;
    const runsOn = pipeline.isFallback || pipeline.peer === null ? undefined : pipeline.peer;
    const known = { stats: own.stats, runsOn };
    if (own.stats?.isEnded && trouble === undefined) return { ...known, state: 'ended' };
    if (pause) return { ...known, ...pause, state: 'paused' };
    const reason =
      (pipeline.isFallback && 'no peer that is up may read its folder') ||
      (this.peers.isSettled && this.peers.alive().length === 0 && 'no peer is up') ||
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
