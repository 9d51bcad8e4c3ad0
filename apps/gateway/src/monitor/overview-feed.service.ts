import { Injectable } from '@nestjs/common';
import { concat, defer, ignoreElements, repeat, share, timer, type Observable } from 'rxjs';
import { confinedTo, OptimizerClient, type Caller, type Network } from '#control';
import { linkKey } from '#planner';
import { GatewaySettings } from '../gateway-settings.js';
import { problemOrLog } from '../http/problem.filter.js';
import { event } from '../http/server-sent-events.js';
import { GatewayStreamsService } from '../streams/streams.service.js';
import type { OverviewAnswer } from '../schemas/monitor-schemas.js';

const PAUSE_MS = 1000;
const STREAMS_MAX = 200;

/** Lists the peers that only links name. The optimizer forgets a peer that has gone, but its links need their ends. */
function absentPeersOf({ peers, links }: Network): Network['peers'] {
  const ids = new Set(links.flatMap(({ from, to }) => [from, to]));
  for (const { id } of peers) ids.delete(id);
  return [...ids].map((id) => ({ id, labels: [], state: 'lost', load: 0, capacity: null, estimatedLoad: 0, cpuMs: 0 }));
}

@Injectable()
export class OverviewFeedService {
  /** The shared feed of each owner. All admins see the same, and share the one under `undefined`. */
  readonly #events = new Map<Caller['owner'], Observable<Buffer>>();

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly streams: GatewayStreamsService,
    private readonly settings: GatewaySettings,
  ) {}

  /** Returns the overview as server-sent events. The optimizer is asked only while somebody follows the feed. */
  events(caller: Caller): Observable<Buffer> {
    const key = confinedTo(caller);
    const events =
      this.#events.get(key) ??
      concat(
        defer(() => this.#nextEvent(caller)),
        timer(PAUSE_MS).pipe(ignoreElements()),
      ).pipe(repeat(), share());
    this.#events.set(key, events);
    return events;
  }

  async describe(caller: Caller): Promise<OverviewAnswer> {
    const [network, { conventional, ...overview }, streams] = await Promise.all([
      this.optimizer.ask('network', { caller }),
      this.optimizer.ask('overview', { caller }),
      this.streams.list({ limit: STREAMS_MAX }, caller),
    ]);
    const bytes = new Map(conventional.links);
    const cores = new Map(conventional.peers);
    return {
      time: new Date().toISOString(),
      peers: [...network.peers, ...absentPeersOf(network)].map((peer) => ({
        ...peer,
        conventionalLoad: cores.get(peer.id) ?? 0,
      })),
      links: network.links.map((link) => ({ ...link, conventionalBytes: bytes.get(linkKey(link.from, link.to)) ?? 0 })),
      streams: streams.items.map(({ name, peer, accepted, ended, producer }) => ({
        name,
        peer,
        accepted,
        ended,
        producer,
      })),
      ...overview,
    };
  }

  async #nextEvent(caller: Caller): Promise<Buffer> {
    try {
      return Buffer.from(event('event: overview', JSON.stringify(await this.describe(caller))));
    } catch (error) {
      const problem = problemOrLog(error, this.settings.logger, 'making the overview failed');
      return Buffer.from(event('event: problem', JSON.stringify(problem)));
    }
  }
}
