import { createHash, createHmac } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Caller, IdempotencyKey } from '#control';
import { validate } from './validate.js';

const idempotencyHeaders = z.object({ 'idempotency-key': z.string().min(1).max(255).optional() });

export function idempotencyKeyOf({ headers }: FastifyRequest): string | undefined {
  return validate(idempotencyHeaders, headers)['idempotency-key'];
}

/** Hashes a key and its request for storing. The body may hold secrets, so its fingerprint depends on the key. */
export function digestsOf(key: string | undefined, body: object, { owner }: Caller): IdempotencyKey | undefined {
  if (key === undefined) return undefined;
  return {
    hash: createHash('sha256')
      .update(JSON.stringify([owner, key]))
      .digest('hex'),
    fingerprint: createHmac('sha256', key).update(JSON.stringify(body)).digest('hex'),
  };
}
