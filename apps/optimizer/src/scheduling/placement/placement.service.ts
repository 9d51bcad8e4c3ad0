import { Injectable } from '@nestjs/common';
import { Refusal } from '#control';
import { meets, MOVE_REASONS, planMoves, type PipelineMove, type MoveReason, type PipelineView } from '#planner';
import { OptimizerSettings } from '../../common/index.js';
import { findGroupOf, Metastore, PeerRegistry, PipelineRow, pipelinesOf, ReportCache } from '../../store/index.js';
import type { PipelineGroup, Snapshot } from '../../store/index.js';
import { anchorsOf } from './anchors.js';

/** Decides where pipelines and connectors run. Every move is a new generation, stored before any peer hears of it. */
@Injectable()
export class PlacementService {
  readonly moveCounts = Object.fromEntries(MOVE_REASONS.map((reason) => [reason, 0])) as Record<MoveReason, number>;

  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly reports: ReportCache,
    private readonly settings: OptimizerSettings,
  ) {}

  async reconcile(): Promise<void> {
    if (this.#decide(await this.metastore.snapshot()).length === 0) return;
    await this.metastore.exclusively((snapshot) => this.#apply(this.#decide(snapshot), snapshot));
  }

  /** The peers that a group runs on, or that it would be placed on. */
  preview(snapshot: Snapshot, group: PipelineGroup): string[] {
    const moves = this.#decide({ ...snapshot, groups: new Map(snapshot.groups).set(group.id, group) });
    return [
      ...new Set(group.pipelines.flatMap(({ id, peer }) => moves.find((move) => move.id === id)?.peer ?? peer ?? [])),
    ];
  }

  drain(peer: string): Promise<void> {
    this.peers.drain(peer);
    return this.reconcile();
  }

  /** Moves a subscription's pipelines, or that of one partition, together with the connectors that run beside them. */
  migrate(id: string, target: string, partition: number | undefined): Promise<void> {
    return this.metastore.exclusively((snapshot) => this.#move(snapshot, findGroupOf(id, snapshot), target, partition));
  }

  #move(snapshot: Snapshot, group: PipelineGroup, target: string, partition: number | undefined): Promise<void> {
    const peer = this.peers.require(target);
    if (peer.isDraining) throw new Refusal(409, `The peer "${target}" is draining.`);
    if (!meets(peer, group.requires))
      throw new Refusal(409, `The peer "${target}" lacks some of the labels ${group.requires.join(', ')}.`);
    const chosen = group.pipelines.filter((pipeline) => partition === undefined || pipeline.partition === partition);
    if (chosen.length === 0) throw new Refusal(400, `The stream "${group.stream.name}" has no partition ${partition}.`);
    const place = { peer: target, preferredPeer: target, isFallback: false };
    const pipelines = group.pipelines.map((own) => (chosen.includes(own) ? { ...own, ...place } : own));
    const moved = { ...snapshot, groups: new Map(snapshot.groups).set(group.id, { ...group, pipelines }) };
    const anchors = anchorsOf(snapshot);
    const followers = this.#decide(moved).filter(({ id }) => chosen.some((own) => own.id === anchors.get(id)));
    return this.#apply(
      [...chosen.map(({ id }): PipelineMove => ({ id, ...place, reason: 'request' })), ...followers],
      snapshot,
    );
  }

  #decide(snapshot: Snapshot): PipelineMove[] {
    const sources = [...snapshot.sources.values()];
    // A folder's source requires a label of its own, which the peers that may read the folder are given.
    const folders = new Map(
      sources.flatMap(({ pipeline, definition }) =>
        definition.type === 'folder' ? [[pipeline, this.peers.readersOf(definition)] as const] : [],
      ),
    );
    const alive = this.peers.alive().map((peer) => ({
      ...peer,
      labels: [...peer.labels, ...[...folders].flatMap(([label, readers]) => (readers.includes(peer.id) ? label : []))],
    }));
    const anchors = anchorsOf(snapshot);
    const pinned = new Set(
      sources.flatMap(({ pipeline, definition }) => (definition.peer === undefined ? [] : pipeline)),
    );
    const connectors = [...snapshot.connectors.values()].map((row) => ({
      ...row,
      group: row.id,
      isMerger: false,
      requires: folders.has(row.id) ? [row.id] : [],
      load: 0,
      anchor: anchors.get(row.id),
      isPinned: pinned.has(row.id),
    }));
    // A peer that is silent, but not yet given up as lost, keeps its pipelines.
    const views = [
      ...pipelinesOf(snapshot).map(([pipeline, group]) => this.#viewOf(pipeline, group)),
      ...connectors,
    ].filter(({ peer }) => peer === null || alive.some(({ id }) => id === peer) || this.peers.isLost(peer));
    const moves = planMoves(views, alive);
    const fenced = views.filter((view) => this.reports.isFenced(view) && !moves.some(({ id }) => id === view.id));
    const restarts = fenced.map((view): PipelineMove => ({ ...view, reason: 'fenced' }));
    return [...moves, ...restarts];
  }

  #viewOf(pipeline: PipelineRow, group: PipelineGroup): PipelineView & PipelineRow {
    const isMerger = pipeline.partition === null;
    const load = this.reports.report(pipeline)?.load ?? 0;
    return { ...pipeline, group: group.id, isMerger, requires: isMerger ? [] : group.requires, load };
  }

  async #apply(moves: readonly PipelineMove[], snapshot: Snapshot): Promise<void> {
    if (moves.length === 0) return;
    const before = new Map([...snapshot.connectors, ...pipelinesOf(snapshot).map(([own]) => [own.id, own] as const)]);
    await this.metastore.change(async (manager) => {
      for (const { id, peer, preferredPeer, isFallback } of moves) {
        // The database counts the generation up, so that no two optimizers can give out the same one.
        const generation = (): string => 'generation + 1';
        await manager.update(PipelineRow, { id }, { peer, preferredPeer, isFallback, generation });
      }
    });
    for (const { id, peer, reason } of moves) {
      this.moveCounts[reason]++;
      this.settings.logger.info({ pipeline: id, from: before.get(id)?.peer, to: peer, reason }, 'placed a pipeline');
    }
    if (moves.some(({ reason }) => reason !== 'start')) this.peers.resetOverloads();
  }
}
