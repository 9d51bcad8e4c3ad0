import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Metastore, type Snapshot } from '../../store/index.js';
import { AdmissionService, type Admission } from './admission.service.js';

/** The most subscriptions in one transaction. It bounds the time for which the lock is held. */
const ROUND_SIZE_MAX = 100;

/** Plans one subscription on a snapshot. It returns undefined if the subscription is there already. */
type Admit = (snapshot: Snapshot) => Promise<Admission | undefined>;

interface Round {
  readonly admits: Admit[];
  /** Resolves after the transaction, with the error of each `admit` that has thrown one. */
  readonly stored: Promise<(Error | undefined)[]>;
}

/**
 * Lets the subscriptions that wait for the lock together share a transaction, which is called a round. A subscription
 * that still needs something from the log drops out of its round, and joins a later one.
 */
@Injectable()
export class AdmissionQueue {
  /** The rounds that have not begun, by key. */
  readonly #rounds = new Map<string, Round>();

  constructor(
    private readonly metastore: Metastore,
    private readonly admission: AdmissionService,
  ) {}

  /** Resolves once the subscription is stored. Only subscriptions with the same key share a round. */
  async add(key: string, admit: Admit): Promise<void> {
    const { admits, stored } = this.#rounds.get(key) ?? this.#open(key);
    const place = admits.push(admit) - 1;
    if (admits.length === ROUND_SIZE_MAX) this.#rounds.delete(key);
    const refusal = (await stored)[place];
    if (refusal) throw refusal;
  }

  #open(key: string): Round {
    const admits: Admit[] = [];
    const close = (): void => void (this.#rounds.get(key)?.admits === admits && this.#rounds.delete(key));
    const stored = this.metastore.exclusively((snapshot) => (close(), this.#admitAll(admits, snapshot))).finally(close);
    this.#rounds.set(key, { admits, stored });
    return { admits, stored };
  }

  async #admitAll(admits: readonly Admit[], snapshot: Snapshot): Round['stored'] {
    const admissions: Admission[] = [];
    const refusals: (Error | undefined)[] = [];
    for (const [place, admit] of admits.entries()) {
      // An embedded hub has items waiting in this thread while the planner works.
      if (place > 0) await setImmediate();
      try {
        const admission = await admit(admissions.at(-1)?.after ?? snapshot);
        if (admission) admissions.push(admission);
      } catch (error) {
        refusals[place] = error as Error;
      }
    }
    await this.admission.store(admissions, snapshot);
    return refusals;
  }
}
