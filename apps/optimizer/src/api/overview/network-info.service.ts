import { Injectable } from '@nestjs/common';
import { isAdmin, type Caller, type Network, type PipelineInfo } from '#control';
import { linkKey } from '#planner';
import { viewOf } from '../../access/index.js';
import { totalLoads } from '../../planning/index.js';
import { PlacementService } from '../../scheduling/index.js';
import { membersIn, Metastore, PeerRegistry, pipelinesOf, ReportCache, TrafficMeter } from '../../store/index.js';
import type { PipelineGroup, PipelineRow } from '../../store/index.js';

/** Describes the peers, links and pipelines, with their estimated and their measured load. */
@Injectable()
export class NetworkInfoService {
  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly reports: ReportCache,
    private readonly meter: TrafficMeter,
    private readonly placement: PlacementService,
  ) {}

  async describe(caller: Caller): Promise<Network> {
    const snapshot = await this.metastore.snapshot();
    const view = viewOf(snapshot, caller);
    const { topology, streams } = view;
    const loads = totalLoads(view);
    const meteredOn = this.meter.ofLinks(
      isAdmin(caller) ? undefined : [...view.routings.values()].flatMap(({ flows }) => [...flows.values()]),
    );
    const peers = this.peers.list().map((peer) => ({
      ...peer,
      residentBytes: isAdmin(caller) ? peer.residentBytes : undefined,
      capacity: topology.capacities.get(peer.id) ?? null,
      estimatedLoad: loads.peers.get(peer.id) ?? 0,
      cpuMs: this.meter.busyMsOf(peer.id),
    }));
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
      // A pipeline that is shared with others is left out, since its counts include what it reads for them.
      .filter(([, group]) => group === snapshot.groups.get(group.id))
      .map(([pipeline, group]) => this.#infoOf(pipeline, group));
    const topics = [...streams.values()].map(({ topic }) => topic);
    return { peers, links, pipelines, topics, moves: this.placement.moveCounts };
  }

  #infoOf(pipeline: PipelineRow, group: PipelineGroup): PipelineInfo {
    const { id, partition, peer, generation } = pipeline;
    const { state, itemsRead = 0, position } = this.reports.report(pipeline) ?? {};
    const progress = partition === null ? [] : membersIn(group).map((member) => this.reports.progress(id, member.id));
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
