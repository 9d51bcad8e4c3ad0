import type { Batch } from '#batch';
import { decodedFor } from '#containment';
import { QueryRunner, type Awaitable, type QueryProblem } from '#operators';
import type { FieldsRead, Query } from '#plan';
import {
  QueryFailure,
  type BoundedInput,
  type BoundedQuery,
  type BoundedSettings,
  type BoundedOutput,
} from './bounded.js';

/** One query of a bounded run, with its runner and its outputs. Whatever those throw becomes a QueryFailure. */
export class Execution {
  readonly query: Query;
  readonly inputs: readonly BoundedInput[];
  readonly outputs: readonly BoundedOutput[];
  readonly #earlierProblems: QueryProblem[] = [];
  #runner: QueryRunner;

  constructor(
    private readonly index: number,
    { query, inputs, outputs }: BoundedQuery,
    private readonly settings: BoundedSettings,
  ) {
    this.query = query;
    this.inputs = inputs;
    this.outputs = outputs;
    this.#runner = this.#createRunner();
  }

  /** The query's problems in all partitions so far. */
  get problems(): QueryProblem[] {
    return [...this.#earlierProblems, ...this.#runner.problems.list()];
  }

  startNextPartition(): void {
    this.#earlierProblems.push(...this.#runner.problems.list());
    this.#runner = this.#createRunner();
  }

  scansOf(input: BoundedInput): number[] {
    return [...this.inputs.keys()].filter((scan) => this.inputs[scan] === input);
  }

  needsOf(scan: number): FieldsRead {
    return decodedFor(this.query, scan);
  }

  /** Whether a join has read another input, which has not ended, less far than this scan's. */
  isAhead(scan: number): boolean {
    const runner = this.#runner;
    return runner.behind(scan).some((other) => this.inputs[other] !== this.inputs[scan] && runner.isFinite(other));
  }

  check(requirement: (query: Query) => void): void {
    try {
      requirement(this.query);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Runs the query on a batch and writes its results. Returns a promise only if there is something to wait for. */
  push(batch: Batch, rows: Int32Array | undefined, scan: number): Awaitable<void> {
    try {
      const results = this.#runner.push(batch, rows, scan);
      const written = results instanceof Promise ? results.then((own) => this.#write(own)) : this.#write(results);
      return written ? written.catch((error) => this.#fail(error)) : undefined;
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Ends a scan. That may close any number of windows, so their results are written as they come. */
  async end(scan: number): Promise<void> {
    const { onProgress } = this.settings;
    const writePart = (part: Batch): Awaitable<void> => {
      const written = this.#write(part);
      return written ? written.then(onProgress) : onProgress?.();
    };
    try {
      await this.#runner.end(scan, writePart);
    } catch (error) {
      this.#fail(error);
    }
  }

  #createRunner(): QueryRunner {
    const { datasets, host, store } = this.settings;
    const finite = { scans: [...this.inputs.keys()], store, isPiped: this.inputs.some(({ isPiped }) => isPiped) };
    return new QueryRunner(this.query, undefined, host, () => datasets, finite);
  }

  #write(results: Batch, firstOutput = 0): Awaitable<void> {
    for (let output = firstOutput; output < this.outputs.length; output++) {
      const waiting = this.outputs[output].write(results);
      if (waiting) return waiting.then(() => this.#write(results, output + 1));
    }
  }

  #fail(error: unknown): never {
    throw new QueryFailure(this.index, error as Error);
  }
}
