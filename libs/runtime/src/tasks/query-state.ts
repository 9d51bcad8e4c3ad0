import { QueryRunner, type Datasets, type Problem, type ResultSink, type StateEntries } from '#operators';
import { scansOf, type PluginHost, type Query } from '#plan';
import type { Cargo } from '../cargo.js';
import type { Checkpoint } from '../checkpoint.js';

/** A member's running query, and that query's entries in the checkpoint. */
export class QueryState {
  #runner: QueryRunner | undefined;
  /** For each scan, the position at which its finite input ends. */
  #finiteEnds: readonly number[] = [];
  readonly #keys: Set<string>;

  constructor(
    private readonly id: string,
    private saved: StateEntries,
    private readonly checkpoint: Checkpoint,
    private readonly partition: number,
    /** Where the member starts in each scan's stream. */
    private readonly starts: readonly number[],
    private readonly host: PluginHost | undefined,
    private readonly datasets: () => Datasets,
  ) {
    this.#keys = new Set(saved.keys());
  }

  /** It starts from the saved state when it is first asked for. */
  runner(query: Query): QueryRunner {
    if (this.#runner) return this.#runner;
    this.#finiteEnds = scansOf(query.plan).map(({ finiteUntil }) => finiteUntil?.[this.partition] ?? 0);
    const scans = [...this.#finiteEnds.keys()].filter((scan) => this.#finiteEnds[scan] > this.starts[scan]);
    this.#runner = new QueryRunner(query, this.saved, this.host, this.datasets, { scans });
    this.saved = new Map();
    return this.#runner;
  }

  /** Runs the query on a record of one of its scans, and makes that scan live where its replay's stored part ends. */
  async read(query: Query, scan: number, cargo: Cargo, rows: Int32Array | undefined, sink: ResultSink): Promise<void> {
    const runner = this.runner(query);
    const isOverAt = (position: number): boolean => runner.isFinite(scan) && position >= this.#finiteEnds[scan];
    const { first, count } = cargo.record;
    // Retention may have taken the last stored record.
    if (isOverAt(first)) await runner.goLive(scan, sink);
    if (cargo.length > 0) await sink(await runner.push(cargo.batch, rows, scan));
    if (isOverAt(first + count)) await runner.goLive(scan, sink);
  }

  problems(): Problem[] {
    return this.#runner?.problems.list() ?? (this.saved.get('problems') as Problem[] | undefined) ?? [];
  }

  save(): void {
    for (const [key, value] of this.#runner?.takeChanges() ?? []) this.#set(key, value);
  }

  /** Only before the runner has started. */
  dropWindows(): void {
    for (const key of [...this.#keys].filter((other) => other !== 'problems')) {
      this.saved.delete(key);
      this.#set(key, undefined);
    }
  }

  clear(): void {
    for (const key of [...this.#keys]) this.#set(key, undefined);
    this.#runner = undefined;
  }

  #set(key: string, value: unknown): void {
    this.checkpoint.set(`state/${this.id}/${key}`, value);
    if (value === undefined) this.#keys.delete(key);
    else this.#keys.add(key);
  }
}
