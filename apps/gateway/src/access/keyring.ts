import { createHash, randomBytes } from 'node:crypto';
import { Mutex } from 'async-mutex';
import { exhaustMap, interval, Subject, tap, type Subscription } from 'rxjs';
import { hasExpired, type Grant, type OptimizerClient } from '#control';

const RENEWAL_MS = 1000;
const ANSWER_MS_MAX = 2000;

/** Its 256 random bits can't be guessed, so a fast hash without salt is enough. */
export function newToken(): string {
  return `sg_${randomBytes(32).toString('base64url')}`;
}

export function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

/** A gateway's copy of the valid tokens' hashes, so that a request needs no word from the optimizer, and goes on without it. */
export class Keyring {
  readonly changes = new Subject<void>();
  /** Whether the hub has never had a token; undefined until the optimizer has said. */
  isOpen: boolean | undefined;
  #byHash = new Map<string, Grant>();
  #revision: string | undefined;
  #waiting: Promise<void> | undefined;
  readonly #turns = new Mutex();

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

  /** Catches up with all that happened before the call, if the optimizer answers. Callers share one question at a time. */
  renew(): Promise<void> {
    return (this.#waiting ??= this.#turns.runExclusive(() => {
      this.#waiting = undefined;
      return this.#ask().catch(() => undefined);
    }));
  }

  #dropExpired(): void {
    const expired = [...this.#byHash.values()].filter(hasExpired);
    for (const { hash } of expired) this.#byHash.delete(hash);
    if (expired.length > 0) this.changes.next();
  }

  async #ask(): Promise<void> {
    const { revision, isOpen, grants } = await this.optimizer.ask(
      'grants',
      { revision: this.#revision },
      ANSWER_MS_MAX,
    );
    if (!grants) return;
    this.#revision = revision;
    this.isOpen = isOpen;
    this.#byHash = new Map(grants.map((grant) => [grant.hash, grant]));
    this.changes.next();
  }
}
