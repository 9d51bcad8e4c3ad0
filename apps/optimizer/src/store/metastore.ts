import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { Subject } from 'rxjs';
import { DataSource, type EntityManager } from 'typeorm';
import type { Caller } from '#control';
import { viewOf } from '../access/view.js';
import { deliveriesWrittenBy } from './deliveries.js';
import { loadHorizon, loadPlans, type Plans } from './plans.js';
import { loadSnapshot, type Snapshot } from './snapshot.js';

/** The leading optimizer is the catalogue's only writer, so it makes one change at a time and keeps a snapshot. */
@Injectable()
export class Metastore implements OnModuleInit {
  /** Names this optimizer's time in the lead. */
  readonly term = randomUUID();
  readonly changes = new Subject<void>();
  readonly #mutex = new Mutex();
  /** Stands for the present turn at the lock. The work of that turn, and all that it starts, finds it in `#turnOfCaller`. */
  #turn: symbol | undefined;
  readonly #turnOfCaller = new AsyncLocalStorage<symbol | undefined>();
  #revision = 0;
  #snapshot: Promise<Snapshot> | undefined;
  #lastLoaded: Snapshot | undefined;
  #plans: Plans | undefined;

  constructor(private readonly database: DataSource) {}

  async onModuleInit(): Promise<void> {
    await this.database.query('UPDATE leader SET term = $1', [this.term]);
  }

  get rows(): EntityManager {
    return this.database.manager;
  }

  get isHeldByCaller(): boolean {
    return this.#turn !== undefined && this.#turnOfCaller.getStore() === this.#turn;
  }

  async snapshot(): Promise<Snapshot> {
    return this.#snapshot ?? this.#mutex.runExclusive(() => this.current());
  }

  async seenBy(caller: Caller): Promise<Snapshot> {
    return viewOf(await this.snapshot(), caller);
  }

  /** Runs `work` while nothing else changes the catalogue. Only there may `change` and `current` be called, and the log may not. */
  exclusively<Result>(work: (snapshot: Snapshot) => Promise<Result>): Promise<Result> {
    return this.#mutex.runExclusive(async () => {
      const snapshot = await this.current();
      this.#turn = Symbol('turn');
      try {
        return await this.#turnOfCaller.run(this.#turn, work, snapshot);
      } finally {
        this.#turn = undefined;
        // While it is enabled, it slows every promise of the thread.
        this.#turnOfCaller.disable();
      }
    });
  }

  /** One transaction. Use only the manager that it gives: PGlite has no second connection. `plans` are those that it writes. */
  async change(write: (manager: EntityManager) => Promise<unknown>, plans: Partial<Plans> = {}): Promise<void> {
    await this.current();
    const known = this.#plans;
    // Loading anew is what lifts halts after a failure.
    let isStale = known?.halts.size !== 0;
    this.#plans = undefined;
    try {
      const { horizon, written } = await this.database.transaction(async (manager) => {
        isStale = true;
        // An optimizer that was paused may not know yet that another leads.
        const leading = await manager.query<unknown[]>('SELECT FROM leader WHERE term = $1 FOR SHARE', [this.term]);
        if (leading.length === 0) throw new Error('another optimizer has taken the lead');
        await write(manager);
        // Read any later, it could cover subscriptions that the next leader has added.
        return { horizon: await loadHorizon(manager), written: deliveriesWrittenBy(manager) };
      });
      this.#plans = known && { ...known, ...plans, horizon, deliveries: known.deliveries.with(written) };
    } finally {
      // Also after a failure, which may have come after the commit. On a full disk, nothing has begun.
      if (isStale) this.#reload();
      else this.#plans = known;
    }
  }

  current(): Promise<Snapshot> {
    if (this.#snapshot) return this.#snapshot;
    this.#snapshot = this.#load();
    this.#snapshot.catch(() => (this.#snapshot = undefined));
    return this.#snapshot;
  }

  /** At once, so that readers need not queue behind the next change. */
  #reload(): void {
    this.#snapshot = undefined;
    void this.current();
    // What the listeners start is no part of this turn.
    this.#turnOfCaller.run(undefined, () => this.changes.next());
  }

  async #load(): Promise<Snapshot> {
    this.#plans ??= await loadPlans(this.rows);
    this.#lastLoaded = await loadSnapshot(this.rows, `${this.term}/${++this.#revision}`, this.#plans, this.#lastLoaded);
    return this.#lastLoaded;
  }
}
