import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Metastore } from '../store/metastore.js';
import type { Snapshot } from '../store/snapshot.js';
import { AdmissionService, type Admission } from './admission.service.js';

/** Bounds the time for which the catalogue is held. */
const SHARERS_MAX = 100;

/** Undefined if the subscription is there already. */
type Admit = (snapshot: Snapshot) => Promise<Admission | undefined>;

interface Round {
  readonly admits: Admit[];
  /** For each of them, what it has thrown, if anything. */
  readonly stored: Promise<(Error | undefined)[]>;
}

/** Subscriptions that wait for the catalogue together share a transaction. One that still needs the log leaves its round. */
@Injectable()
export class AdmissionQueue {
  /** Those that have not begun. */
  readonly #rounds = new Map<string, Round>();

  constructor(
    private readonly metastore: Metastore,
    private readonly admission: AdmissionService,
  ) {}

  /** Only those with the same key share a round. */
  async add(key: string, admit: Admit): Promise<void> {
    const { admits, stored } = this.#rounds.get(key) ?? this.#open(key);
    const place = admits.push(admit) - 1;
    if (admits.length === SHARERS_MAX) this.#rounds.delete(key);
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
      // On an embedded hub, items wait while the planner works.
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
