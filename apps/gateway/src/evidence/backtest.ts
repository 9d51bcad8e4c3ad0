import { describeProblem, hasState } from '#operators';
import { allStagesOf, scansOf, type Query } from '#plan';
import { BoundedRun, QueryFailure } from '#scheduler';
import type { Remote } from '#threads';
import type { BacktestAnswer, BacktestRequest } from '../schemas/evidence-schemas.js';
import { EVIDENCE_LIMITS } from '../limits/evidence-limits.js';
import { LogInput } from './log-input.js';
import { requireMemoryWithinCap } from './memory-cap.js';
import { refusalFor, type QueryContext } from './query-context.js';
import { ResultSample } from './result-sample.js';
import type { BacktestProgress } from './worker-protocol.js';

const PROGRESS_INTERVAL_MS = 100;

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((total, number) => total + number, 0);
}

/** A sample of the items is enough for a pass rate, but an aggregate or a join of a sample would be wrong. */
function defaultItemsFor({ plan }: Query): number {
  return allStagesOf(plan).some(hasState) ? EVIDENCE_LIMITS.items : EVIDENCE_LIMITS.defaultItems;
}

class Backtest {
  readonly #run: BoundedRun;
  readonly #sample: ResultSample;
  /** The items read, the sample's lines and the time at the last update of `progress`. */
  #reported = { items: 0, lines: 0, atMs: 0 };

  constructor(
    { query, streams, host, datasets }: QueryContext,
    private readonly inputs: readonly LogInput[],
    sampleSize: number,
    private readonly progress: Remote<BacktestProgress>,
  ) {
    this.#sample = new ResultSample(query, sampleSize);
    // Only a query of one stream can have several partitions.
    const [{ partitions }] = streams;
    const settings = { host, datasets, partitions, onProgress: () => this.#reportIfDue() };
    this.#run = new BoundedRun([{ query, inputs, outputs: [this.#sample] }], settings);
  }

  async run(): Promise<BacktestAnswer> {
    await this.#report();
    try {
      await this.#run.run();
    } catch (error) {
      throw error instanceof QueryFailure ? refusalFor(error.cause) : error;
    }
    const expired = sum(this.inputs.map(({ length }) => length)) - this.#itemsRead;
    return this.#answer(
      expired > 0 ? `${expired} items passed their stream's retention before they were read` : undefined,
    );
  }

  get #itemsRead(): number {
    return sum(this.inputs.map((input) => this.#run.reportOnInput(input).items));
  }

  /** A report is also due when the count has doubled, so a quick start is reported before a batch that never ends. */
  #reportIfDue(): Promise<void> | undefined {
    const { items, atMs } = this.#reported;
    const isDue = this.#itemsRead > 2 * items || performance.now() - atMs >= PROGRESS_INTERVAL_MS;
    return isDue ? this.#report() : undefined;
  }

  async #report(): Promise<void> {
    requireMemoryWithinCap();
    const answer = this.#answer(`it was stopped after ${EVIDENCE_LIMITS.seconds} s; the counts are those so far`);
    await this.progress.update({ ...answer, sample: answer.sample.slice(this.#reported.lines) });
    this.#reported = { items: this.#itemsRead, lines: answer.sample.length, atMs: performance.now() };
  }

  /** Builds the answer so far. `shortfall` says why the backtest has not read all the items that it chose. */
  #answer(shortfall: string | undefined): BacktestAnswer {
    const sample = this.#sample;
    const [first] = this.inputs;
    const seen = this.#run.reportOnInput(first).items;
    const { unseen, problems } = this.#run.reportOnQuery(0);
    const skipped = new Map(this.inputs.flatMap(({ stream, skipped }) => (skipped > 0 ? [[stream, skipped]] : [])));
    const gaps = [...skipped].map(
      ([name, count]) =>
        `the ${count} oldest stored items of "${name}" were not read; the results are those of the newer ones`,
    );
    if (shortfall !== undefined) gaps.push(shortfall);
    return {
      stream: first.stream,
      seen,
      skipped: sum(skipped.values()),
      emitted: sample.count,
      passRate: seen > 0 ? sample.count / seen : null,
      rejected: sum(problems.map(({ count }) => count)),
      complete: gaps.length === 0,
      warnings: [...new Set([...gaps, ...unseen, ...problems.map(describeProblem), ...sample.warnings])],
      sample: sample.lines,
    };
  }
}

/** Runs a query over its streams' newest stored items. */
export async function backtest(
  context: QueryContext,
  request: BacktestRequest,
  progress: Remote<BacktestProgress>,
): Promise<BacktestAnswer> {
  const { query, streams, log } = context;
  const items = request.items ?? defaultItemsFor(query);
  const inputs = await Promise.all(
    scansOf(query.plan).map(({ steers }, scan) =>
      LogInput.ofNewest(log, streams[scan], steers ? EVIDENCE_LIMITS.items : items),
    ),
  );
  return new Backtest(context, inputs, request.sample, progress).run();
}
