import { Injectable } from '@nestjs/common';
import { isAdmin, type Caller, type Heartbeat, type Network, type Orders, type PipelineInfo } from '#control';
import type { Member } from '#runtime';
import { linkKey } from '#planner';
import { viewOf } from '../access/view.js';
import { Metastore } from '../store/metastore.js';
import type { PipelineRow } from '../store/entities.js';
import { memberIdsOf } from '../store/groups.js';
import { pipelinesOf, type Group } from '../store/snapshot.js';
import { PluginsService } from '../plugins/plugins.service.js';
import { totalLoads } from '../routing/situations.js';
import { findGroupOf } from '../subscriptions/find-subscription.js';
import { membersOf } from './members-of.js';
import { OrdersService } from './orders.service.js';
import { PeerRegistry } from './peer-registry.js';
import { PlacementService } from './placement.service.js';
import { ReportBoard } from './report-board.js';
import { TrafficMeter } from './traffic-meter.js';

@Injectable()
export class NetworkService {
  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
    private readonly meter: TrafficMeter,
    private readonly orders: OrdersService,
    private readonly placement: PlacementService,
    private readonly plugins: PluginsService,
  ) {}

  /** A peer says what it runs, and hears how that should change. A lost message is made up for by the next. */
  async heartbeat(heartbeat: Heartbeat): Promise<Orders> {
    const standing = this.peers.hear(heartbeat);
    const snapshot = await this.metastore.snapshot();
    if (standing) for (const listener of [this.board, this.meter]) listener.post(heartbeat, snapshot);
    this.plugins.hear(heartbeat);
    return {
      ...(standing ? this.orders.pageFor(heartbeat, snapshot) : { cursor: '', isFirst: true, changes: [] }),
      term: this.metastore.term,
      helpers: this.peers
        .alive()
        .flatMap(({ id, isDraining }) => (isDraining ? [] : id))
        .sort(),
      isDraining: standing?.isDraining ?? false,
      isReplaced: !standing,
    };
  }

  async members(ids: readonly string[]): Promise<(Member | null)[]> {
    return membersOf(ids, await this.metastore.snapshot(), this.metastore.rows);
  }

  migrate(subscription: string, peer: string, partition: number | undefined): Promise<void> {
    return this.metastore.exclusively((snapshot) =>
      this.placement.migrate(snapshot, findGroupOf(subscription, snapshot), peer, partition),
    );
  }

  drain(peer: string): Promise<void> {
    this.peers.drain(peer);
    return this.placement.reconcile();
  }

  async describe(caller: Caller): Promise<Network> {
    const snapshot = await this.metastore.snapshot();
    const view = viewOf(snapshot, caller);
    const { topology, streams } = view;
    const loads = totalLoads(view);
    const meteredOn = this.meter.ofLinks(
      isAdmin(caller) ? undefined : [...view.routings.values()].flatMap(({ flows }) => [...flows.values()]),
    );
    const peers = this.peers.list().map((peer) => {
      const { id } = peer;
      return {
        ...peer,
        residentBytes: isAdmin(caller) ? peer.residentBytes : undefined,
        capacity: topology.capacities.get(id) ?? null,
        estimatedLoad: loads.peers.get(id) ?? 0,
        cpuMs: this.meter.busyMsOf(id),
      };
    });
    const links = topology.links
      .map(({ from, to, bandwidth }) => ({
        from,
        to,
        bandwidth,
        estimatedBytes: loads.links.get(linkKey(from, to)) ?? 0,
        ...meteredOn(linkKey(from, to)),
      }))
      .sort((a, b) => linkKey(a.from, a.to).localeCompare(linkKey(b.from, b.to), 'en', { numeric: true }));
    const pipelines = pipelinesOf(view)
      // A pipeline that is shared counts what it reads for others too.
      .filter(([, group]) => group === snapshot.groups.get(group.id))
      .map(([pipeline, group]) => this.#infoOf(pipeline, group));
    return {
      peers,
      links,
      pipelines,
      topics: [...streams.values()].map(({ topic }) => topic),
      moves: this.placement.moveCounts,
    };
  }

  #infoOf(pipeline: PipelineRow, group: Group): PipelineInfo {
    const { id, partition, peer, generation } = pipeline;
    const { state, itemsRead = 0, position } = this.board.report(pipeline) ?? {};
    const progress = partition === null ? [] : memberIdsOf(group).map((member) => this.board.progress(id, member));
    return {
      id,
      stream: group.stream.name,
      source: group.stream.topic,
      partition,
      peer,
      generation,
      isRunning: state === 'running' && peer !== null && !this.peers.isLost(peer),
      subscriptions: group.members.length,
      flows: group.flows.length,
      starting: progress.filter((own) => !own).length,
      unfinished: progress.filter((own) => !own?.isEnded).length,
      itemsRead,
      position,
    };
  }
}
