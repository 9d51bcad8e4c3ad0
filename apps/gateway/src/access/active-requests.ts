import type { ServerResponse } from 'node:http';
import { Refusal, type Caller, type Grant } from '#control';
import type { ValidTokens } from './valid-tokens.js';

/** One token's open responses, and the count of its requests in the current second. */
interface TokenActivity {
  readonly responses: Set<ServerResponse>;
  second: number;
  requests: number;
}

/** Holds each token to its quotas on this gateway, and cuts its responses when it loses its access. */
export class ActiveRequests {
  /** The requests to an open hub have no token, and are kept under `undefined`. */
  readonly #byTokenHash = new Map<string | undefined, TokenActivity>();

  constructor(private readonly tokens: ValidTokens) {
    tokens.changes.subscribe(() => this.#cutRevoked());
  }

  /** Counts a request until its response closes. Throws a Refusal if that would exceed a quota. */
  add(caller: Caller | Grant, response: ServerResponse): void {
    const { connections = Infinity, requestsPerSecond = Infinity } = caller.quotas;
    const hash = 'hash' in caller ? caller.hash : undefined;
    const second = Math.floor(performance.now() / 1000);
    const activity = this.#byTokenHash.get(hash) ?? { responses: new Set(), second, requests: 0 };
    this.#byTokenHash.set(hash, activity);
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

  /** A request for a change still gets its answer if it has arrived in full, since it may be this very revocation. */
  #cutRevoked(): void {
    for (const [hash, { responses }] of this.#byTokenHash) {
      const hasAccess = hash === undefined ? this.tokens.isOpen : this.tokens.find(hash);
      if (hasAccess) continue;
      for (const response of responses) if (response.req.method === 'GET' || !response.req.complete) response.destroy();
      this.#byTokenHash.delete(hash);
    }
  }
}
