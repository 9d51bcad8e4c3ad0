import { Refusal } from './refusal.js';

export const SCOPES = ['read', 'subscribe', 'publish', 'plugins', 'admin'] as const;
export type TokenScope = (typeof SCOPES)[number];

/** The quotas of a token that states none, unless it is an admin's. See docs/access.md. */
export const DEFAULT_QUOTAS = {
  subscriptions: 1000,
  deliveries: 100,
  streams: 100,
  streamGigabytes: 2000,
  resultGigabytes: 100,
  sources: 20,
  plugins: 200,
  catalogMegabytes: 5000,
  connections: 200,
  requestsPerSecond: 500,
};

export type Quota = keyof typeof DEFAULT_QUOTAS;
/** A quota that is absent has no limit. */
export type Quotas = Readonly<Partial<Record<Quota, number>>>;

/** What is metered of a subscription, or of all that an owner has. */
export interface Consumption {
  readonly cpuSeconds: number;
  readonly memoryBytes: number;
  readonly resultBytes: number;
}

export interface OwnerConsumption extends Consumption {
  /** The owner is absent for the hub's operator. */
  readonly owner?: string;
}

/** How much an owner holds and consumes. */
export type Usage = Readonly<Record<Exclude<Quota, 'connections' | 'requestsPerSecond'>, number>> &
  Omit<Consumption, 'resultBytes'>;

/** The sender of a request, as its token describes it. */
export interface Caller {
  /** Only the hub's operator has no owner. */
  readonly owner?: string;
  /** "publish" is written as publish:NAME, or publish:START* for all names that start so. */
  readonly scopes: readonly string[];
  readonly quotas: Quotas;
}

/** A request together with its caller, for an answer that depends on who asks. */
export type By<Request = object> = Request & { readonly caller: Caller };

/** The hub's operator, who is whoever has the gateway's own token or uses a hub without tokens. */
export const OPERATOR: Caller = { scopes: ['admin'], quotas: {} };

/** What one token allows. */
export interface Grant extends Caller {
  readonly id: string;
  readonly owner: string;
  /** The hash of the token, which itself is stored nowhere. */
  readonly hash: string;
  readonly note?: string;
  readonly expiresAt?: string;
}

export interface TokenInfo extends Omit<Grant, 'hash'> {
  readonly createdAt: string;
  readonly revokedAt?: string;
  readonly usage: Usage;
}

export interface Grants {
  readonly revision: string;
  /** A hub is open to all as long as no token has ever been made. */
  readonly isOpen: boolean;
  /** The grants that are neither revoked nor expired. They are left out if the gateway has this revision. */
  readonly grants?: readonly Grant[];
}

/** Who may know of a stream, a catalogue, a region or a plugin. */
export interface Privacy {
  /** Only the owner, the readers and admins know of something private. */
  readonly private?: boolean;
  readonly readers?: readonly string[];
}

/** Part of the answer to a request that may have made something private. */
export interface HiddenViews {
  /** The owner's views that the request has made private too, if there are any. */
  readonly hiddenViews?: readonly string[];
}

export function hasExpired({ expiresAt }: Pick<Grant, 'expiresAt'>): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= Date.now();
}

export function isAdmin({ scopes }: Pick<Caller, 'scopes'>): boolean {
  return scopes.includes('admin');
}

/** The one owner whose things the caller may see. It is undefined for an admin, who sees everybody's. */
export function confinedTo(caller: Caller): string | undefined {
  return isAdmin(caller) ? undefined : caller.owner;
}

/** For the scope "publish", it is enough that the caller may publish to some stream. */
export function hasScope(caller: Caller, scope: TokenScope): boolean {
  const has = (wanted: TokenScope): boolean => caller.scopes.some((own) => own.split(':')[0] === wanted);
  return has(scope) || has('admin') || (scope === 'read' && has('subscribe'));
}

/** Refuses a caller who has none of these scopes. */
export function requireScope(caller: Caller, ...scopes: readonly TokenScope[]): void {
  if (!scopes.some((scope) => hasScope(caller, scope)))
    throw new Refusal(403, `This needs a token with the scope ${scopes.map((scope) => `"${scope}"`).join(' or ')}.`);
}

export function mayPublish(caller: Caller, stream: string): boolean {
  const wanted = `publish:${stream}`;
  return (
    isAdmin(caller) ||
    caller.scopes.some((scope) => (scope.endsWith('*') ? wanted.startsWith(scope.slice(0, -1)) : scope === wanted))
  );
}

/** The refusal is the same whether or not there is such a stream. */
export function requirePublisher(caller: Caller, stream: string): void {
  if (!mayPublish(caller, stream)) throw new Refusal(403, `This needs a token with the scope "publish:${stream}".`);
}

export function owns(caller: Caller, owner: string | null | undefined): boolean {
  return isAdmin(caller) || (caller.owner !== undefined && caller.owner === owner);
}

/** Refuses a caller who is neither the owner nor an admin. `what` is the subject of the refusal's sentence. */
export function requireOwner(caller: Caller, owner: string | null | undefined, what: string): void {
  if (!owns(caller, owner))
    throw new Refusal(403, `${what} belongs to ${owner ? `"${owner}"` : "the hub's operator"}.`);
}
