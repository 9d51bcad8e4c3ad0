import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { In, type EntityManager } from 'typeorm';
import { Log, type TopicSpec } from '#log';
import { RetentionChangeRow } from '../entities.js';
import { Metastore } from '../metastore.js';

/**
 * Changes the retention of topics that exist. A change is stored in the transaction that decides it, and is applied to
 * the log afterwards, so the log comes to agree with the metastore also after a crash or an outage.
 */
@Injectable()
export class RetentionService {
  #mayHavePending = true;
  /** Each topic's last update. The updates of one topic run one after the other. */
  readonly #updates = new Map<string, Promise<void>>();

  constructor(
    private readonly metastore: Metastore,
    private readonly log: Log,
  ) {}

  async order(manager: EntityManager, topic: string, spec: TopicSpec): Promise<void> {
    await manager.upsert(RetentionChangeRow, { topic, id: randomUUID(), spec }, ['topic']);
    this.#mayHavePending = true;
  }

  async cancel(manager: EntityManager, topics: readonly string[]): Promise<void> {
    if (this.#mayHavePending) await manager.delete(RetentionChangeRow, { topic: In(topics) });
  }

  /** Applies what has been ordered for these topics. It never throws, since `applyPending` tries again. */
  async apply(topics: readonly string[]): Promise<void> {
    if (this.#mayHavePending) await Promise.allSettled(topics.map((topic) => this.#enqueue(topic)));
  }

  async applyPending(): Promise<void> {
    if (!this.#mayHavePending) return;
    // Under the lock, no transaction is about to commit another change of retention.
    const pending = await this.metastore.exclusively(async () => {
      const rows = await this.metastore.rows.find(RetentionChangeRow);
      this.#mayHavePending = rows.length > 0;
      return rows;
    });
    await Promise.all(pending.map(({ topic }) => this.#enqueue(topic)));
  }

  /** Resolves when no update of the topic is under way. */
  async settled(topic: string): Promise<void> {
    await this.#updates.get(topic)?.catch(() => undefined);
  }

  async #enqueue(topic: string): Promise<void> {
    const update = this.settled(topic).then(() => this.#update(topic));
    this.#updates.set(topic, update);
    try {
      await update;
    } finally {
      if (this.#updates.get(topic) === update) this.#updates.delete(topic);
    }
  }

  async #update(topic: string): Promise<void> {
    const change = await this.metastore.rows.findOneBy(RetentionChangeRow, { topic });
    if (!change) return;
    await this.log.ensureTopic(topic, change.spec);
    await this.metastore.rows.delete(RetentionChangeRow, { topic, id: change.id });
  }
}
