import type { Batch } from '#batch';
import { joinColumns } from '#containment';
import { QueryRunner, SieveRunner } from '#operators';
import {
  datasetsOf,
  isWholeStream,
  keepsAllColumns,
  printExpr,
  scansOf,
  stagesOf,
  WHOLE_STREAM,
  type PluginHost,
  type Query,
  type Sieve,
  type Traffic,
  type Window,
} from '#plan';
import { encodeRows } from '#records';
import { Selectivity } from './selectivity.js';
import { sampleOf, type Statistics } from './statistics.js';

/** These are rough times on one core. They rank plans and guard declared capacities, but are no forecast. */
const NANOSECONDS = { parsedByte: 3, test: 20, part: 20, writtenRow: 200, readRow: 100 };
/** A core counts for as much as a link of 100 Mbit/s. */
export const BYTES_PER_SECOND_OF_A_CORE = 12.5e6;
const BYTES = { emptyRecord: 20, value: 10, shapePerValue: 15, aggregate: 15, paneState: 25 };
/** Sizes are measured on this many of the sampled items. */
const SIZED_ITEMS = 128;
const TRIAL_MS = 500;
const MATCHING_SHARE = 0.05;

interface RowSize {
  readonly row: number;
  /** The bytes of the rows' shape, which each record that has rows holds once. */
  readonly shape: number;
}

/** The measured cost of a query with plugins on a sample, for each item that its other tests let through. */
export interface PluginTrial {
  readonly seconds: number;
  /** The size and number of the results. They are absent if there were no items to try. */
  readonly results?: RowSize & { readonly count: number };
}

/** The cost that is assumed for plugins that could not be tried. */
export const UNTRIED: PluginTrial = { seconds: 10e-6 };

function sizeOf(batch: Batch): RowSize {
  const [one, all] = [batch.slice(0, 1), batch].map((rows) => encodeRows({ batch: rows }).length - BYTES.emptyRecord);
  const row = batch.length > 1 ? (all - one) / (batch.length - 1) : one / 2;
  return { row, shape: Math.max(0, one - row) };
}

/** Estimates what the parts of plans on one stream cost, as traffic in a second and as work in cores. */
export class CostModel {
  readonly selectivity: Selectivity;
  readonly whole: Traffic;
  readonly #sized: Batch;
  readonly #sizes = new Map<string, RowSize>();
  readonly #rates = new WeakMap<Sieve | Query, Traffic>();

  constructor(readonly statistics: Statistics) {
    const sample = sampleOf(statistics);
    const { itemsPerSecond, bytesPerItem, histograms } = statistics;
    this.selectivity = new Selectivity(sample, histograms);
    this.whole = { items: itemsPerSecond, bytes: itemsPerSecond * bytesPerItem };
    this.#sized = sample.slice(0, Math.min(sample.length, SIZED_ITEMS));
  }

