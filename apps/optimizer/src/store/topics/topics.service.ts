import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { In, MoreThan, type EntityManager } from 'typeorm';
import { Log, type TopicSpec } from '#log';
import { RetiredTopicRow } from '../entities.js';
import { Metastore } from '../metastore.js';
import type { CachedTables } from '../snapshot/cached-tables.js';
import { RetentionService } from './retention.service.js';

/** How long a new topic is kept without a row that refers to it. It is enough for a creation to finish or fail. */
const UNCLAIMED_MS = 120_000;
/** How long a lent topic is kept. It is longer than a gateway gives a request. */
const LENT_MS = 15 * 60_000;
/** How long the peers get to stop writing to a retired topic. A peer that is late merely reloads its checkpoint. */
const RETIRED_MS = 1000;

/** A topic that requests want to refer to. It counts as retired until one of them has committed, but is not deleted. */
export interface TopicReservation {
  readonly topic: string;
  readonly spec: TopicSpec;
  readonly holders: Set<object>;
  creation?: Promise<void>;
  isCreated: boolean;
}

/**
 * Keeps the log's topics in step with the metastore. A topic that no row refers to is listed as retired, and is deleted
 * when it is due. A new topic is listed before it is created, so a crash leaves none behind.
 */
@Injectable()
export class TopicsService {
  #nextDueMs = 0;
  /** The retired topics that are due, and whose deletion has not begun. */
  #due = new Set<string>();
  /** By topic, the deletions that are under way. */
  readonly #deletions = new Map<string, Promise<unknown>>();
  readonly #reservations = new Map<string, TopicReservation>();
  /** The topics that are about to be listed as retired, in one statement. */
  #listing: { readonly topics: string[]; readonly earlier: Promise<Set<string>> } | undefined;

  constructor(
    private readonly metastore: Metastore,
    private readonly retention: RetentionService,
    private readonly log: Log,
  ) {}

  /** Reserves a topic that no row refers to. Call it under the lock. Requests for one name share a reservation. */
  reserve(topic: string, spec: TopicSpec, holder: object): TopicReservation {
    const reservation = this.#reservations.get(topic) ?? { topic, spec, holders: new Set(), isCreated: false };
    this.#reservations.set(topic, reservation);
    this.#due.delete(topic);
    reservation.holders.add(holder);
    return reservation;
  }

