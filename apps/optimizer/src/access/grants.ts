import { hasScope, isAdmin, mayPublish, type Grant } from '#control';
import type { SourceRow, TokenRow } from '../store/entities.js';
import type { Snapshot } from '../store/snapshot.js';

type Known = Pick<Snapshot, 'tokens'>;

const indexes = new WeakMap<readonly TokenRow[], ReadonlyMap<string, readonly Grant[]>>();

/** Those of the tokens that are neither revoked nor expired. */
export function grantsOf({ tokens }: Known): Grant[] {
  return tokens.flatMap(({ definition, revokedAt, isExpired }) => (revokedAt || isExpired ? [] : definition));
}

/** It lasts as long as the list of tokens, since every subscription is looked up after each change of the catalogue. */
function grantsByOwner(known: Known): ReadonlyMap<string, readonly Grant[]> {
  const indexed = indexes.get(known.tokens);
  if (indexed) return indexed;
  const index = new Map<string, Grant[]>();
  for (const grant of grantsOf(known)) index.set(grant.owner, [...(index.get(grant.owner) ?? []), grant]);
  indexes.set(known.tokens, index);
  return index;
}

/** The operator, whose things have no owner, may do everything without a stored token. */
function hasGrant(owner: string | null, known: Known, allows: (grant: Grant) => boolean): boolean {
  if (owner === null) return true;
  return grantsByOwner(known).get(owner)?.some(allows) ?? false;
}

export function mayReadAll(owner: string | null, known: Known): boolean {
  return hasGrant(owner, known, isAdmin);
}

export const MAY_NOT_SUBSCRIBE = 'its owner has no valid token that may subscribe';

/** If not, the owner's subscriptions and deliveries are paused. */
export function maySubscribe(owner: string | null, known: Known): boolean {
  return hasGrant(owner, known, (grant) => hasScope(grant, 'subscribe'));
}

/** In gigabytes: the largest among the owner's tokens that may subscribe. Without such a token, nothing of theirs runs. */
export function resultQuotaOf(owner: string | null, known: Known): number {
  const grants = owner === null ? [] : (grantsByOwner(known).get(owner) ?? []);
  const quotas = grants
    .filter((grant) => hasScope(grant, 'subscribe'))
    .map((grant) => grant.quotas.resultGigabytes ?? Infinity);
  return quotas.length === 0 ? Infinity : Math.max(...quotas);
}

export const MAY_NOT_FEED = 'its owner has no valid token that may publish to its stream';

/** If not, the source is paused. */
export function mayFeed({ owner, definition }: SourceRow, known: Known): boolean {
  return hasGrant(owner, known, (grant) => mayPublish(grant, definition.stream));
}