  rateOf(sieve: Sieve): Traffic {
    if (!this.#rates.has(sieve)) this.#rates.set(sieve, this.rateOfUnion([sieve]));
    return this.#rates.get(sieve) as Traffic;
  }

  /** Estimates the traffic of a sieve that covers all of these sieves, without building it. */
  rateOfUnion(sieves: readonly Sieve[]): Traffic {
    if (sieves.some(isWholeStream)) return this.whole;
    const share = this.selectivity.of(sieves);
    const irregular = Math.max(...sieves.map((sieve) => this.selectivity.ofIrregular(sieve)));
    const pruned = this.#sizeOf(sieves.map(({ columns }) => columns).reduce(joinColumns));
    const whole = this.#sizeOf(WHOLE_STREAM.columns);
    const row = pruned.row + (share > 0 ? (irregular / share) * (whole.row - pruned.row) : 0);
    const rate = this.#rate(share, { ...pruned, row });
    // A record that would grow is passed on as it came.
    return rate.bytes < this.whole.bytes ? rate : this.whole;
  }

  /** Times a query on the sampled items that it needs, in growing batches, until the items or TRIAL_MS run out. */
  async tryOut(query: Query, need: Sieve, host: PluginHost): Promise<PluginTrial> {
    const sample = sampleOf(this.statistics);
    const runner = new QueryRunner(query, undefined, host);
    const rows = new SieveRunner(need).select(sample);
    let deadlineMs = Infinity;
    let seconds = UNTRIED.seconds;
    let count = 0;
    let size = { row: 0, shape: 0 };
    let tried = 0;
    while (tried < rows.length && performance.now() < deadlineMs) {
      const some = rows.subarray(tried, 2 * tried + 1);
      const startMs = performance.now();
      const results = await runner.push(sample, some);
      // The first batch includes the start of a worker, and a short last one is mostly overhead, so neither counts.
      if (tried > 0 && some.length > tried / 2) seconds = (performance.now() - startMs) / 1000 / some.length;
      if (tried === 0) deadlineMs = performance.now() + TRIAL_MS;
      if (results.length > 0) size = sizeOf(results);
      count += results.length;
      tried += some.length;
    }
    return tried === 0 ? UNTRIED : { seconds, results: { ...size, count: count / tried } };
  }

  /** Estimates the traffic of what a query yields, which is results or panes. */
  yieldOf(query: Query, need: Sieve, trial?: PluginTrial): Traffic {
    if (trial) {
      const { results } = trial;
      return results ? this.#rate(this.selectivity.of([need]) * results.count, results) : this.rateOf(need);
    }
    if (!this.#rates.has(query)) {
      const window = stagesOf(query.plan).find((stage) => stage.kind === 'window');
      this.#rates.set(query, window ? this.#windowRate(window, need) : this.#resultRate(query, need));
    }
    return this.#rates.get(query) as Traffic;
  }

  /** Estimates the cores that it takes to test `input` for the items that a sieve or a query needs. */
  testing({ terms }: Sieve, input: Traffic): number {
    return (input.items * terms.reduce((tests, term) => tests + Math.min(2, term.length), 0) * NANOSECONDS.test) / 1e9;
  }

  evaluating(parts: number, rows: Traffic, trial?: PluginTrial): number {
    return trial ? rows.items * trial.seconds : (rows.items * parts * NANOSECONDS.part) / 1e9;
  }

  writing(rows: Traffic): number {
    return (rows.items * NANOSECONDS.writtenRow) / 1e9;
  }

  reading(rows: Traffic): number {
    return (rows === this.whole ? rows.bytes * NANOSECONDS.parsedByte : rows.items * NANOSECONDS.readRow) / 1e9;
  }

  #rate(rowsPerItem: number, { row, shape }: RowSize): Traffic {
    const { itemsPerSecond, itemsPerRecord } = this.statistics;
    const perRecord = BYTES.emptyRecord + shape * Math.min(1, rowsPerItem * itemsPerRecord);
    return {
      items: itemsPerSecond * rowsPerItem,
      bytes: itemsPerSecond * (rowsPerItem * row + perRecord / itemsPerRecord),
    };
  }

  #sizeOf(columns: Sieve['columns']): RowSize {
    const sieve = { ...WHOLE_STREAM, columns };
    if (this.#sized.length === 0) {
      return keepsAllColumns(sieve)
        ? { row: this.statistics.bytesPerItem, shape: 0 }
        : { row: BYTES.value * columns.length, shape: BYTES.shapePerValue * columns.length };
    }
    const key = String(columns.map((column) => JSON.stringify(column)).sort());
    if (!this.#sizes.has(key)) this.#sizes.set(key, sizeOf(new SieveRunner(sieve).prune(this.#sized)));
    return this.#sizes.get(key) as RowSize;
  }

  #resultRate(query: Query, need: Sieve): Traffic {
    // The planner has no catalogue, region or second stream to try, so it assumes that few items match.
    if (datasetsOf(query).length > 0 || scansOf(query.plan).length > 1)
      return this.#rate(this.selectivity.of([need]) * MATCHING_SHARE, this.#sizeOf(need.columns));
    try {
      const results = new QueryRunner(query).push(this.#sized) as Batch;
      const needed = new SieveRunner(need).select(this.#sized);
      if (results.length > 0)
        return this.#rate((this.selectivity.of([need]) * results.length) / needed.length, sizeOf(results));
    } catch {
      // The query exceeds a limit on work. Its subscriber hears of that when it runs.
    }
    return this.rateOf(need);
  }

  #windowRate({ window, keys, aggregates, isPartial }: Window, need: Sieve): Traffic {
    const share = this.selectivity.of([need]);
    const values = keys.length + aggregates.length;
    const size = {
      row: keys.length * BYTES.value + aggregates.length * (isPartial ? BYTES.paneState : BYTES.aggregate),
      shape: (isPartial ? 4 : 1) * values * BYTES.shapePerValue,
    };
    if (window.over !== 'time') return this.#rate(window.over === 'count' ? share / window.step : 0, size);
    // With keys, or without a histogram of the times, each item may be alone in its windows.
    const times = keys.length === 0 ? this.selectivity.histogramOf(printExpr(window.time))?.bounds : undefined;
    const windowsPerItem = times
      ? (times[times.length - 1] - times[0]) / window.step / this.statistics.itemsSeen
      : Infinity;
    return this.#rate(Math.min(windowsPerItem, (share * window.size) / window.step), size);
  }
}