  create(reservation: TopicReservation): Promise<void> {
    return (reservation.creation ??= this.#create(reservation));
  }

  /** Writes the rows that refer to topics which have been reserved and created. Call it under the lock. */
  async commit(
    topics: ReadonlyMap<string, TopicSpec>,
    write: (manager: EntityManager) => Promise<unknown>,
    tables?: Partial<CachedTables>,
  ): Promise<void> {
    const names = [...topics.keys()];
    const missing = names.find((topic) => !this.#reservations.get(topic)?.isCreated);
    if (missing !== undefined) throw new Error(`the topic ${missing} has not been created`);
    const outdated = [...topics].filter(
      ([topic, spec]) => !isDeepStrictEqual(spec, this.#reservations.get(topic)?.spec),
    );
    // The reservations end even if the transaction fails, since it may have been stored all the same.
    for (const topic of names) this.#reservations.delete(topic);
    await this.metastore.change(async (manager) => {
      if (names.length > 0) await manager.delete(RetiredTopicRow, { topic: In(names) });
      for (const [topic, spec] of outdated) await this.retention.order(manager, topic, spec);
      await write(manager);
    }, tables);
  }

  /** Gives up a reservation. The topic is deleted if this was its last holder. */
  release(reservation: TopicReservation, holder: object): void {
    reservation.holders.delete(holder);
    // After a failure here, the topic is deleted when its row is due.
    this.#abandon(reservation).catch(() => undefined);
  }

  /** Creates a topic for someone else to fill. It is deleted unless `keep` is called in time. */
  async lend(topic: string, spec: TopicSpec): Promise<void> {
    await this.metastore.exclusively(() => this.#list(this.metastore.rows, [topic], LENT_MS));
    await this.log.ensureTopic(topic, spec);
  }

  /** Takes a lent topic off the list of retired ones. Returns false if it is too late for that. */
  async keep(manager: EntityManager, topic: string): Promise<boolean> {
    const isInTime = await manager.existsBy(RetiredTopicRow, { topic, due: MoreThan(new Date()) });
    if (isInTime) await manager.delete(RetiredTopicRow, { topic });
    return isInTime;
  }

  async retire(manager: EntityManager, topics: readonly string[]): Promise<void> {
    if (topics.length === 0) return;
    await this.retention.cancel(manager, topics);
    await this.#list(manager, topics, RETIRED_MS);
  }

  async deleteRetired(): Promise<void> {
    if (Date.now() < this.#nextDueMs) return;
    await this.metastore.exclusively(async () => {
      // Reservations list their topics without the lock, and so may lower this time during the query.
      this.#nextDueMs = Infinity;
      const found = await this.metastore.rows.find(RetiredTopicRow).catch((error: unknown) => {
        this.#nextDueMs = 0;
        throw error;
      });
      this.#nextDueMs = found.reduce((soonest, { due }) => Math.min(soonest, due.getTime()), this.#nextDueMs);
      const due = found.filter((row) => row.due.getTime() <= Date.now() && !this.#reservations.has(row.topic));
      this.#due = new Set(due.map(({ topic }) => topic));
    });
    // The lock is not held here, and `reserve` may take topics out of the set meanwhile.
    for (const topic of this.#due) {
      this.#due.delete(topic);
      const deletion = this.#delete(topic).then(() => this.metastore.rows.delete(RetiredTopicRow, { topic }));
      this.#deletions.set(topic, deletion);
      await deletion.finally(() => this.#deletions.delete(topic));
    }
  }

  /** A retired topic of the same name is deleted first, so the new one is empty and safe from that deletion. */
  async #create(reservation: TopicReservation): Promise<void> {
    const { topic, spec } = reservation;
    try {
      await this.#deletions.get(topic);
      const wasRetired = await this.#listUnclaimed(topic);
      if (wasRetired) await this.#delete(topic);
      await this.log.ensureTopic(topic, spec);
      reservation.isCreated = true;
    } catch (error) {
      this.#reservations.delete(topic);
      throw error;
    }
  }

  async #delete(topic: string): Promise<void> {
    // A change of retention that is under way would create the topic again.
    await this.retention.settled(topic);
    await this.log.deleteTopic(topic);
  }

  async #abandon(reservation: TopicReservation): Promise<void> {
    const { topic, holders, creation } = reservation;
    await creation;
    if (holders.size > 0 || this.#reservations.get(topic) !== reservation) return;
    this.#reservations.delete(topic);
    await this.metastore.rows.update(RetiredTopicRow, { topic }, { due: new Date() });
    this.#nextDueMs = 0;
  }

  /** Lists a new topic as retired, and returns whether it was listed already. */
  async #listUnclaimed(topic: string): Promise<boolean> {
    const { topics, earlier } = (this.#listing ??= { topics: [] as string[], earlier: this.#sendListing() });
    topics.push(topic);
    return (await earlier).has(topic);
  }

  async #sendListing(): Promise<Set<string>> {
    await setImmediate();
    const topics = this.#listing?.topics ?? [];
    this.#listing = undefined;
    const earlier = await this.metastore.rows.findBy(RetiredTopicRow, { topic: In(topics) });
    await this.#list(this.metastore.rows, topics, UNCLAIMED_MS);
    return new Set(earlier.map(({ topic }) => topic));
  }

  async #list(manager: EntityManager, topics: readonly string[], delayMs: number): Promise<void> {
    const due = new Date(Date.now() + delayMs);
    const rows = topics.map((topic) => ({ topic, due }));
    await manager.upsert(RetiredTopicRow, rows, ['topic']);
    this.#nextDueMs = Math.min(this.#nextDueMs, due.getTime());
  }
}
