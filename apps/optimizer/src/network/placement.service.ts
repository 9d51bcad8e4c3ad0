import { Injectable } from '@nestjs/common';
import { Refusal } from '#control';
import { meets, MOVE_REASONS, planMoves, type Move, type MoveReason, type PipelineView } from '#planner';
import { Metastore } from '../store/metastore.js';
import { PipelineRow } from '../store/entities.js';
import { pipelinesOf, type Group, type Snapshot } from '../store/snapshot.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { anchorsOf } from './anchors.js';
import { PeerRegistry } from './peer-registry.js';
import { ReportBoard } from './report-board.js';

/** Decides where pipelines and connectors run. Every move is a new generation, stored before any peer hears of it. */
@Injectable()
export class PlacementService {
  readonly moveCounts = Object.fromEntries(MOVE_REASONS.map((reason) => [reason, 0])) as Record<MoveReason, number>;

  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
    private readonly settings: OptimizerSettings,
  ) {}

  async reconcile(): Promise<void> {
    if (this.#decide(await this.metastore.snapshot()).length === 0) return;
    await this.metastore.exclusively((snapshot) => this.#apply(this.#decide(snapshot), snapshot));
  }

  /** The peers that a group runs on, or would. */
  preview(snapshot: Snapshot, group: Group): string[] {
    const moves = this.#decide({ ...snapshot, groups: new Map(snapshot.groups).set(group.id, group) });
    return [
      ...new Set(group.pipelines.flatMap(({ id, peer }) => moves.find((move) => move.id === id)?.peer ?? peer ?? [])),
    ];
  }

  /** Call it while holding the catalogue. */
  migrate(snapshot: Snapshot, group: Group, target: string, partition: number | undefined): Promise<void> {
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
      [...chosen.map(({ id }): Move => ({ id, ...place, reason: 'request' })), ...followers],
      snapshot,
    );
  }

  #decide(snapshot: Snapshot): Move[] {
    // A folder's source requires a label of its own, which the peers that may read the folder are given.
    const folders = new Map(
      [...snapshot.sources.values()].flatMap(({ pipeline, definition }) =>
        definition.type === 'folder' ? [[pipeline, this.peers.readersOf(definition)] as const] : [],
      ),
    );
    const alive = this.peers.alive().map((peer) => ({
      ...peer,
      labels: [...peer.labels, ...[...folders].flatMap(([label, readers]) => (readers.includes(peer.id) ? label : []))],
    }));
    const anchors = anchorsOf(snapshot);
    const pinned = new Set(
      [...snapshot.sources.values()].flatMap(({ pipeline, definition }) =>
        definition.peer === undefined ? [] : pipeline,
      ),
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
    // A peer that is neither heard nor yet given up keeps what it has.
    const views = [
      ...pipelinesOf(snapshot).map(([pipeline, group]) => this.#viewOf(pipeline, group)),
      ...connectors,
    ].filter(({ peer }) => peer === null || alive.some(({ id }) => id === peer) || this.peers.isLost(peer));
    const moves = planMoves(views, alive);
    const fenced = views.filter((view) => this.board.isFenced(view) && !moves.some(({ id }) => id === view.id));
    return [
      ...moves,
      ...fenced.map(({ id, peer, preferredPeer, isFallback }): Move => ({
        id,
        peer,
        preferredPeer,
        isFallback,
        reason: 'fenced',
      })),
    ];
  }

  #viewOf(pipeline: PipelineRow, group: Group): PipelineView & PipelineRow {
    const isMerger = pipeline.partition === null;
    return {
      ...pipeline,
      group: group.id,
      isMerger,
      requires: isMerger ? [] : group.requires,
      load: this.board.report(pipeline)?.load ?? 0,
    };
  }

  async #apply(moves: readonly Move[], snapshot: Snapshot): Promise<void> {
    if (moves.length === 0) return;
    const before = new Map([...snapshot.connectors, ...pipelinesOf(snapshot).map(([own]) => [own.id, own] as const)]);
    await this.metastore.change(async (manager) => {
      for (const { id, peer, preferredPeer, isFallback } of moves) {
        // Counted up by the database, so that no two optimizers can give out the same generation.
        await manager.update(
          PipelineRow,
          { id },
          { peer, preferredPeer, isFallback, generation: () => 'generation + 1' },
        );
      }
    });
    for (const { id, peer, reason } of moves) {
      this.moveCounts[reason]++;
      this.settings.logger.info({ pipeline: id, from: before.get(id)?.peer, to: peer, reason }, 'placed a pipeline');
    }
    if (moves.some(({ reason }) => reason !== 'start')) this.peers.resetOverloads();
  }
}
