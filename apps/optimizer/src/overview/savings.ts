import type { Demands, Overview } from '#control';
import { conventionalOf, loadsOf, sumLoads, type Loads } from '#planner';
import { sourceOf } from '../store/groups.js';
import type { Snapshot } from '../store/snapshot.js';
import { costsOf, routingOf, totalLoads } from '../routing/situations.js';

export type Comparison = Pick<Overview, 'savings' | 'conventional'>;

function demandsOf({ links, peers }: Loads): Demands {
  const [bytes, cores] = [links, peers].map((loads) => [...loads.values()].reduce((sum, load) => sum + load, 0));
  return { bytes, cores };
}

/** Both sides come from the planner's cost model. */
export function compareWithConventional(snapshot: Snapshot): Comparison {
  const conventional = sumLoads(
    [...snapshot.streams.values()].map((stream) => {
      const source = sourceOf(stream);
      const routing = conventionalOf(routingOf(snapshot, stream), source, snapshot.topology);
      return loadsOf(routing, source, costsOf(snapshot, stream));
    }),
  );
  return {
    savings: { planned: demandsOf(totalLoads(snapshot)), conventional: demandsOf(conventional) },
    conventional: { links: [...conventional.links], peers: [...conventional.peers] },
  };
}
