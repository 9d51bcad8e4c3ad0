import type { Field } from '#batch';
import { unseenPathWarnings, type QueryProblem } from '#operators';
import type { BoundedInput, BoundedQuery, BoundedSettings } from './bounded.js';
import { Execution } from './execution.js';
import { InputCursor } from './input-cursor.js';
import { Scheduler } from './scheduler.js';

/** What a run has read of an input so far. */
interface InputReport {
  /** How many items the queries have run on. */
  readonly items: number;
  /** The paths that the input's items had, or that their schemas declared. */
  readonly fields: readonly Field[];
}

/** What a run has found wrong with a query so far. */
interface QueryReport {
  /** A warning for each of the query's paths that no item had. */
  readonly unseen: readonly string[];
  readonly problems: readonly QueryProblem[];
}

/**
 * Runs queries over inputs that end, in one pass and without a commit. The inputs take turns, and one that a join has
 * read further than another waits.
 */
export class BoundedRun {
  readonly #executions: readonly Execution[];
  readonly #cursors: ReadonlyMap<BoundedInput, InputCursor>;

  constructor(
    queries: readonly BoundedQuery[],
    private readonly settings: BoundedSettings,
  ) {
    const { datasets, onProgress } = settings;
    const executions = queries.map((query, index) => new Execution(index, query, settings));
    const inputs = [...new Set(queries.flatMap((query) => query.inputs))];
    this.#executions = executions;
    this.#cursors = new Map(
      inputs.map((input, index) => [input, new InputCursor(String(index), input, executions, datasets, onProgress)]),
    );
  }

  /** Runs the queries to their end, and may be called once. It stops at the first QueryFailure or error of an input. */
  async run(): Promise<void> {
    const { partitions = 1 } = this.settings;
    const cursors = [...this.#cursors.values()];
    const outputs = this.#executions.flatMap((execution) => execution.outputs);
    const scheduler = new Scheduler<InputCursor>();
    for (const cursor of cursors) await cursor.open(0);
    try {
      for (const output of outputs) await output.start?.();
      await scheduler.drain(cursors);
      for (let partition = 1; partition < partitions; partition++) {
        for (const execution of this.#executions) execution.startNextPartition();
        for (const cursor of cursors) await cursor.open(partition);
        await scheduler.drain(cursors);
      }
    } finally {
      for (const output of outputs) await output.close?.();
    }
  }

  reportOnInput(input: BoundedInput): InputReport {
    const { position, structure } = this.#cursors.get(input) as InputCursor;
    return { items: position, fields: structure.items };
  }

  /** `index` is the query's place in the run's list. */
  reportOnQuery(index: number): QueryReport {
    const { query, inputs, problems } = this.#executions[index];
    const unseen = [...this.#cursors].flatMap(([input, { structure }]) =>
      inputs.includes(input) ? unseenPathWarnings(query, structure.items, input.stream) : [],
    );
    return { unseen, problems };
  }
}
