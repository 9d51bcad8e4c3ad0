import type { Member, Membership } from '../assignment.js';
import type { MemberMove } from '../services.js';

/** The key of the shared pipeline, which runs every member that is not isolated. */
export const SHARED = 'shared';
/** Each pipeline parses the stream again, so only this many of an owner's members get one each. The rest share one. */
const ALONE_PER_OWNER_MAX = 4;

interface Isolation {
  readonly pipeline: string;
  readonly reason: string | undefined;
}

/** Which of a partition's pipelines runs each member. It is not stored, so a hand-over puts all in the shared one. */
export class MemberAllocation {
  #membership: Membership = { members: [], horizon: 0 };
  #members = new Map<string, Member>();
  readonly #isolated = new Map<string, Isolation>();
  /** How often each member has moved. Memberships share this object, so it is replaced rather than changed. */
  #moves: Readonly<Record<string, number>> = {};
  #memberships: ReadonlyMap<string, Membership> | undefined;

  /** The members of each pipeline, by the pipeline's key. The shared pipeline is always included. */
  get memberships(): ReadonlyMap<string, Membership> {
    return (this.#memberships ??= this.#divide());
  }

  member(id: string): Member | undefined {
    return this.#members.get(id);
  }

  pipelineOf(member: string): string {
    return this.#isolated.get(member)?.pipeline ?? SHARED;
  }

  /** Why a member is isolated. Undefined for a member of the shared pipeline. */
  reasonOf(member: string): string | undefined {
    return this.#isolated.get(member)?.reason;
  }

  /** Adopts a new list of members, and returns those that were not on the last one. */
  follow(membership: Membership): Member[] {
    const added = membership.members.filter(({ id }) => !this.#members.has(id));
    this.#membership = membership;
    this.#members = new Map(membership.members.map((member) => [member.id, member]));
    for (const id of this.#isolated.keys()) if (!this.#members.has(id)) this.#isolated.delete(id);
    this.#moves = Object.fromEntries(Object.entries(this.#moves).filter(([id]) => this.#members.has(id)));
    this.#memberships = undefined;
    return added;
  }

  move(moves: readonly MemberMove[]): void {
    const counts = { ...this.#moves };
    for (const { member: id, to, reason } of moves) {
      const member = this.#members.get(id);
      if (!member) continue;
      if (to === 'shared') this.#isolated.delete(id);
      else this.#isolated.set(id, { pipeline: this.#pipelineFor(member, to), reason });
      counts[id] = (counts[id] ?? 0) + 1;
    }
    this.#moves = counts;
    this.#memberships = undefined;
  }

  #pipelineFor({ id, owner = '' }: Member, to: 'alone' | 'owner'): string {
    const ofOwner = `owner ${owner}`;
    if (to === 'owner') return ofOwner;
    const alone = [...this.#isolated].filter(
      ([other, { pipeline }]) => pipeline !== ofOwner && (this.#members.get(other)?.owner ?? '') === owner,
    );
    return alone.length < ALONE_PER_OWNER_MAX ? `member ${id}` : ofOwner;
  }

  #divide(): Map<string, Membership> {
    const lists = new Map<string, Member[]>([[SHARED, []]]);
    for (const member of this.#membership.members) {
      const pipeline = this.pipelineOf(member.id);
      (lists.get(pipeline) ?? lists.set(pipeline, []).get(pipeline))?.push(member);
    }
    return new Map(Array.from(lists, ([key, members]) => [key, { ...this.#membership, members, moves: this.#moves }]));
  }
}
