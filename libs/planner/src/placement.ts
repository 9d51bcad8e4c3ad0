/** What placement needs to know of a peer that is alive. */
export interface PeerView {
  readonly id: string;
  readonly labels: readonly string[];
  readonly isDraining: boolean;
  /** The share of its time that the peer is busy. */
  readonly load: number;
  /** The peer has been near full load for long enough to act on that. */
  readonly isOverloaded: boolean;
}

interface Placement {
  readonly peer: string | null;
  /** The peer where the pipeline runs whenever it can: its stream's peer, or the one that it was moved to. */
  readonly preferredPeer: string | null;
  readonly isFallback: boolean;
}

export interface PipelineView extends Placement {
  readonly id: string;
  /** The pipelines of a group are the partitions of one stream, and are spread over the peers. */
  readonly group: string;
  readonly isMerger: boolean;
  readonly requires: readonly string[];
  /** The share of its peer's time that the pipeline takes. */
  readonly load: number;
  /** The pipeline that this one follows wherever it can, so that their peer can fuse them. An anchor follows none. */
  readonly anchor?: string;
  /** The pipeline's `preferredPeer` wins over its anchor's peer, and draws an anchor that prefers no peer. */
  readonly isPinned?: boolean;
}

export const MOVE_REASONS = [
  'start',
  'failover',
  'drain',
  'requirements',
  'preference',
  'spread',
  'overload',
  'request',
  'fenced',
] as const;
export type MoveReason = (typeof MOVE_REASONS)[number];

export interface PipelineMove extends Placement {
  readonly id: string;
  readonly reason: MoveReason;
}

export const OVERLOAD = 0.85;
/** Below this share, a pipeline makes no difference to a peer. */
const NOTICEABLE_LOAD = 0.1;

export function meets(peer: Pick<PeerView, 'labels'>, requires: readonly string[]): boolean {
  return requires.every((label) => peer.labels.includes(label));
}

/** Keeps the peers that pass a test, or all of them if none does. */
function preferring(peers: readonly PeerView[], test: (peer: PeerView) => boolean): readonly PeerView[] {
  return peers.some(test) ? peers.filter(test) : peers;
}

/** Places one pipeline after another, and takes the earlier moves into account each time. */
class Placer {
  readonly moves: PipelineMove[] = [];
  /** The pipelines by id, with anchors before their followers. */
  readonly #pipelines: Map<string, PipelineView>;
  /** The ids of each group's pipelines, and of each anchor's followers. */
  readonly #groups = new Map<string, string[]>();
  readonly #followers = new Map<string, string[]>();

  constructor(
    pipelines: readonly PipelineView[],
    private readonly peers: readonly PeerView[],
  ) {
    const rank = ({ anchor }: PipelineView): number => Number(anchor !== undefined);
    const sorted = pipelines.toSorted((a, b) => rank(a) - rank(b) || (a.id < b.id ? -1 : 1));
    this.#pipelines = new Map(sorted.map((pipeline) => [pipeline.id, pipeline]));
    for (const { id, group, anchor } of sorted) {
      this.#groups.set(group, [...(this.#groups.get(group) ?? []), id]);
      if (anchor !== undefined) this.#followers.set(anchor, [...(this.#followers.get(anchor) ?? []), id]);
    }
  }

  placeAll(): void {
    for (const pipeline of [...this.#pipelines.values()]) this.#place(pipeline);
    if (this.moves.length === 0) this.#relieve();
  }

  #named(ids: readonly string[] = []): PipelineView[] {
    return ids.flatMap((id) => this.#pipelines.get(id) ?? []);
  }

  /** Lists the peers that a pipeline may run on. A draining peer is taken if no other meets the requirements. */
  #candidates({ requires }: PipelineView): readonly PeerView[] {
    const able = preferring(this.peers, (peer) => meets(peer, requires));
    return preferring(able, (peer) => !peer.isDraining);
  }

  /** Narrows the peers to those on which a pipeline's followers can run too, as far as there are any. */
  #withRoomForFollowers({ id }: PipelineView, peers: readonly PeerView[]): readonly PeerView[] {
    const followers = this.#named(this.#followers.get(id));
    return followers.reduce((left, { requires }) => preferring(left, (peer) => meets(peer, requires)), peers);
  }

