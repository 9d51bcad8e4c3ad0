import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { Refusal } from '#control';
import { findStranded, Topology, type PeerLink } from '#planner';
import {
  findGroupOf,
  LinkRow,
  Metastore,
  PeerRegistry,
  PeerRow,
  PreparationService,
  ReportCache,
  routingOf,
} from '../../store/index.js';
import type { Preparation, Snapshot } from '../../store/index.js';
import { RoutingService, type RoutingChange } from './routing.service.js';

const LINKS_MAX = 10_000;

/** Keeps the declared links and capacities, and adapts the flows to each change of them. */
@Injectable()
export class TopologyService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly peers: PeerRegistry,
    private readonly routing: RoutingService,
    private readonly reports: ReportCache,
  ) {}

  putLink(link: PeerLink): Promise<void> {
    const { from, to } = link;
    if (from === to) throw new Refusal(400, 'A link joins two different peers.');
    return this.preparations.exclusively((snapshot, preparation) => {
      const { links, capacities } = snapshot.topology;
      const known = snapshot.topology.link(from, to);
      if (!known) for (const peer of [from, to]) this.peers.require(peer);
      if (!known && links.length >= LINKS_MAX) throw new Refusal(409, `The hub has its limit of ${LINKS_MAX} links.`);
      const topology = new Topology([...links.filter((other) => other !== known), link], capacities);
      return this.#change(snapshot, preparation, topology, (manager) => manager.upsert(LinkRow, link, ['from', 'to']));
    });
  }

  deleteLink(from: string, to: string): Promise<void> {
    return this.preparations.exclusively((snapshot, preparation) => {
      const { links, capacities } = snapshot.topology;
      const known = snapshot.topology.link(from, to);
      if (!known) throw new Refusal(404, `There is no link from "${from}" to "${to}".`);
      const others = links.filter((other) => other !== known);
      const topology = new Topology(others, capacities);
      return this.#change(snapshot, preparation, topology, (manager) => manager.delete(LinkRow, { from, to }));
    });
  }

  putCapacity(id: string, capacity: number | null): Promise<void> {
    return this.preparations.exclusively((snapshot, preparation) => {
      const capacities = new Map(snapshot.topology.capacities);
      if (!capacities.delete(id)) this.peers.require(id);
      if (capacity !== null) capacities.set(id, capacity);
      return this.#change(snapshot, preparation, new Topology(snapshot.topology.links, capacities), (manager) =>
        capacity === null ? manager.delete(PeerRow, { id }) : manager.upsert(PeerRow, { id, capacity }, ['id']),
      );
    });
  }

  #hasEnded(id: string, snapshot: Snapshot): boolean {
    return findGroupOf(id, snapshot).pipelines.every((pipeline) => this.reports.progress(pipeline.id, id)?.isEnded);
  }

  /** Plans for all streams first, so that a change which would strand a subscription changes nothing. */
  async #change(
    snapshot: Snapshot,
    preparation: Preparation,
    topology: Topology,
    write: (manager: EntityManager) => Promise<unknown>,
  ): Promise<void> {
    const routings = new Map(snapshot.routings);
    const changes: RoutingChange[] = [];
    const flowing = [...snapshot.streams.values()].filter((stream) => routingOf(snapshot, stream).flows.size > 0);
    // The extents are fetched all at once, since each that was missing later would cost an attempt.
    preparation.extentsOf(flowing);
    for (const stream of flowing) {
      const routing = await this.routing.replanned({ ...snapshot, topology, routings }, stream, preparation);
      const stranded = findStranded(routing, topology).find((id) => !this.#hasEnded(id, snapshot));
      if (stranded)
        throw new Refusal(
          409,
          `The subscription ${stranded} has no other route. Add one, or remove the subscription first.`,
        );
      routings.set(stream.name, routing);
      changes.push(this.routing.draft(snapshot, stream, routing, preparation));
    }
    preparation.requireTopics(changes.flatMap((change) => this.routing.diffOf(snapshot, change).created));
    await this.metastore.change(write, { topology });
    for (const change of changes) await this.routing.apply(await this.metastore.current(), change);
  }
}
