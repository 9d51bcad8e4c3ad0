import { createHash, randomBytes } from 'node:crypto';
import { exhaustMap, interval, Subject, tap, type Subscription } from 'rxjs';
import { SharedCall } from '#common';
import { hasExpired, type Grant, type OptimizerClient } from '#control';

const RENEWAL_MS = 1000;
const ANSWER_MS_MAX = 2000;

/** A token's 256 random bits can't be guessed, so a fast hash without salt is enough to store it. */
export function newToken(): string {
  return `sg_${randomBytes(32).toString('base64url')}`;
}

export function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

/** A gateway's copy of the valid tokens' hashes, so that requests are authenticated without the optimizer. */
export class ValidTokens {
  readonly changes = new Subject<void>();
  /** Whether the hub has never had a token. It is undefined until the optimizer has answered once. */
  isOpen: boolean | undefined;
  #byHash = new Map<string, Grant>();
  #revision: string | undefined;
  readonly #renewal = new SharedCall(() => this.#ask().catch(() => undefined));

  constructor(private readonly optimizer: OptimizerClient) {}

  /** A token expires by this gateway's clock, so that it does so without the optimizer too. */
  find(hash: string): Grant | undefined {
    const grant = this.#byHash.get(hash);
    return grant && !hasExpired(grant) ? grant : undefined;
  }

  keepFresh(): Subscription {
    return interval(RENEWAL_MS)
      .pipe(
        tap(() => this.#dropExpired()),
        exhaustMap(() => this.renew()),
      )
      .subscribe();
  }

  /** Fetches all changes from before this call. If the optimizer doesn't answer, the copy stays as it is. */
  renew(): Promise<void> {
    return this.#renewal.ask();
  }

  #dropExpired(): void {
    const expired = [...this.#byHash.values()].filter(hasExpired);
    for (const { hash } of expired) this.#byHash.delete(hash);
    if (expired.length > 0) this.changes.next();
  }

  async #ask(): Promise<void> {
    const request = { revision: this.#revision };
    const { revision, isOpen, grants } = await this.optimizer.ask('grants', request, ANSWER_MS_MAX);
    if (!grants) return;
    this.#revision = revision;
    this.isOpen = isOpen;
    this.#byHash = new Map(grants.map((grant) => [grant.hash, grant]));
    this.changes.next();
  }
}
