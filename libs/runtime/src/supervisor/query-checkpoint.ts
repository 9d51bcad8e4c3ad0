import { Structure, type Field } from '#batch';
import type { Commit } from '#log';
import type { Assignment, Member, Membership } from '../assignment.js';
import { packEntry, unpackEntry, type EntryChanges } from '../checkpoint/entries.js';
import { CheckpointIntegrity } from '../checkpoint/integrity.js';
import { initialTask, memberOfKey, statePrefix, taskKey, upToDate, type SavedTask } from '../checkpoint/saved-task.js';
import type { OutputRecord } from '../services.js';
import { EntryCache } from './entry-cache.js';

/** The state of a large query is removed over several transactions, so that none holds up the others' results. */
const REMOVALS_PER_COMMIT = 5000;

function holdsPaths(key: string): boolean {
  return key === 'structure' || key.startsWith('paths/');
}

function unionOfPaths(known: Buffer | undefined, more: Buffer): Buffer {
  const structure = new Structure(unpackEntry<Field[]>(known));
  structure.absorb(unpackEntry<Field[]>(more) ?? []);
  return packEntry(structure.items);
}

/**
 * The checkpoint of one partition's queries, which the shared pipeline and the isolated ones write together. It keeps
 * what concerns them all: the list of members, the numbers in the exchange, and the checksum.
 */
export class QueryCheckpoint {
  /** Set once members have moved. No pipeline has then seen all of a stream's paths, so their lists are merged. */
  mergesPaths = false;
  readonly #cache: EntryCache;
  readonly #integrity: CheckpointIntegrity;
  /** The changes made here rather than by a pipeline. They are stored with the next transaction. */
  #changes: EntryChanges = new Map();
  #members = new Set<string>();
  /** The members whose state is no longer needed, and is being removed. */
  readonly #spent = new Set<string>();
  #horizon: number;
  #parcelCount: number;

  constructor(
    saved: ReadonlyMap<string, Buffer>,
    private readonly assignment: Assignment,
  ) {
    this.#integrity = new CheckpointIntegrity(saved);
    this.#cache = new EntryCache(saved);
    this.#horizon = this.#read('horizon') ?? 0;
    this.#parcelCount = this.#read('parcels') ?? 0;
  }

  get hasChanges(): boolean {
    return this.#changes.size + this.#spent.size > 0;
  }