  /** Finds the candidate that a pipeline has the strongest reason to run on, if it has a reason for any. */
  #preferred(pipeline: PipelineView, candidates: readonly PeerView[]): PeerView | undefined {
    const { id, preferredPeer, isPinned, anchor = '' } = pipeline;
    const pinned = this.#named(this.#followers.get(id)).filter((follower) => follower.isPinned);
    const choices = [
      isPinned ? preferredPeer : null,
      this.#pipelines.get(anchor)?.peer,
      preferredPeer,
      ...pinned.map((follower) => follower.preferredPeer),
    ];
    return choices.map((choice) => candidates.find((peer) => peer.id === choice)).find(Boolean);
  }

  /** An anchor that must move joins a follower that runs, which saves that one a move. */
  #besideFollower({ id }: PipelineView, peers: readonly PeerView[]): PeerView | undefined {
    const followers = this.#named(this.#followers.get(id));
    return peers.find((peer) => !peer.isOverloaded && followers.some((follower) => follower.peer === peer.id));
  }

  #siblingsOn(peer: PeerView, { group, id }: PipelineView): number {
    return this.#named(this.#groups.get(group)).filter(
      (other) => other.peer === peer.id && !other.isMerger && other.id !== id,
    ).length;
  }

  #on(peer: PeerView): PipelineView[] {
    return [...this.#pipelines.values()].filter((pipeline) => pipeline.peer === peer.id);
  }

  #emptiest(peers: readonly PeerView[], pipeline: PipelineView): PeerView {
    const count = (peer: PeerView): number => this.#on(peer).length;
    const ranks = new Map(
      peers.map((peer) => [peer, [Number(peer.isOverloaded), this.#siblingsOn(peer, pipeline), count(peer)]]),
    );
    const compare = (a: number[] = [], b: number[] = []): number => a.map((rank, i) => rank - b[i]).find(Boolean) ?? 0;
    return peers.toSorted((a, b) => compare(ranks.get(a), ranks.get(b)) || (a.id < b.id ? -1 : 1))[0];
  }

  #place(pipeline: PipelineView): void {
    const able = this.#candidates(pipeline);
    const preferred = this.#preferred(pipeline, able);
    const candidates = preferred ? able : this.#withRoomForFollowers(pipeline, able);
    const current = this.peers.find(({ id }) => id === pipeline.peer);
    if (!current || !candidates.includes(current)) {
      const reason =
        pipeline.peer === null ? 'start' : !current ? 'failover' : current.isDraining ? 'drain' : 'requirements';
      const target = preferred ?? this.#besideFollower(pipeline, candidates) ?? this.#emptiest(candidates, pipeline);
      return this.#move(pipeline, target, reason);
    }
    if (preferred && preferred !== current) return this.#move(pipeline, preferred, 'preference');
    if (pipeline.isFallback === meets(current, pipeline.requires)) return this.#move(pipeline, current, 'requirements');
    const siblings = preferred || pipeline.isMerger ? 0 : this.#siblingsOn(current, pipeline);
    const emptiest = siblings > 0 ? this.#emptiest(candidates, pipeline) : current;
    if (this.#siblingsOn(emptiest, pipeline) < siblings) this.#move(pipeline, emptiest, 'spread');
  }

  /**
   * Moves one pipeline, with its followers, off an overloaded peer. Only one moves, since loads are known again only
   * once it has settled. A peer's only busy pipeline stays, since it would be as heavy elsewhere.
   */
  #relieve(): void {
    for (const peer of this.peers.filter(({ isOverloaded }) => isOverloaded)) {
      const busy = this.#on(peer).filter(({ load }) => load >= NOTICEABLE_LOAD);
      for (const pipeline of busy.length < 2 ? [] : busy.sort((a, b) => b.load - a.load)) {
        const roomy = this.#candidates(pipeline).filter(({ load }) => load + pipeline.load < OVERLOAD);
        const [target] = this.#withRoomForFollowers(pipeline, roomy).toSorted((a, b) => a.load - b.load);
        if (!target) continue;
        this.#move({ ...pipeline, preferredPeer: target.id }, target, 'overload');
        return this.#named(this.#followers.get(pipeline.id)).forEach((follower) => this.#place(follower));
      }
    }
  }

  #move(pipeline: PipelineView, peer: PeerView, reason: MoveReason): void {
    const isFallback = !meets(peer, pipeline.requires);
    const placement = { peer: peer.id, preferredPeer: pipeline.preferredPeer, isFallback };
    this.#pipelines.set(pipeline.id, { ...pipeline, ...placement });
    this.moves.push({ id: pipeline.id, ...placement, reason });
  }
}

/** Plans the moves that put every pipeline on a suitable peer. Without peers nothing moves, so all resume in place. */
export function planMoves(pipelines: readonly PipelineView[], peers: readonly PeerView[]): PipelineMove[] {
  const placer = new Placer(pipelines, peers);
  if (peers.length > 0) placer.placeAll();
  return placer.moves;
}
