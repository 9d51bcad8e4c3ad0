import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { In } from 'typeorm';
import {
  Refusal,
  type ConnectorReport,
  type ConnectorSpec,
  type DeliverySpec,
  type DeliveryTally,
  type SourceTally,
  type Standing,
} from '#control';
import { MAY_NOT_SUBSCRIBE, mayFeed, maySubscribe } from '../access/grants.js';
import { Catalogue } from '../catalogue/catalogue.js';
import { SubscriptionRow, type DeliveryRow, type PipelineRow } from '../catalogue/entities.js';
import { rowIdOf } from '../catalogue/groups.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { ReportBoard } from '../network/report-board.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { findStream, infoOf } from '../streams/find-stream.js';
import { identityOf } from '../subscriptions/find-subscription.js';
import { connectorFoundedBy, restartConnectors } from './connector-rows.js';

/** It has a reason unless the owner has asked for it. */
interface Pause {
  readonly reason?: string;
}

/** Undefined if the subscription's deliveries are not paused. */
export function pauseOfDeliveries({ owner, isPaused }: SubscriptionRow, snapshot: Snapshot): Pause | undefined {
  if (!maySubscribe(owner, snapshot)) return { reason: MAY_NOT_SUBSCRIBE };
  return isPaused ? {} : undefined;
}

/** What sources and deliveries have in common: what their peers are told, and what those report. */
@Injectable()
export class ConnectorsService implements OnApplicationBootstrap {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
    private readonly settings: OptimizerSettings,
  ) {}

  /** This optimizer may allow other targets than the last, or have another mail server. */
  onApplicationBootstrap(): Promise<void> {
    return this.catalogue.exclusively(async ({ sources, deliveries }) => {
      const rows = [...sources.values(), ...deliveries];
      if (rows.length > 0) await this.catalogue.change((manager) => restartConnectors(manager, rows));
    });
  }

  async specOf(id: string): Promise<ConnectorSpec | null> {
    const snapshot = await this.catalogue.snapshot();
    const deliveries = snapshot.deliveries.filter(({ pipeline }) => pipeline === id);
    if (deliveries.length > 0) return this.#deliveriesSpec(deliveries, snapshot);
    const row = [...snapshot.sources.values()].find(({ pipeline }) => pipeline === id);
    if (!row) return null;
    const [stream, { allowedTargets }] = [findStream(row.definition.stream, snapshot), this.settings];
    const rejects = stream.rejects as string;
    return {
      kind: 'source',
      name: row.name,
      source: row.definition,
      stream: infoOf(stream, snapshot),
      rejects,
      isPaused: !mayFeed(row, snapshot),
      allowedTargets,
    };
  }

  /** `pick` finds one source's or delivery's tally in its connector's. */
  standingOf<Tally extends SourceTally | DeliveryTally>(
    id: string,
    snapshot: Snapshot,
    pick: (reported: ConnectorReport['tally']) => Tally | undefined,
    pause?: Pause,
  ): Standing<Tally> {
    const pipeline = snapshot.connectors.get(id) as PipelineRow;
    const { generation, state, trouble, tally: reported } = this.board.connector(id) ?? {};
    const tally = pick(reported);
    const isCurrent = generation === pipeline.generation;
    const runsOn = pipeline.isFallback || pipeline.peer === null ? undefined : pipeline.peer;
    const known = { tally, runsOn };
    if (tally?.isEnded && trouble === undefined) return { ...known, state: 'ended' };
    if (pause) return { ...known, ...pause, state: 'paused' };
    const reason =
      (pipeline.isFallback && 'no peer that is up may read its folder') ||
      (this.peers.isSettled && this.peers.alive().length === 0 && 'no peer is up') ||
      (isCurrent && (trouble ?? (tally as DeliveryTally | undefined)?.retry?.reason));
    if (reason) return { ...known, state: 'stalled', reason };
    return { ...known, state: isCurrent && state === 'running' ? 'running' : 'starting' };
  }

  async #deliveriesSpec(rows: readonly DeliveryRow[], snapshot: Snapshot): Promise<ConnectorSpec> {
    const ids = rows.map(({ subscription }) => rowIdOf(subscription, snapshot));
    const parents = await this.catalogue.rows.findBy(SubscriptionRow, { id: In(ids) });
    const deliveries = rows.map((row, index) => {
      const parent = parents.find(({ id }) => id === ids[index]);
      if (!parent) throw new Refusal(503, `The subscription "${row.subscription}" has just changed. Try again.`);
      return this.#deliverySpec(row, parent, snapshot);
    });
    const { generation } = snapshot.connectors.get(rows[0].pipeline) as PipelineRow;
    return { kind: 'deliveries', generation, deliveries };
  }

  #deliverySpec(
    { id, pipeline, subscription, definition, start, topic, orders }: DeliveryRow,
    row: SubscriptionRow,
    snapshot: Snapshot,
  ): DeliverySpec {
    const [{ firstResult, layout }, { allowedTargets, mail }] = [identityOf(row), this.settings];
    return {
      id,
      isFounder: pipeline === connectorFoundedBy(id),
      delivery: definition,
      subscription,
      label: row.request.name ?? row.stream,
      results: row.results,
      firstResult,
      start,
      layout,
      isPaused: pauseOfDeliveries(row, snapshot) !== undefined,
      topic: topic ?? undefined,
      mail: definition.type === 'email' ? mail : undefined,
      orders,
      allowedTargets,
    };
  }
}
