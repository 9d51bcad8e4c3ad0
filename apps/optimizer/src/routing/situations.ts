import type { Extent, Log } from '#log';
import {
  CostModel,
  loadsOf,
  NO_ROUTING,
  summarize,
  sumLoads,
  type Loads,
  type Routing,
  type Situation,
} from '#planner';
import type { StreamRow } from '../store/entities.js';
import { sourceOf } from '../store/groups.js';
import type { Preparation } from '../store/preparation.js';
import type { Snapshot } from '../store/snapshot.js';

/** A stream that nothing is known of is taken to be slow. */
export const UNKNOWN_RATE = 1;
const UNKNOWN_COSTS = new CostModel(summarize([], UNKNOWN_RATE));

export function hasChoices({ topology }: Snapshot): boolean {
  return topology.links.length + topology.capacities.size > 0;
}

export function costsOf({ statistics }: Snapshot, stream: StreamRow): CostModel {
  return statistics.get(stream.name)?.costs ?? UNKNOWN_COSTS;
}

export function routingOf({ routings }: Snapshot, stream: StreamRow): Routing {
  return routings.get(stream.name) ?? NO_ROUTING;
}

export function extentsOf(log: Log, { topic, settings }: StreamRow): Promise<Extent[]> {
  return Promise.all(Array.from({ length: settings.partitions }, (_, partition) => log.extent({ topic, partition })));
}

export function totalLoads(snapshot: Snapshot, except?: StreamRow): Loads {
  const streams = [...snapshot.streams.values()].filter(({ name }) => name !== except?.name);
  return sumLoads(
    streams.map((stream) => loadsOf(routingOf(snapshot, stream), sourceOf(stream), costsOf(snapshot, stream))),
  );
}

export function situationOf(snapshot: Snapshot, stream: StreamRow, preparation: Preparation): Situation {
  const [extents] = preparation.extentsOf([stream]);
  return {
    source: sourceOf(stream),
    now: extents.map(({ end }) => end),
    topology: snapshot.topology,
    costs: costsOf(snapshot, stream),
    // They take a pass over the other streams' subscriptions, and count only against a link or a capacity.
    otherLoads: hasChoices(snapshot) ? totalLoads(snapshot, stream) : sumLoads([]),
    newId: preparation.idsFor(stream),
  };
}
