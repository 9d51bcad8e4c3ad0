import type { PluginHost } from '#plan';
import type { Member } from '#runtime';
import { createHost, type Helper } from '#sandbox';
import type { Remote } from '#threads';
import type { PeerServices } from './protocol.js';

/** Connects a member to the peer's sandbox and to other peers. It sends no more jobs once the member must stop. */
export function hostFor({ prefer }: Member, services: Remote<PeerServices>, mustStop: () => boolean): PluginHost {
  return createHost({
    async run(hash, job, seat = {}) {
      if (mustStop()) throw new Error('its subscription has been stopped');
      const { reply, workerId } = await services.runPlugin(hash, job, seat.workerId);
      seat.workerId = workerId;
      return reply;
    },
    async capacityFor(hash) {
      const { workers, peers } = await services.pluginCapacity(hash);
      const helperAt =
        (peer: string): Helper =>
        (job, patienceMs) =>
          services.delegatePlugin(peer, hash, job, patienceMs);
      return { workers, helpers: prefer === 'speed' ? peers.map(helperAt) : [] };
    },
  });
}
