import { QueryRunner, type Datasets, type QueryProblem, type ResultCallback } from '#operators';
import { scansOf, type PluginHost, type Query } from '#plan';
import { entryMemory, packEntry, unpackEntry } from '../../checkpoint/entries.js';
import type { Payload } from '../../reading/payload.js';

/** What a member's query gets from its pipeline. */
interface QueryStateContext {
  readonly partition: number;
  /** Where the member starts in each scan's stream. */
  readonly starts: readonly number[];
  readonly host: PluginHost | undefined;
  readonly datasets: () => Datasets;
  /** Called every so often while the query computes. It may throw to stop it. */
  readonly watch: () => void;
}

/** A member's running query, and that query's entries in the checkpoint. */
export class QueryState {
  /** The estimated memory of the state, as of the last call of `takeChanges`. */
  memoryBytes = 0;
  #runner: QueryRunner | undefined;
  /** For each scan, the position at which its finite input ends. */
  #finiteEnds: readonly number[] = [];
  /** The stored size of each entry. */
  readonly #sizes = new Map<string, number>();
  readonly #dropped: string[] = [];

  constructor(
    private readonly saved: Map<string, Buffer>,
    private readonly context: QueryStateContext,
  ) {
    for (const [key, bytes] of saved) this.#count(key, bytes);
  }

  /** Returns the query's runner, which is created from the saved state on the first call. */
  runner(query: Query): QueryRunner {
    if (this.#runner) return this.#runner;
    const { partition, starts, host, datasets, watch } = this.context;
    this.#finiteEnds = scansOf(query.plan).map(({ finiteUntil }) => finiteUntil?.[partition] ?? 0);
    const scans = [...this.#finiteEnds.keys()].filter((scan) => this.#finiteEnds[scan] > starts[scan]);
    const entries = new Map(Array.from(this.saved, ([key, bytes]) => [key, unpackEntry(bytes)]));
    this.#runner = new QueryRunner(query, entries, host, datasets, { scans });
    this.#runner.watch = watch;
    this.saved.clear();
    return this.#runner;
  }

  /** Runs the query on a record of one of its scans. A replaying scan turns live where its finite input ends. */
  async read(
    query: Query,
    scan: number,
    payload: Payload,
    rows: Int32Array | undefined,
    sink: ResultCallback,
  ): Promise<void> {
    const runner = this.runner(query);
    const isOverAt = (position: number): boolean => runner.isFinite(scan) && position >= this.#finiteEnds[scan];
    // Retention may have taken the last stored record.
    if (isOverAt(payload.first)) await runner.goLive(scan, sink);
    if (payload.length > 0) await sink(await runner.push(payload.batch, rows, scan));
    if (isOverAt(payload.end)) await runner.goLive(scan, sink);
  }

  problems(): QueryProblem[] {
    return this.#runner?.problems.list() ?? unpackEntry(this.saved.get('problems')) ?? [];
  }

  /** Yields the entries that have changed since the last call, by their keys within the state. It packs lazily. */
  *takeChanges(): Generator<[key: string, bytes: Buffer | undefined]> {
    for (const key of this.#dropped.splice(0)) yield [key, undefined];
    for (const [key, value] of this.#runner?.takeChanges() ?? []) {
      const bytes = value === undefined ? undefined : packEntry(value);
      this.#count(key, bytes);
      yield [key, bytes];
    }
  }

  /** Drops all saved state except the problems. Call it only before the runner has been created. */
  dropWindows(): void {
    for (const key of [...this.saved.keys()].filter((other) => other !== 'problems')) {
      this.saved.delete(key);
      this.#count(key, undefined);
      this.#dropped.push(key);
    }
  }

  /** Frees the state of a member whose output is closed. The supervisor removes the stored entries. */
  release(): void {
    this.#runner = undefined;
    this.saved.clear();
    this.#sizes.clear();
    this.memoryBytes = 0;
  }

  #count(key: string, bytes: Buffer | undefined): void {
    this.memoryBytes += entryMemory(bytes?.length) - entryMemory(this.#sizes.get(key));
    if (bytes) this.#sizes.set(key, bytes.length);
    else this.#sizes.delete(key);
  }
}
