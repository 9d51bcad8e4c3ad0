import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { LessThan, MoreThan } from 'typeorm';
import { Refusal, type IdempotencyKey } from '#control';
import { IDEMPOTENCY } from '#log';
import { Metastore } from './store/metastore.js';
import { IdempotencyKeyRow } from './store/entities.js';
import { groupOfMember, rowIdOf } from './store/groups.js';
import type { Snapshot } from './store/snapshot.js';

function exists(id: string, snapshot: Snapshot): boolean {
  return !!groupOfMember(rowIdOf(id, snapshot), snapshot) || !!snapshot.deliveries.get(id);
}

function oldestUse(): Date {
  return new Date(Date.now() - IDEMPOTENCY.seconds * 1000);
}

/**
 * Makes one subscription or delivery for each Idempotency-Key. A key is stored before what it makes, and counts only while that
 * exists, so a request that has failed can be sent again with it.
 */
@Injectable()
export class IdempotencyService {
  /** By the key's hash, for the requests that are under way. */
  readonly #mutexes = new Map<string, Mutex>();

  constructor(private readonly metastore: Metastore) {}

  /** Calls `make`, which makes what has this `id`, unless the key has made something already. Returns the id of what the key has made. */
  async once(key: IdempotencyKey, id: string, make: () => Promise<unknown>): Promise<string> {
    const mutex = this.#mutexes.get(key.hash) ?? new Mutex();
    this.#mutexes.set(key.hash, mutex);
    try {
      return await mutex.runExclusive(async () => (await this.#find(key)) ?? this.#make(key, id, make));
    } finally {
      if (!mutex.isLocked()) this.#mutexes.delete(key.hash);
    }
  }

  async #find({ hash, fingerprint }: IdempotencyKey): Promise<string | undefined> {
    const known = await this.metastore.rows.findOneBy(IdempotencyKeyRow, { hash, usedAt: MoreThan(oldestUse()) });
    const snapshot = await this.metastore.snapshot();
    if (!known || !exists(known.made, snapshot)) return undefined;
    if (known.fingerprint !== fingerprint)
      throw new Refusal(422, 'This Idempotency-Key has been used for another request. Use a new key.');
    return known.made;
  }

  async #make({ hash, fingerprint }: IdempotencyKey, id: string, make: () => Promise<unknown>): Promise<string> {
    const { rows } = this.metastore;
    await rows.delete(IdempotencyKeyRow, { usedAt: LessThan(oldestUse()) });
    await rows.upsert(IdempotencyKeyRow, { hash, fingerprint, made: id, usedAt: new Date() }, ['hash']);
    try {
      await make();
      return id;
    } catch (error) {
      // After any other error, it may have been stored.
      if (error instanceof Refusal && error.problem.status < 500) await rows.delete(IdempotencyKeyRow, { hash });
      throw error;
    }
  }
}
