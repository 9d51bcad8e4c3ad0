import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { LessThan, MoreThan } from 'typeorm';
import { Refusal, type IdempotencyKey } from '#control';
import { IDEMPOTENCY } from '#log';
import { groupOfMember, IdempotencyKeyRow, Metastore, rowIdOf, type Snapshot } from '../../store/index.js';

function exists(id: string, snapshot: Snapshot): boolean {
  return !!groupOfMember(rowIdOf(id, snapshot), snapshot) || !!snapshot.deliveries.get(id);
}

function oldestUse(): Date {
  return new Date(Date.now() - IDEMPOTENCY.seconds * 1000);
}

/**
 * Makes one subscription or delivery for each Idempotency-Key. A key is stored before what it makes, and counts only
 * while that exists, so a request that has failed can be sent again with it.
 */
@Injectable()
export class IdempotencyService {
  /** A mutex for each key that requests are using, by the key's hash. */
  readonly #mutexes = new Map<string, Mutex>();

  constructor(private readonly metastore: Metastore) {}

  /** Calls `make` to create the thing with this `id`, unless the key has created one. Returns the id that counts. */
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
      // The key stays after any other error, since the thing may have been stored all the same.
      if (error instanceof Refusal && error.problem.status < 500) await rows.delete(IdempotencyKeyRow, { hash });
      throw error;
    }
  }
}
