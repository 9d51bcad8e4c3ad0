import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { LessThan, MoreThan } from 'typeorm';
import { Refusal, type IdempotencyKey } from '#control';
import { IDEMPOTENCY } from '#log';
import { Catalogue } from '../catalogue/catalogue.js';
import { SubscriptionKeyRow } from '../catalogue/entities.js';
import { groupOfMember, rowIdOf } from '../catalogue/groups.js';

function oldestUse(): Date {
  return new Date(Date.now() - IDEMPOTENCY.seconds * 1000);
}

/**
 * Makes one subscription for each Idempotency-Key. A key is stored before its subscription, and counts only while that
 * exists, so a request that has failed can be sent again with it.
 */
@Injectable()
export class IdempotencyService {
  /** By the key's hash, for the requests that are under way. */
  readonly #mutexes = new Map<string, Mutex>();

  constructor(private readonly catalogue: Catalogue) {}

  /** Calls `make`, which makes the subscription `id`, unless the key has one already. Returns the id of the key's subscription. */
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
    const known = await this.catalogue.rows.findOneBy(SubscriptionKeyRow, { hash, usedAt: MoreThan(oldestUse()) });
    const snapshot = await this.catalogue.snapshot();
    if (!known || !groupOfMember(rowIdOf(known.subscription, snapshot), snapshot)) return undefined;
    if (known.fingerprint !== fingerprint)
      throw new Refusal(
        422,
        `This Idempotency-Key has made the subscription ${known.subscription}, from another body. Use a new key.`,
      );
    return known.subscription;
  }

  async #make({ hash, fingerprint }: IdempotencyKey, id: string, make: () => Promise<unknown>): Promise<string> {
    const { rows } = this.catalogue;
    await rows.delete(SubscriptionKeyRow, { usedAt: LessThan(oldestUse()) });
    await rows.upsert(SubscriptionKeyRow, { hash, fingerprint, subscription: id, usedAt: new Date() }, ['hash']);
    try {
      await make();
      return id;
    } catch (error) {
      // After any other error, the subscription may have been stored.
      if (error instanceof Refusal && error.problem.status < 500) await rows.delete(SubscriptionKeyRow, { hash });
      throw error;
    }
  }
}
