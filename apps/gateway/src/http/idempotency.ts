import { createHash, createHmac } from 'node:crypto';
import type { Caller, IdempotencyKey } from '#control';

/** A body may hold secrets, so its fingerprint can't be worked out without the key. */
export function digestsOf(key: string | undefined, body: object, { owner }: Caller): IdempotencyKey | undefined {
  if (key === undefined) return undefined;
  return {
    hash: createHash('sha256')
      .update(JSON.stringify([owner, key]))
      .digest('hex'),
    fingerprint: createHmac('sha256', key).update(JSON.stringify(body)).digest('hex'),
  };
}
