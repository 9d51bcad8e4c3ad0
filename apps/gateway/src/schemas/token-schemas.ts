import { z } from 'zod';
import { DEFAULT_QUOTAS, SCOPES, type Quota } from '#control';
import { STREAM_NAME_PATTERN } from '#plan';
import { ownerName } from './privacy-schemas.js';

function isScope(text: string): boolean {
  const [, start, star] = /^publish:([^*]*)(\*?)$/.exec(text) ?? [];
  if (start === undefined) return text !== 'publish' && SCOPES.some((known) => known === text);
  return STREAM_NAME_PATTERN.test(star ? start || 'any' : start);
}

const scope = z
  .string()
  .refine(isScope, 'a scope is read, subscribe, publish:STREAM, publish:START*, plugins or admin');

/** A time without a zone is refused, since the client's and the hub's may differ. */
export const instant = z.union(
  [z.iso.datetime({ offset: true }), z.iso.date()],
  'give a date, or a time with its zone, as 2030-06-30T12:00:00Z',
);

/** Builds an object schema with a member for each quota. Only "resultGigabytes" may be a fraction. */
function quotasOf<Value extends z.ZodType>(
  valueOf: (amount: z.ZodNumber) => Value,
): z.ZodObject<Record<Quota, z.ZodOptional<Value>>, z.core.$strict> {
  const members = Object.keys(DEFAULT_QUOTAS).map((name) => [
    name,
    valueOf(name === 'resultGigabytes' ? z.number() : z.int()).optional(),
  ]);
  return z.strictObject(Object.fromEntries(members) as Record<Quota, z.ZodOptional<Value>>);
}

const amounts = quotasOf((amount) => amount);

export const tokenRequest = z.strictObject({
  owner: ownerName.describe('The person or group. Tokens with the same owner share what any of them makes.'),
  scopes: z.array(scope).min(1).max(32),
  quotas: quotasOf((amount) => amount.min(0).nullable())
    .default({})
    .describe('In place of the defaults; null for no limit.'),
  note: z.string().max(200).optional().describe('What it is for.'),
  expiresAt: instant
    .optional()
    .describe('From then on it is refused. A date alone means the start of that day in UTC.'),
});

export const tokenAnswer = tokenRequest.extend({
  id: z.string(),
  quotas: amounts.describe('One that is absent has no limit.'),
  usage: amounts
    .extend({
      cpuSeconds: z.number().describe("The time that its owner's subscriptions have computed for."),
      memoryBytes: z.int().describe('An estimate of what those hold in memory.'),
    })
    .describe('What its owner holds.'),
  createdAt: z.iso.datetime(),
  revokedAt: z.iso.datetime().optional(),
});

export const newTokenAnswer = tokenAnswer.extend({ token: z.string().describe('It is shown only now.') });

export type TokenAnswer = z.output<typeof tokenAnswer>;
