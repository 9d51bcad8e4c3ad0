import { loadsOf, sumLoads, type Loads, type PlanningContext } from '#planner';
import { costsOf, routingOf, streamPeerOf } from '../../store/index.js';
import type { Preparation, Snapshot, StreamRow } from '../../store/index.js';

/** Whether any link or capacity is declared. Without one, costs decide nothing. */
export function hasTopology({ topology }: Snapshot): boolean {
  return topology.links.length + topology.capacities.size > 0;
}

export function totalLoads(snapshot: Snapshot, except?: StreamRow): Loads {
  const streams = [...snapshot.streams.values()].filter(({ name }) => name !== except?.name);
  return sumLoads(
    streams.map((stream) => loadsOf(routingOf(snapshot, stream), streamPeerOf(stream), costsOf(snapshot, stream))),
  );
}

/** All that the planner needs to know to route one stream. */
export function situationOf(snapshot: Snapshot, stream: StreamRow, preparation: Preparation): PlanningContext {
  const [extents] = preparation.extentsOf([stream]);
  return {
    streamPeer: streamPeerOf(stream),
    now: extents.map(({ end }) => end),
    topology: snapshot.topology,
    costs: costsOf(snapshot, stream),
    // These loads take a pass over all other subscriptions, and matter only against a link or a capacity.
    otherLoads: hasTopology(snapshot) ? totalLoads(snapshot, stream) : sumLoads([]),
    newId: preparation.idsFor(stream),
  };
}
