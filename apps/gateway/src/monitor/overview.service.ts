import { Injectable } from '@nestjs/common';
import { concat, defer, ignoreElements, repeat, share, timer, type Observable } from 'rxjs';
import { OptimizerClient, type Network } from '#control';
import { linkKey } from '#planner';
import { GatewaySettings } from '../gateway-settings.js';
import { problemOf } from '../http/problem.filter.js';
import { StreamsService } from '../streams/streams.service.js';
import { event } from '../subscriptions/result-encodings.js';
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
  /** Server-sent events. All followers share one round of questions, and none is asked while nobody follows. */
  readonly events: Observable<Buffer> = concat(
    defer(() => this.#nextEvent()),
    timer(PAUSE_MS).pipe(ignoreElements()),
  ).pipe(repeat(), share());

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly streams: StreamsService,
    private readonly settings: GatewaySettings,
  ) {}

  async describe(): Promise<OverviewAnswer> {
    const [network, { conventional, ...overview }, streams] = await Promise.all([
      this.optimizer.ask('network', {}),
      this.optimizer.ask('overview', {}),
      this.streams.list({ limit: STREAMS_MAX }),
    ]);
    const [bytes, cores] = [new Map(conventional.links), new Map(conventional.peers)];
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

  async #nextEvent(): Promise<Buffer> {
    try {
      return Buffer.from(event('event: overview', JSON.stringify(await this.describe())));
    } catch (error) {
      const problem = problemOf(error);
      if (!problem) this.settings.logger.error({ err: error }, 'making the overview failed');
      return Buffer.from(
        event('event: problem', JSON.stringify(problem ?? { status: 500, detail: 'The hub failed.' })),
      );
    }
  }
}
