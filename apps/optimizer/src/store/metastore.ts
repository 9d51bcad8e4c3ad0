import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import type { OnModuleInit } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { Subject } from 'rxjs';
import { Any, type DataSource, type EntityManager } from 'typeorm';
import { SubscriptionRow } from './entities.js';
import { loadCachedTables, loadHorizon, type CachedTables } from './snapshot/cached-tables.js';
import { deliveriesWrittenBy } from './snapshot/delivery-index.js';
import { loadSnapshot, type FindShutOut } from './snapshot/load-snapshot.js';
import type { MemberRow } from './snapshot/member-index.js';
import type { Snapshot } from './snapshot/snapshot.js';

/**
 * The optimizer's database. The leading optimizer is its only writer, so it makes one change at a time under a lock in
 * memory, and answers reads from a snapshot.
 */
export class Metastore implements OnModuleInit {
  /** The id of this optimizer's time as the leader. */
  readonly term = randomUUID();
  readonly changes = new Subject<void>();
  readonly #mutex = new Mutex();
  /** A new symbol for each holder of the lock. That holder's work, and all it starts, finds it in `#holderOfCaller`. */
  #lockHolder: symbol | undefined;
  readonly #holderOfCaller = new AsyncLocalStorage<symbol | undefined>();
  #snapshot: Promise<Snapshot> | undefined;
  #lastLoaded: Snapshot | undefined;
  #tables: CachedTables | undefined;

  constructor(
    private readonly database: DataSource,
    private readonly findShutOut: FindShutOut,
  ) {}

  async onModuleInit(): Promise<void> {
    await this.database.query('UPDATE leader SET term = $1', [this.term]);
  }

  get rows(): EntityManager {
    return this.database.manager;
  }

  get isHeldByCaller(): boolean {
    return this.#lockHolder !== undefined && this.#holderOfCaller.getStore() === this.#lockHolder;
  }

  async snapshot(): Promise<Snapshot> {
    return this.#snapshot ?? this.#mutex.runExclusive(() => this.current());
  }

  /** Runs `work` under the lock. Only there may `change` and `current` be called, and the log may not be. */
  exclusively<Result>(work: (snapshot: Snapshot) => Promise<Result>): Promise<Result> {
    return this.#mutex.runExclusive(async () => {
      const snapshot = await this.current();
      this.#lockHolder = Symbol('turn');
      try {
        return await this.#holderOfCaller.run(this.#lockHolder, work, snapshot);
      } finally {
        this.#lockHolder = undefined;
        // An AsyncLocalStorage slows every promise of the thread for as long as it is enabled.
        this.#holderOfCaller.disable();
      }
    });
  }

  /**
   * Runs `write` in one transaction. It must use only the manager that it is given, since PGlite has no second
   * connection. `tables` are the cached tables that it changes, as they will be afterwards.
   */
  async change(write: (manager: EntityManager) => Promise<unknown>, tables: Partial<CachedTables> = {}): Promise<void> {
    await this.current();
    const known = this.#tables;
    // If there are halts, any failure reloads the tables, since that is what lifts the halts.
    let isStale = known?.halts.size !== 0;
    this.#tables = undefined;
    try {
      const { horizon, written } = await this.database.transaction(async (manager) => {
        isStale = true;
        // An optimizer that was paused may not know yet that another leads.
        const leading = await manager.query<unknown[]>('SELECT FROM leader WHERE term = $1 FOR SHARE', [this.term]);
        if (leading.length === 0) throw new Error('another optimizer has taken the lead');
        await write(manager);
        // If the horizon were read any later, it could cover subscriptions that the next leader has added.
        return { horizon: await loadHorizon(manager), written: deliveriesWrittenBy(manager) };
      });
      this.#tables = known && { ...known, ...tables, horizon, deliveries: known.deliveries.with(written) };
    } finally {
      // A failure reloads too, since it may have come after the commit. But on a full disk, nothing has begun.
      if (isStale) this.#reload();
      else this.#tables = known;
    }
  }

  /** Sets these columns of some subscriptions, in the database and in the snapshot. Call it under the lock. */
  async updateMembers(ids: readonly string[], values: Partial<MemberRow>): Promise<void> {
    const { members } = await this.current();
    const updated = ids.flatMap((id) => members.get(id) ?? []).map((member) => ({ ...member, ...values }));
    await this.change((manager) => manager.update(SubscriptionRow, { id: Any([...ids]) }, values), {
      members: members.with(updated),
    });
  }

  current(): Promise<Snapshot> {
    if (this.#snapshot) return this.#snapshot;
    this.#snapshot = this.#load();
    this.#snapshot.catch(() => (this.#snapshot = undefined));
    return this.#snapshot;
  }

  /** Starts loading the next snapshot at once, so that readers need not queue behind the next change. */
  #reload(): void {
    this.#snapshot = undefined;
    void this.current();
    // The work that the listeners start does not hold the lock.
    this.#holderOfCaller.run(undefined, () => this.changes.next());
  }

  async #load(): Promise<Snapshot> {
    this.#tables ??= await loadCachedTables(this.rows);
    this.#lastLoaded = await loadSnapshot(this.rows, this.#tables, this.findShutOut, this.#lastLoaded);
    return this.#lastLoaded;
  }
}
