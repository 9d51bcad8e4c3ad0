import { loadDataset, Refusal, type StreamInfo } from '#control';
import type { LogReader } from '#log';
import { Datasets, QueryRunner, type Awaitable } from '#operators';
import { scansOf, type PluginHost, type Query } from '#plan';
import { Sandbox, type SandboxSettings } from '#sandbox';
import { requireMemoryWithinCap } from './memory-cap.js';
import type { PackedQuery } from './worker-protocol.js';

/** A query with all that it needs to run on stored items. */
export interface QueryContext {
  readonly query: Query;
  /** The stream of each of the query's scans. */
  readonly streams: readonly StreamInfo[];
  readonly log: LogReader;
  readonly host: PluginHost;
  readonly datasets: Datasets;
}

/** Loads a query's catalogues, regions and plugins for one request. */
export async function withQueryContext<Answer>(
  { runnable, packages }: PackedQuery,
  log: LogReader,
  settings: SandboxSettings,
  use: (context: QueryContext) => Promise<Answer>,
): Promise<Answer> {
  const sandbox = new Sandbox({ ...settings, workers: 1 });
  const finished = new AbortController();
  try {
    const loaded = await Promise.all(
      runnable.datasets.map(async (source) => [source, await loadDataset(log, source, finished.signal)] as const),
    );
    requireMemoryWithinCap();
    for (const stored of packages) await sandbox.loadStored(stored);
    const { query, streams } = runnable;
    return await use({ query, streams, log, host: sandbox.host(), datasets: new Datasets(loaded) });
  } finally {
    finished.abort();
    await sandbox.close();
  }
}

/** Makes a runner that treats all of the query's streams as finite, as stored items are. */
export function createRunner(query: Query, { host, datasets }: QueryContext): QueryRunner {
  return new QueryRunner(query, undefined, host, () => datasets, { scans: [...scansOf(query.plan).keys()] });
}

export function refusalFor(error: Error): Refusal {
  return error instanceof Refusal ? error : new Refusal(422, `The query fails: ${error.message}.`);
}

/** Runs a step of a query, and turns its failure into a Refusal. */
export async function evaluate<Result>(work: () => Awaitable<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw refusalFor(error as Error);
  }
}
