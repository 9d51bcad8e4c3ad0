import { Injectable } from '@nestjs/common';
import { concat, defer, ignoreElements, repeat, share, timer, type Observable } from 'rxjs';
import { confinedTo, OptimizerClient, type Caller, type Network } from '#control';
import { linkKey } from '#planner';
import { GatewaySettings } from '../gateway-settings.js';
import { problemOf } from '../http/problem.filter.js';
import { event } from '../http/server-sent-events.js';
import { StreamsService } from '../streams/streams.service.js';
import type { OverviewAnswer } from './monitor-schemas.js';

const PAUSE_MS = 1000;
const STREAMS_MAX = 200;

/** The optimizer forgets a peer that has left or is long silent, but its links stay, and need their ends. */
function absentPeersOf({ peers, links }: Network): Network['peers'] {
  const ids = new Set(links.flatMap(({ from, to }) => [from, to]));
  for (const { id } of peers) ids.delete(id);
  return [...ids].map((id) => ({ id, labels: [], state: 'lost', load: 0, capacity: null, estimatedLoad: 0, cpuMs: 0 }));
}

@Injectable()
export class OverviewService {
  /** By owner; admins see the same. */
  readonly #events = new Map<Caller['owner'], Observable<Buffer>>();

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly streams: StreamsService,
    private readonly settings: GatewaySettings,
  ) {}

  /** Server-sent events. Those who see the same share one round of questions, and none is asked while nobody follows. */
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
      const problem = problemOf(error);
      if (!problem) this.settings.logger.error({ err: error }, 'making the overview failed');
      return Buffer.from(
        event('event: problem', JSON.stringify(problem ?? { status: 500, detail: 'The hub failed.' })),
      );
    }
  }
}
