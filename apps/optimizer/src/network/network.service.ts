import { Injectable } from '@nestjs/common';
import type { Heartbeat, Network, Orders, PipelineInfo } from '#control';
import { Catalogue } from '../catalogue/catalogue.js';
import type { PipelineRow } from '../catalogue/entities.js';
import { pipelinesOf, type Group, type Snapshot } from '../catalogue/snapshot.js';
import { findGroupOf } from '../subscriptions/subscriptions.service.js';
import { PeerRegistry } from './peer-registry.js';
import { PlacementService } from './placement.service.js';
import { ReportBoard } from './report-board.js';

function assignmentsOf(peer: string, snapshot: Snapshot): Orders['assignments'] {
  return pipelinesOf(snapshot)
    .filter(([pipeline]) => pipeline.peer === peer)
    .map(([{ id, generation, partition, isFallback }, { stream, exchange, members }]) => {
      const { topic: source, settings } = stream;
      return {
        id,
        generation,
        partition,
        isFallback,
        exchange,
        source,
        partitions: settings.partitions,
        members: members.map((member) => member.id),
      };
    });
}

@Injectable()
export class NetworkService {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
    private readonly placement: PlacementService,
  ) {}

  /** A peer says what it runs, and hears what it should. A lost message is made up for by the next. */
  async heartbeat(heartbeat: Heartbeat): Promise<Orders> {
    const standing = this.peers.hear(heartbeat);
    const snapshot = await this.catalogue.snapshot();
    if (standing) this.board.post(heartbeat, snapshot);
    const { revision, horizon } = snapshot;
    const assignments = heartbeat.revision === revision ? undefined : assignmentsOf(heartbeat.peer, snapshot);
    return {
      term: this.catalogue.term,
      revision,
      horizon,
      assignments,
      isDraining: standing?.isDraining ?? false,
      isReplaced: !standing,
    };
  }

  migrate(subscription: string, peer: string, partition: number | undefined): Promise<void> {
    return this.catalogue.exclusively((snapshot) =>
      this.placement.migrate(snapshot, findGroupOf(subscription, snapshot), peer, partition),
    );
  }

  drain(peer: string): Promise<void> {
    this.peers.drain(peer);
    return this.placement.reconcile();
  }

  async describe(): Promise<Network> {
    const pipelines = pipelinesOf(await this.catalogue.snapshot()).map(([pipeline, group]) =>
      this.#infoOf(pipeline, group),
    );
    return { peers: this.peers.list(), pipelines, moves: this.placement.moveCounts };
  }

  #infoOf(pipeline: PipelineRow, { stream, members }: Group): PipelineInfo {
    const { id, partition, peer, generation } = pipeline;
    const { state, itemsRead = 0, position } = this.board.report(pipeline) ?? {};
    const isRunning = state === 'running' && peer !== null && !this.peers.isLost(peer);
    return {
      id,
      stream: stream.name,
      source: stream.topic,
      partition,
      peer,
      generation,
      isRunning,
      subscriptions: members.length,
      itemsRead,
      position,
    };
  }
}
