import { oncePerObject } from '#common';
import { hasScope, isAdmin, mayPublish, type Grant } from '#control';
import type { Snapshot, SourceRow, TokenRow } from '../../store/index.js';

type TokenTable = Pick<Snapshot, 'tokens'>;

/** The grants of the tokens that are neither revoked nor expired. */
export function grantsOf({ tokens }: TokenTable): Grant[] {
  return tokens.flatMap(({ definition, revokedAt, isExpired }) => (revokedAt || isExpired ? [] : definition));
}

/** The index is kept as long as its list of tokens, since each change of the metastore looks up every subscription. */
const grantsByOwner = oncePerObject((tokens: readonly TokenRow[]) => {
  const index = new Map<string, Grant[]>();
  for (const grant of grantsOf({ tokens })) index.set(grant.owner, [...(index.get(grant.owner) ?? []), grant]);
  return index;
});

/** Whether any of the owner's tokens allows something. The hub's operator (null) may do everything without one. */
function hasGrant(owner: string | null, tables: TokenTable, allows: (grant: Grant) => boolean): boolean {
  if (owner === null) return true;
  return grantsByOwner(tables.tokens).get(owner)?.some(allows) ?? false;
}

export function mayReadAll(owner: string | null, tables: TokenTable): boolean {
  return hasGrant(owner, tables, isAdmin);
}

export const MAY_NOT_SUBSCRIBE = 'its owner has no valid token that may subscribe';

/** While this is false, the owner's subscriptions and deliveries are paused. */
export function maySubscribe(owner: string | null, tables: TokenTable): boolean {
  return hasGrant(owner, tables, (grant) => hasScope(grant, 'subscribe'));
}

/** The largest quota, in gigabytes, of the owner's tokens that may subscribe. Without one, nothing of theirs runs. */
export function resultQuotaOf(owner: string | null, tables: TokenTable): number {
  const grants = owner === null ? [] : (grantsByOwner(tables.tokens).get(owner) ?? []);
  const quotas = grants
    .filter((grant) => hasScope(grant, 'subscribe'))
    .map((grant) => grant.quotas.resultGigabytes ?? Infinity);
  return quotas.length === 0 ? Infinity : Math.max(...quotas);
}

export const MAY_NOT_FEED = 'its owner has no valid token that may publish to its stream';

/** Whether a source's owner may publish to its stream. While this is false, the source is paused. */
export function mayFeed({ owner, definition }: SourceRow, tables: TokenTable): boolean {
  return hasGrant(owner, tables, (grant) => mayPublish(grant, definition.stream));
}
