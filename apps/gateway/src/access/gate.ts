import { timingSafeEqual } from 'node:crypto';
import { isIPv4 } from 'node:net';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { OPERATOR, Refusal, type Caller, type Grant } from '#control';
import { ActiveRequests } from './active-requests.js';
import { hashOf, type ValidTokens } from './valid-tokens.js';

const PUBLIC_ROUTES = /^\/(?:|monitor\/:file|healthz|openapi\.json|docs(?:\/.*)?)$/;

/** The caller on an open hub, which is a hub that has no operator's token and has never made a token. */
export const ANYONE: Caller = { ...OPERATOR };

declare module 'fastify' {
  interface FastifyRequest {
    /** Who has sent the request. It is absent on the routes that need no token. */
    caller?: Caller | Grant;
  }
}

function tokenHashOf({ headers }: FastifyRequest): string | undefined {
  const token = /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
  return token === undefined ? undefined : hashOf(token);
}

/** Protects an open hub, which any web page that the user opens could otherwise reach on their machine. */
function refuseOtherSites({ headers, hostname, host }: FastifyRequest): void {
  const isLoopback =
    /(?:^|\.)localhost$|^\[::1\]$/i.test(hostname) || (isIPv4(hostname) && hostname.startsWith('127.'));
  if (!isLoopback || (headers.origin !== undefined && headers.origin !== `http://${host}`))
    throw new Refusal(403, 'A hub without tokens answers only requests to localhost, and none from other sites.');
}

/** Authenticates each request before it reaches its route. `ScopeGuard` then checks what the caller may do. */
export class Gate {
  readonly #operatorHash: Buffer | undefined;
  readonly #active: ActiveRequests;

  constructor(
    private readonly tokens: ValidTokens,
    operatorToken: string | undefined,
  ) {
    this.#operatorHash = operatorToken === undefined ? undefined : Buffer.from(hashOf(operatorToken));
    this.#active = new ActiveRequests(tokens);
  }

  /** Sets the request's caller, or throws a Refusal. */
  async admit(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    if (PUBLIC_ROUTES.test(request.routeOptions.url ?? '')) {
      if (this.#mayBeOpen) refuseOtherSites(request);
      return;
    }
    const hash = tokenHashOf(request);
    if (this.#isOperator(hash)) {
      request.caller = OPERATOR;
      return;
    }
    if (this.#needsFreshTokens(hash)) await this.#refreshTokens();
    if (this.#mayBeOpen) {
      refuseOtherSites(request);
      request.caller = ANYONE;
    } else {
      request.caller = this.#grantOf(hash);
    }
    this.#active.add(request.caller, reply.raw);
  }

  /** Whether the hub is open, or could be because the optimizer has not yet said whether it has tokens. */
  get #mayBeOpen(): boolean {
    return !this.#operatorHash && this.tokens.isOpen !== false;
  }

  #isOperator(hash: string | undefined): boolean {
    return hash !== undefined && !!this.#operatorHash && timingSafeEqual(Buffer.from(hash), this.#operatorHash);
  }

  #needsFreshTokens(hash: string | undefined): boolean {
    // An unknown token may have just been made through another gateway.
    if (hash !== undefined) return !this.tokens.find(hash);
    // Without a token, the answer depends only on whether the hub is open.
    return !this.#operatorHash && this.tokens.isOpen === undefined;
  }

  /** Throws a Refusal if the optimizer has never answered. Once it has, its last answer is good enough. */
  async #refreshTokens(): Promise<void> {
    await this.tokens.renew();
    if (this.tokens.isOpen === undefined) throw new Refusal(503, 'The optimizer does not answer. Try again shortly.');
  }

  #grantOf(hash: string | undefined): Grant {
    if (hash === undefined)
      throw new Refusal(401, 'The hub needs a token, as "Authorization: Bearer TOKEN", --token or STARGLOBE_TOKEN.');
    const grant = this.tokens.find(hash);
    if (!grant) throw new Refusal(401, 'The token is wrong, has expired, or has been revoked.');
    return grant;
  }
}