  /** Gives new members their first entries, and removes those of the members that are gone. */
  follow({ members, horizon, halts = {} }: Membership): void {
    // A list from an optimizer that is no longer the leader would drop the members that it never heard of.
    if (horizon < this.#horizon) throw new Error('the list of subscriptions is older than the checkpoint');
    const { partition } = this.assignment;
    if (partition === null) return;
    const unknown = members.filter(({ id }) => !this.#members.has(id));
    const added = unknown.filter(({ id }) => !this.#cache.get(taskKey(id)));
    // The previous peer may have stopped before it had removed all the state of a closed member.
    for (const { id } of unknown)
      if (this.memoryOf(id) > 0 && this.#read<SavedTask>(taskKey(id))?.last) this.dropState(id);
    this.#members = new Set(members.map(({ id }) => id));
    for (const member of added) this.#write(taskKey(member.id), initialTask(member, partition));
    for (const id of this.#cache.members) if (!this.#members.has(id)) this.#remove(id);
    this.#removeUnreadPaths(members);
    if (horizon > this.#horizon && added.length + Object.keys(halts).length > 0) {
      this.#horizon = horizon;
      this.#write('horizon', horizon);
    }
  }

  commonEntries(): Map<string, Buffer> {
    return new Map(this.#cache.entriesOf());
  }

  /** Yields a member's entries with current positions. Of a failed or ended member's state, only the problems. */
  *entriesOf(member: string): Generator<[key: string, bytes: Buffer]> {
    const { failure, last } = this.#read<SavedTask>(taskKey(member)) ?? {};
    const isAtRest = failure !== undefined || last !== undefined;
    const unloadedBytes = isAtRest ? this.memoryOf(member) : undefined;
    for (const key of this.#cache.keysOf(member)) {
      if (key.startsWith('task/')) yield [key, packEntry({ ...this.#taskAt(key), unloadedBytes })];
      else if (!isAtRest || key === `${statePrefix(member)}problems`) yield [key, this.#cache.get(key) as Buffer];
    }
  }

  memoryOf(member: string): number {
    return this.#spent.has(member) ? 0 : this.#cache.memoryOf(member);
  }

  /** Takes a member that no pipeline runs off the shared cursors, which move on without it. `failure` fails it. */
  detach({ id }: Member, failure?: string): void {
    for (const key of this.#taskKeysOf(id)) {
      const saved = { ...this.#taskAt(key), cursor: undefined };
      this.#write(key, key === taskKey(id) && !saved.last ? { ...saved, failure: failure ?? saved.failure } : saved);
    }
  }

  /** Has a member's state removed. Call it once the commit that closes the member's output is stored. */
  dropState(member: string): void {
    this.#spent.add(member);
  }

  /** Completes a transaction. Writes for removed members are left out, since pipelines hear of removals late. */
  prepare(commit: Commit): Commit {
    const state = this.#changes;
    this.#changes = new Map();
    for (const [key, bytes] of commit.state) {
      if (!this.#isKept(memberOfKey(key))) continue;
      state.set(key, bytes && this.mergesPaths && holdsPaths(key) ? unionOfPaths(this.#cache.get(key), bytes) : bytes);
    }
    const { exchange } = this.assignment;
    const parcelsBefore = this.#parcelCount;
    const outputs = (commit.outputs as readonly OutputRecord[])
      .filter(({ member }) => this.#isKept(member))
      .map((output) => (output.topic === exchange ? { ...output, first: this.#parcelCount++ } : output));
    if (this.#parcelCount > parcelsBefore) state.set('parcels', packEntry(this.#parcelCount));
    this.#removeSpentState(state);
    this.#cache.apply(state);
    return { ...commit, outputs, state: this.#integrity.seal(state) };
  }

  #isKept(member: string | undefined): boolean {
    return member === undefined || this.#members.has(member);
  }

  #remove(member: string): void {
    if (this.#cache.get(taskKey(member))) for (const key of this.#taskKeysOf(member)) this.#write(key, undefined);
    this.#spent.add(member);
  }

  #removeUnreadPaths(members: readonly Member[]): void {
    const stored = [...this.#cache.keysOf()].filter((key) => key.startsWith('paths/'));
    if (stored.length === 0) return;
    const sides = members.flatMap((member) => (member.kind === 'subscription' ? (member.sides ?? []) : []));
    const read = new Set(sides.map(({ source }) => `paths/${source}`));
    for (const key of stored) if (!read.has(key)) this.#write(key, undefined);
  }

  #removeSpentState(state: EntryChanges): void {
    let room = REMOVALS_PER_COMMIT;
    for (const member of this.#spent) {
      for (const key of this.#cache.keysOf(member)) {
        if (key.startsWith('task/') && this.#members.has(member)) continue;
        if (room-- === 0) return;
        state.set(key, undefined);
      }
      this.#spent.delete(member);
    }
  }

  #taskKeysOf(member: string): string[] {
    return [...this.#cache.keysOf(member)].filter((key) => key.startsWith('task/'));
  }

  #taskAt(key: string): SavedTask {
    return upToDate(this.#read(key) as SavedTask, (other) => this.#read(other));
  }

  #read<Value>(key: string): Value | undefined {
    return unpackEntry(this.#cache.get(key));
  }

  #write(key: string, value: unknown): void {
    const bytes = value === undefined ? undefined : packEntry(value);
    this.#changes.set(key, bytes);
    this.#cache.apply(new Map([[key, bytes]]));
  }
}
