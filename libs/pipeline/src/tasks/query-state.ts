import { QueryRunner, type Datasets, type Problem, type StateEntries } from '#operators';
import type { PluginHost, Query } from '#plan';
import type { Checkpoint } from '../checkpoint.js';

/** A member's running query, and that query's entries in the checkpoint. */
export class QueryState {
  #runner: QueryRunner | undefined;
  readonly #keys: Set<string>;

  constructor(
    private readonly id: string,
    private saved: StateEntries,
    private readonly checkpoint: Checkpoint,
    private readonly host: PluginHost | undefined,
    private readonly datasets: () => Datasets,
  ) {
    this.#keys = new Set(saved.keys());
  }

  /** It starts from the saved state when it is first asked for. */
  runner(query: Query): QueryRunner {
    if (!this.#runner)
      [this.#runner, this.saved] = [
        new QueryRunner(query, this.saved, this.host, this.datasets),
        new Map<string, unknown>(),
      ];
    return this.#runner;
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
