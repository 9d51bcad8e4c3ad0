import { setImmediate } from 'node:timers/promises';
import type { Batch, Structure } from '#batch';
import { Refusal, type Runnable, type StreamInfo } from '#control';
import { QueryRunner, requireUnambiguousPaths, type Awaitable, type Datasets } from '#operators';
import { scansOf, type PluginHost, type Query } from '#plan';
import type { StoredBatch } from '../streams/stored-items.js';

/** How long a slice of items should keep the gateway from its other requests. */
const TURN_MS = 10;
/** Bounds the wait when cheap items are followed by costly ones. */
const SLICE_ITEMS_MAX = 512;

/** A query as it runs on a gateway: with its plugins, catalogues and regions, and until `signal` says that time is up. */
export class Rehearsal {
  readonly query: Query;
  /** One for each of the query's scans. */
  readonly streams: readonly StreamInfo[];
  #sliceItems = 1;

  constructor(
    { query, streams }: Runnable,
    readonly host: PluginHost,
    readonly datasets: () => Datasets,
    readonly signal: AbortSignal,
  ) {
    this.query = query;
    this.streams = streams;
  }

  /** The stored items that it gets are finite input. */
  createRunner(query = this.query): QueryRunner {
    return new QueryRunner(query, undefined, this.host, this.datasets, { scans: [...scansOf(query.plan).keys()] });
  }

  /** Runs a piece of a query. Throws a Refusal if that passes a limit, and the signal's reason once time is up. */
  async step<Result>(work: () => Awaitable<Result>): Promise<Result> {
    await setImmediate();
    try {
      this.signal.throwIfAborted();
      return await work();
    } catch (error) {
      this.signal.throwIfAborted();
      throw new Refusal(422, `The query fails: ${(error as Error).message}.`);
    }
  }

  /** Throws a Refusal if the query uses a name that a schema of the scan's items has given to several fields. */
  checkNames({ items }: Structure, scan: number): Promise<void> {
    return this.step(() => requireUnambiguousPaths(this.query, items, this.streams[scan].name));
  }

  /** Cuts a batch into slices that each take the caller about a turn. */
  *slices({ batch, first }: StoredBatch): Generator<StoredBatch> {
    for (let start = 0; start < batch.length;) {
      const slice: Batch = batch.slice(start, Math.min(batch.length, start + this.#sliceItems));
      const startMs = performance.now();
      yield { batch: slice, first: first + start };
      const fitting = Math.floor((slice.length * TURN_MS) / (performance.now() - startMs));
      this.#sliceItems = Math.max(1, Math.min(fitting, 2 * this.#sliceItems, SLICE_ITEMS_MAX));
      start += slice.length;
    }
  }
}
