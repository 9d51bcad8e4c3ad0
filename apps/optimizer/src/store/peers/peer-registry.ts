import { Injectable } from '@nestjs/common';
import { suggest } from '#common';
import { isWithin } from '#connectors';
import { Refusal, type FolderSource, type Heartbeat, type PeerInfo } from '#control';
import { OVERLOAD, type PeerView } from '#planner';
import { OptimizerSettings } from '../../common/index.js';

const FORGET_MS = 3600_000;
/** A longer gap between two checks means that the optimizer itself was held up. */
const CHECK_GAP_MS_MAX = 2000;

interface Peer {
  heartbeat: Heartbeat;
  heardMs: number;
  isDraining: boolean;
  overloadedSinceMs: number;
  /** The earlier processes with this peer's id, which a newer one has replaced. */
  readonly replaced: readonly string[];
}

/** Knows which peers are up, by their heartbeats. */
@Injectable()
export class PeerRegistry {
  readonly #peers = new Map<string, Peer>();
  #checkedMs = performance.now();
  /** A peer's silence proves nothing until the optimizer has been able to hear for a whole timeout. */
  #hearingSinceMs = performance.now();

  constructor(private readonly settings: OptimizerSettings) {}

  get isSettled(): boolean {
    const now = performance.now();
    return now - this.#hearingSinceMs > this.settings.peerTimeoutMs && now - this.#checkedMs < CHECK_GAP_MS_MAX;
  }

  get isNoneUp(): boolean {
    return this.isSettled && this.alive().length === 0;
  }

  /** Notices if the optimizer was held up, and forgets peers that are long gone. Call it more than once a second. */
  check(): void {
    const now = performance.now();
    if (now - this.#checkedMs >= CHECK_GAP_MS_MAX) this.#hearingSinceMs = now;
    this.#checkedMs = now;
    for (const [id, { heardMs }] of this.#peers) if (now - heardMs > FORGET_MS) this.#peers.delete(id);
  }

  /** Notes a heartbeat, and says whether its sender is to drain. Returns undefined if the sender has been replaced. */
  hear(heartbeat: Heartbeat): { isDraining: boolean } | undefined {
    const now = performance.now();
    const known = this.#peers.get(heartbeat.peer);
    if (known?.replaced.includes(heartbeat.incarnation)) return undefined;
    // If all peers were silent, the way to them was probably down, and the others are about to be heard too.
    if (this.isNoneUp) this.#hearingSinceMs = now;
    const same = known?.heartbeat.incarnation === heartbeat.incarnation ? known : undefined;
    const replaced = same?.replaced ?? (known ? [known.heartbeat.incarnation, ...known.replaced].slice(0, 10) : []);
    const isDraining = heartbeat.state !== 'up' || same?.isDraining === true;
    const overloadedSinceMs = heartbeat.load >= OVERLOAD ? Math.min(now, same?.overloadedSinceMs ?? now) : Infinity;
    this.#peers.set(heartbeat.peer, { heartbeat, heardMs: now, isDraining, overloadedSinceMs, replaced });
    return { isDraining };
  }

  alive(): PeerView[] {
    return [...this.#peers.values()]
      .filter((peer) => this.#isAlive(peer))
      .map(({ heartbeat: { peer, labels, load }, isDraining, overloadedSinceMs }) => {
        const isOverloaded = performance.now() - overloadedSinceMs > this.settings.overloadMs;
        return { id: peer, labels, load, isDraining, isOverloaded };
      });
  }

  /** The sorted ids of the peers that are up and not draining, and so can be given more work. */
  available(): string[] {
    const ids = this.alive().flatMap(({ id, isDraining }) => (isDraining ? [] : id));
    return ids.sort();
  }

  isLost(id: string): boolean {
    const peer = this.#peers.get(id);
    return peer?.heartbeat.state === 'left' || (this.isSettled && !(peer && this.#isAlive(peer)));
  }

  require(id: string): PeerView {
    const alive = this.alive();
    const peer = alive.find((candidate) => candidate.id === id);
    const ids = alive.map((other) => other.id);
    if (!peer) throw new Refusal(400, `No peer "${id}" is up.${suggest(id, ids)}`);
    return peer;
  }

  /** The peers that are up and may watch a source's folder. */
  readersOf({ path, peer: chosen }: FolderSource): string[] {
    return [...this.#peers.values()]
      .filter((peer) => this.#isAlive(peer) && peer.heartbeat.folders.some((root) => isWithin(path, root)))
      .flatMap(({ heartbeat: { peer } }) => ((chosen ?? peer) === peer ? peer : []));
  }

  siteOf(id: string | undefined): string | undefined {
    return this.#peers.get(id ?? '')?.heartbeat.site;
  }

  drain(id: string): void {
    this.require(id);
    (this.#peers.get(id) as Peer).isDraining = true;
  }

  /** Forgets which peers were overloaded, since loads have to be measured anew after a move. */
  resetOverloads(): void {
    for (const peer of this.#peers.values()) peer.overloadedSinceMs = Infinity;
  }

  list(): PeerInfo[] {
    const peers = [...this.#peers.values()].filter(({ heartbeat }) => heartbeat.state !== 'left');
    const infoOf = (peer: Peer): PeerInfo => {
      const { peer: id, labels, load, residentBytes, site: brokers } = peer.heartbeat;
      const state = !this.#isAlive(peer) ? 'lost' : peer.isDraining ? 'draining' : 'up';
      return { id, labels, load, residentBytes, brokers, state };
    };
    return peers.map(infoOf).sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  #isAlive({ heartbeat, heardMs }: Peer): boolean {
    return heartbeat.state !== 'left' && performance.now() - heardMs <= this.settings.peerTimeoutMs;
  }
}
