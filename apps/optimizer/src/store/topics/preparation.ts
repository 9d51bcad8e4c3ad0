import { randomUUID } from 'node:crypto';
import type { Extent, Log, TopicSpec } from '#log';
import type { StreamRow } from '../entities.js';
import type { TopicReservation, TopicsService } from './topics.service.js';

/** Ends an attempt that lacks something from the log. `prepare` gets that thing, once the lock has been released. */
export class Unprepared extends Error {
  constructor(readonly prepare: () => Promise<unknown>) {
    super('the attempt needs something from the log');
  }
}

/** What the requests that are working on one stream at the same time must agree on. */
export interface StreamState {
  requests: number;
  /** The furthest extents that any of the requests has fetched. */
  extents: readonly Extent[];
  /** The ids of groups that are not stored yet, by their keys. */
  readonly groupIds: Map<string, string>;
}

export function extentsOf(log: Log, { topic, settings }: StreamRow): Promise<Extent[]> {
  return Promise.all(Array.from({ length: settings.partitions }, (_, partition) => log.extent({ topic, partition })));
}

function furthest(own: Extent, other: Extent = own): Extent {
  return own.end >= other.end ? own : other;
}

/**
 * What one request has fetched from the log and has created in it. Its methods answer at once or throw Unprepared, so
 * they can be called under the metastore's lock. An attempt must call them before it changes anything.
 */
export class Preparation {
  /** An id for the names of new topics, which must be the same in all attempts. */
  readonly id = randomUUID();
  readonly #fetched = new Map<string, PromiseSettledResult<unknown>>();
  readonly #reservations = new Set<TopicReservation>();
  /** Both of these maps go by a stream's topic. */
  readonly #joined = new Map<string, StreamState>();
  readonly #ids = new Map<string, string[]>();

  constructor(
    private readonly log: Log,
    private readonly topics: TopicsService,
    private readonly streamStates: Map<string, StreamState>,
  ) {}

  /** The result of `fetch`, which is called once for each key. */
  fetched<Value>(key: string, fetch: () => Promise<Value>): Value {
    const outcome = this.#fetched.get(key);
    if (!outcome) throw new Unprepared(() => this.#fetch(key, fetch));
    // A failure is kept until here, since the next attempt may not need the value: its stream may have been deleted.
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value as Value;
  }

  /**
   * For each stream, its partitions' extents at some time since the request came. No end lies before one that another
   * request has planned with, even if this request's answer from the broker was older.
   */
  extentsOf(streams: readonly StreamRow[]): (readonly Extent[])[] {
    if (streams.some(({ topic }) => !this.#fetched.has(topic))) throw new Unprepared(() => this.fetchExtents(streams));
    return streams.map((stream) => this.fetched(stream.topic, () => this.#advance(stream)).extents);
  }

  /** Fetches extents ahead, which saves the attempt that `extentsOf` would end. Don't call it under the lock. */
  async fetchExtents(streams: readonly StreamRow[]): Promise<void> {
    const missing = streams.filter(({ topic }) => !this.#fetched.has(topic));
    await Promise.all(missing.map((stream) => this.#fetch(stream.topic, () => this.#advance(stream))));
  }

  /** Has topics created that the metastore doesn't refer to yet. Call it under the lock. */
  requireTopics(topics: Iterable<readonly [string, TopicSpec]>): void {
    const needed = [...topics].map(([topic, spec]) => this.topics.reserve(topic, spec, this));
    for (const reservation of needed) this.#reservations.add(reservation);
    const missing = needed.filter(({ isCreated }) => !isCreated);
    if (missing.length > 0) throw new Unprepared(() => Promise.all(missing.map((own) => this.topics.create(own))));
  }

  /** Makes ids for a stream's new flows. Each attempt gets the same ids, and so finds the topics of the last. */
  idsFor({ topic }: StreamRow): () => string {
    const ids = this.#ids.get(topic) ?? [];
    this.#ids.set(topic, ids);
    let next = 0;
    return () => (ids[next++] ??= randomUUID());
  }

  /** The id for a new group. Requests that need the same group at once get the same id, and so share its topics. */
  groupIdFor(stream: StreamRow, key: string): string {
    const { groupIds } = this.#stateOf(stream);
    const id = groupIds.get(key) ?? randomUUID();
    groupIds.set(key, id);
    return id;
  }

  /** Call it for a group that is dropped, so that the next one with its key gets other topics. */
  forgetGroup(stream: StreamRow, key: string): void {
    this.#stateOf(stream).groupIds.delete(key);
  }

  /** Ends the request. The topics that it has created, and that nothing has come to refer to, are deleted. */
  release(): void {
    for (const reservation of this.#reservations) this.topics.release(reservation, this);
    for (const [topic, state] of this.#joined) if (--state.requests === 0) this.streamStates.delete(topic);
  }

  async #fetch(key: string, fetch: () => Promise<unknown>): Promise<void> {
    const [outcome] = await Promise.allSettled([fetch()]);
    this.#fetched.set(key, outcome);
  }

  async #advance(stream: StreamRow): Promise<StreamState> {
    // The request joins the stream's state first, so that it learns of every end that others plan with meanwhile.
    const state = this.#stateOf(stream);
    const extents = await extentsOf(this.log, stream);
    state.extents = extents.map((own, partition) => furthest(own, state.extents[partition]));
    return state;
  }

  #stateOf({ topic }: StreamRow): StreamState {
    const state = this.streamStates.get(topic) ?? { requests: 0, extents: [], groupIds: new Map<string, string>() };
    if (!this.#joined.has(topic)) state.requests++;
    this.#joined.set(topic, state);
    this.streamStates.set(topic, state);
    return state;
  }
}
