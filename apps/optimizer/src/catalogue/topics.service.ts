import { Injectable } from '@nestjs/common';
import { In, MoreThan, type EntityManager } from 'typeorm';
import { Log, type TopicSpec } from '#log';
import { Catalogue } from './catalogue.js';
import { RetiredTopicRow } from './entities.js';
import type { Plans } from './plans.js';

/** Long enough for a creation to finish or fail. */
const UNCLAIMED_MS = 120_000;
/** Longer than a gateway gives a request. */
const LENT_MS = 15 * 60_000;
/** Long enough for the peers to stop writing. One that hasn't merely reloads its checkpoint. */
const RETIRED_MS = 1000;

/** Keeps the log's topics in step with the catalogue, so that a crash between the two leaves none behind. */
@Injectable()
export class TopicsService {
  #nextDueMs = 0;
  /** The retired topics that are due, and whose deletion has not begun. */
  #due = new Set<string>();
  /** By topic, the deletions that are under way. */
  readonly #deletions = new Map<string, Promise<unknown>>();

  constructor(
    private readonly catalogue: Catalogue,
    private readonly log: Log,
  ) {}

  /**
   * Creates topics, and then writes the rows that refer to them. Call it while holding the catalogue. A retired topic of
   * the same name is deleted first, so that its deletion can't hit the new one.
   */
  async create(
    topics: ReadonlyMap<string, TopicSpec>,
    write: (manager: EntityManager) => Promise<unknown>,
    plans?: Partial<Plans>,
  ): Promise<void> {
    const names = [...topics.keys()];
    const retired = names.length > 0 ? await this.catalogue.rows.findBy(RetiredTopicRow, { topic: In(names) }) : [];
    for (const { topic } of retired) await this.#delete(topic);
    await this.retire(this.catalogue.rows, names, UNCLAIMED_MS);
    await Promise.all([...topics].map(([name, spec]) => this.log.ensureTopic(name, spec)));
    await this.catalogue.change(async (manager) => {
      await manager.delete(RetiredTopicRow, { topic: In(names) });
      await write(manager);
    }, plans);
  }

  /** Creates a topic for someone else to fill. It is deleted unless `keep` is called in time. */
  async lend(topic: string, spec: TopicSpec): Promise<void> {
    await this.catalogue.exclusively(() => this.retire(this.catalogue.rows, [topic], LENT_MS));
    await this.log.ensureTopic(topic, spec);
  }

  /** False if it is too late. */
  async keep(manager: EntityManager, topic: string): Promise<boolean> {
    const isInTime = await manager.existsBy(RetiredTopicRow, { topic, due: MoreThan(new Date()) });
    if (isInTime) await manager.delete(RetiredTopicRow, { topic });
    return isInTime;
  }

  async retire(manager: EntityManager, topics: readonly string[], delayMs = RETIRED_MS): Promise<void> {
    if (topics.length === 0) return;
    const due = new Date(Date.now() + delayMs);
    await manager.upsert(
      RetiredTopicRow,
      topics.map((topic) => ({ topic, due })),
      ['topic'],
    );
    this.#nextDueMs = Math.min(this.#nextDueMs, due.getTime());
  }

  async deleteRetired(): Promise<void> {
    if (Date.now() < this.#nextDueMs) return;
    await this.catalogue.exclusively(async () => {
      const found = await this.catalogue.rows.find(RetiredTopicRow);
      this.#nextDueMs = found.reduce((soonest, { due }) => Math.min(soonest, due.getTime()), Infinity);
      this.#due = new Set(found.filter(({ due }) => due.getTime() <= Date.now()).map(({ topic }) => topic));
    });
    // The catalogue is not held meanwhile, and `create` may take topics out of the set.
    for (const topic of this.#due) await this.#delete(topic);
  }

  /** Joins the topic's deletion if that is under way. */
  #delete(topic: string): Promise<unknown> {
    this.#due.delete(topic);
    const deletion =
      this.#deletions.get(topic) ??
      this.log
        .deleteTopic(topic)
        .then(() => this.catalogue.rows.delete(RetiredTopicRow, { topic }))
        .finally(() => this.#deletions.delete(topic));
    this.#deletions.set(topic, deletion);
    return deletion;
  }
}
