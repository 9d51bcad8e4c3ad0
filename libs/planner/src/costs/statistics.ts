import { BatchBuilder, type Batch } from '#batch';
import { decodeRows, encodeRows } from '#records';
import { distance, histogramsOf, type Histogram } from './histogram.js';

const SAMPLE_ITEMS_MAX = 2048;
const SAMPLE_BYTES = { aim: 2 ** 19, most: 2 ** 21 };
/** Statistics have drifted once a rate or size has changed by this factor, or a histogram by this distance. */
const DRIFT = { factor: 1.25, distance: 0.15 };

export interface Statistics {
  readonly itemsPerSecond: number;
  /** Items that are published together travel together, and share a record's overhead. */
  readonly itemsPerRecord: number;
  /** The size of an item as the log stores it. */
  readonly bytesPerItem: number;
  /** How many successive items the sample was drawn from. */
  readonly itemsSeen: number;
  /** The sample, as a record of rows in base64. Unlike histograms, it shows how columns like ra and dec correlate. */
  readonly sample: string;
  readonly histograms: readonly Histogram[];
}

/** A stream's record, decoded, and its size. */
export interface Observation {
  readonly batch: Batch;
  readonly bytes: number;
}

function draw(observed: readonly Observation[], everyNth: number): Batch {
  const builder = new BatchBuilder();
  let seen = 0;
  // A golden-ratio offset in each interval keeps the draw from falling in step with a pattern in the items.
  const nextPick = (): number => Math.floor((builder.length + ((builder.length * 0.618034) % 1)) * everyNth);
  for (const { batch } of observed) {
    for (let row; (row = Math.max(0, nextPick() - seen)) < batch.length;) builder.copyItem(batch, row);
    seen += batch.length;
  }
  return builder.toBatch(() => 'a sampled item');
}

/** Works out a stream's statistics from some records. Without any, it assumes small items that come one by one. */
export function summarize(observed: readonly Observation[], itemsPerSecond: number): Statistics {
  const items = observed.reduce((sum, { batch }) => sum + batch.length, 0);
  const bytesPerItem = items === 0 ? 200 : observed.reduce((sum, { bytes }) => sum + bytes, 0) / items;
  const size = Math.min(items, SAMPLE_ITEMS_MAX, Math.ceil(SAMPLE_BYTES.aim / bytesPerItem));
  const sample = draw(size === 0 ? [] : observed, items / size);
  const record = encodeRows({ batch: sample });
  return {
    itemsPerSecond,
    itemsPerRecord: items / observed.length || 1,
    bytesPerItem,
    itemsSeen: items,
    sample: (record.length > SAMPLE_BYTES.most ? encodeRows({ batch: sample.slice(0, 0) }) : record).toString('base64'),
    histograms: histogramsOf(sample),
  };
}

export function sampleOf({ sample }: Statistics): Batch {
  return decodeRows(Buffer.from(sample, 'base64')).unpack().batch;
}

export function hasDrifted(before: Statistics, now: Statistics): boolean {
  const differs = (key: 'itemsPerSecond' | 'bytesPerItem'): boolean =>
    Math.max(before[key], now[key]) > DRIFT.factor * Math.min(before[key], now[key]);
  const hasMoved = (histogram: Histogram): boolean => {
    const earlier = before.histograms.find(({ path }) => path === histogram.path);
    return !earlier || (!histogram.isRising && distance(earlier, histogram) > DRIFT.distance);
  };
  return differs('itemsPerSecond') || differs('bytesPerItem') || now.histograms.some(hasMoved);
}
