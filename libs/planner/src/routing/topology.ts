export interface PeerLink {
  readonly from: string;
  readonly to: string;
  /** The bandwidth in bytes a second, or null for no limit. */
  readonly bandwidth: number | null;
}

export function linkKey(from: string, to: string): string {
  return `${from} ${to}`;
}

/** The declared links, and the peers' capacities in cores. Peers without any link form a full mesh. */
export class Topology {
  readonly #byKey: ReadonlyMap<string, PeerLink>;
  readonly #into = new Map<string, PeerLink[]>();

  constructor(
    readonly links: readonly PeerLink[] = [],
    readonly capacities: ReadonlyMap<string, number> = new Map(),
  ) {
    this.#byKey = new Map(links.map((link) => [linkKey(link.from, link.to), link]));
    for (const link of links.toSorted((a, b) => a.from.localeCompare(b.from, 'en', { numeric: true }))) {
      for (const peer of [link.from, link.to]) if (!this.#into.has(peer)) this.#into.set(peer, []);
      this.#into.get(link.to)?.push(link);
    }
  }

  link(from: string, to: string): PeerLink | undefined {
    return this.#byKey.get(linkKey(from, to));
  }

  isLinked(peer: string): boolean {
    return this.#into.has(peer);
  }

  /** For each peer that can reach `target` over usable links, gives the peers on a shortest way, both ends included. */
  waysTo(target: string, isUsable: (link: PeerLink) => boolean = () => true): Map<string, readonly string[]> {
    const ways = new Map<string, readonly string[]>([[target, [target]]]);
    for (const [peer, way] of ways) {
      for (const link of this.#into.get(peer) ?? [])
        if (!ways.has(link.from) && isUsable(link)) ways.set(link.from, [link.from, ...way]);
    }
    return ways;
  }
}
