import { timingSafeEqual } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { isIPv4 } from 'node:net';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { OPERATOR, Refusal, type Caller, type Grant } from '#control';
import { hashOf, type Keyring } from './keyring.js';

const PUBLIC_ROUTES = /^\/(?:|monitor\/:file|healthz|openapi\.json|docs(?:\/.*)?)$/;

/** The caller on a hub without tokens. */
export const ANYONE: Caller = { ...OPERATOR };

declare module 'fastify' {
  interface FastifyRequest {
    /** Absent on the routes that need no token. */
    caller?: Caller | Grant;
  }
}

/** What one token is doing on this gateway. */
interface Activity {
  readonly responses: Set<ServerResponse>;
  second: number;
  requests: number;
}

/** Without a token, any web page that the user opens could otherwise reach a hub on their machine. */
function refuseOtherSites({ headers, hostname, host }: FastifyRequest): void {
  const isLoopback =
    /(?:^|\.)localhost$|^\[::1\]$/i.test(hostname) || (isIPv4(hostname) && hostname.startsWith('127.'));
  if (!isLoopback || (headers.origin !== undefined && headers.origin !== `http://${host}`))
    throw new Refusal(403, 'A hub without tokens answers only requests to localhost, and none from other sites.');
}

/** Finds out who asks, holds tokens to their rates, and cuts the responses of those who have lost their access. */
export class Gate {
  readonly #operatorHash: Buffer | undefined;
  /** By the token's hash; on a hub without tokens, under "". */
  readonly #activities = new Map<string, Activity>();

  constructor(
    private readonly keyring: Keyring,
    operatorToken: string | undefined,
  ) {
    this.#operatorHash = operatorToken === undefined ? undefined : Buffer.from(hashOf(operatorToken));
    keyring.changes.subscribe(() => this.#cutRevoked());
  }

  /** Throws a Refusal, or sets the request's caller. */
  async admit(request: FastifyRequest, { raw: response }: FastifyReply): Promise<void> {
    const mayBeOpen = (): boolean => !this.#operatorHash && this.keyring.isOpen !== false;
    if (PUBLIC_ROUTES.test(request.routeOptions.url ?? '')) return mayBeOpen() ? refuseOtherSites(request) : undefined;
    const [, token] = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '') ?? [];
    const hash = hashOf(token ?? '');
    if (this.#operatorHash && timingSafeEqual(Buffer.from(hash), this.#operatorHash))
      return void (request.caller = OPERATOR);
    // Another gateway may have just made the token.
    if (token === undefined ? mayBeOpen() && !this.keyring.isOpen : !this.keyring.find(hash))
      await this.keyring.renew();
    if (this.keyring.isOpen === undefined && (token !== undefined || mayBeOpen()))
      throw new Refusal(503, 'The optimizer does not answer. Try again shortly.');
    if (mayBeOpen()) refuseOtherSites(request);
    request.caller = mayBeOpen() ? ANYONE : this.keyring.find(hash);
    if (token === undefined && !request.caller)
      throw new Refusal(401, 'The hub needs a token, as "Authorization: Bearer TOKEN", --token or STARGLOBE_TOKEN.');
    if (!request.caller) throw new Refusal(401, 'The token is wrong, has expired, or has been revoked.');
    this.#count(request.caller === ANYONE ? '' : hash, request.caller, response);
  }

  #count(key: string, { quotas }: Caller, response: ServerResponse): void {
    const { connections = Infinity, requestsPerSecond = Infinity } = quotas;
    const second = Math.floor(performance.now() / 1000);
    const activity = this.#activities.get(key) ?? { responses: new Set(), second, requests: 0 };
    this.#activities.set(key, activity);
    if (activity.second !== second) {
      activity.second = second;
      activity.requests = 0;
    }
    if (++activity.requests > requestsPerSecond)
      throw new Refusal(429, `The token's quota "requestsPerSecond" is ${requestsPerSecond}.`);
    if (activity.responses.size >= connections)
      throw new Refusal(429, `The token's quota "connections" is ${connections}, and that many requests are open.`);
    if (response.destroyed) return;
    activity.responses.add(response);
    response.once('close', () => activity.responses.delete(response));
  }

  /** A change that has been asked for in full gets its answer, since it may be this very revocation. */
  #cutRevoked(): void {
    for (const [key, { responses }] of this.#activities) {
      if (key === '' ? this.keyring.isOpen : this.keyring.find(key)) continue;
      for (const response of responses) if (response.req.method === 'GET' || !response.req.complete) response.destroy();
      this.#activities.delete(key);
    }
  }
}
