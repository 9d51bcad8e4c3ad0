import type { NetworkLoad, Overview } from '#control';
import { conventionalOf, loadsOf, sumLoads, type Loads } from '#planner';
import { totalLoads } from '../../planning/index.js';
import { costsOf, routingOf, streamPeerOf, type Snapshot } from '../../store/index.js';

function demandsOf({ links, peers }: Loads): NetworkLoad {
  const total = (loads: Loads['links']): number => [...loads.values()].reduce((sum, load) => sum + load, 0);
  return { bytes: total(links), cores: total(peers) };
}

/** Compares the planned load with that of the conventional strategy. Both are estimates of the cost model. */
export function compareWithConventional(snapshot: Snapshot): Pick<Overview, 'savings' | 'conventional'> {
  const conventional = sumLoads(
    [...snapshot.streams.values()].map((stream) => {
      const source = streamPeerOf(stream);
      const routing = conventionalOf(routingOf(snapshot, stream), source, snapshot.topology);
      return loadsOf(routing, source, costsOf(snapshot, stream));
    }),
  );
  return {
    savings: { planned: demandsOf(totalLoads(snapshot)), conventional: demandsOf(conventional) },
    conventional: { links: [...conventional.links], peers: [...conventional.peers] },
  };
}
