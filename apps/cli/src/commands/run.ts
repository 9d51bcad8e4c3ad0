import type { PluginHost } from '#plan';
import { usageError } from '../exit.js';
import { resolveInput, type InputFile } from '../input-files.js';
import { makeOutputFolder, refuseOverwriting } from '../output-files.js';
import type { SandboxOptions } from '../plugins/sandbox-settings.js';
import { readQueries, type QueryText } from '../query-files.js';
import { planJobs, type Job, type JobOptions, type Planned } from '../run/jobs.js';
import { loadDatasets, type DatasetOptions } from '../run/local-datasets.js';
import { runPass } from '../run/pass.js';
import type { Stream } from '../run/streams.js';
import { requirePrintable } from '../terminal/print.js';

export interface RunOptions extends SandboxOptions, DatasetOptions, JobOptions {
  readonly expression?: readonly string[];
  readonly plugin?: readonly string[];
}

function checkOutputs(
  jobs: readonly Job[],
  inputs: readonly InputFile[],
  { schema = [], region = [] }: RunOptions,
): void {
  const taken = new Set<string | undefined>();
  for (const { outputPath } of jobs) {
    if (taken.has(outputPath))
      throw usageError(
        outputPath
          ? `Two queries would write ${outputPath}. Rename one.`
          : 'Several queries need a folder for their results: --out DIR.',
      );
    taken.add(outputPath);
  }
  refuseOverwriting(
    jobs.flatMap(({ outputPath }) => outputPath ?? []),
    [
      ...inputs.map(({ path }) => path),
      ...jobs.map(({ source }) => source.origin),
      ...[...schema, ...region].map(([, path]) => path),
    ],
  );
}

/** Stops the planning of a query that asks for a plugin before they have been loaded. */
class PluginsNeeded extends Error {}

/** The sandbox takes longer to load than many a query to run, so it is only loaded if one asks for a plugin. */
async function planWithPlugins(
  sources: readonly QueryText[],
  options: RunOptions,
): Promise<Planned & { host?: PluginHost }> {
  const unloaded = (): never => {
    throw new PluginsNeeded();
  };
  try {
    if (!options.plugin) return await planJobs(sources, options, unloaded);
  } catch (error) {
    if (!(error instanceof PluginsNeeded)) throw error;
  }
  const { LocalPlugins, readPlugins } = await import('../plugins/local-plugins.js');
  const { library, host } = new LocalPlugins(await readPlugins(options.plugin ?? [], options), options);
  return { ...(await planJobs(sources, options, library)), host };
}

/** The jobs in groups that have no stream in common, in the order of the streams. */
function groupByStreams(jobs: readonly Job[], streams: readonly Stream[]): Job[][] {
  const left = new Set(jobs);
  const groups = streams.map((first) => {
    const [group, reached] = [[] as Job[], new Set([first])];
    for (const stream of reached) {
      for (const job of [...left].filter((other) => other.streams.includes(stream))) {
        left.delete(job);
        group.push(job);
        for (const other of job.streams) reached.add(other);
      }
    }
    return group;
  });
  return groups.filter(({ length }) => length > 0);
}

export async function run(paths: readonly string[], options: RunOptions): Promise<void> {
  if (options.out === undefined && options.format) requirePrintable(options.format);
  const sources = readQueries(paths, options.expression ?? []);
  const { jobs, streams, host } = await planWithPlugins(sources, options);
  const catalogFiles = (options.catalog ?? []).flatMap(([, path]) => resolveInput(path));
  const inputs = [...streams.flatMap(({ files }) => files), ...catalogFiles];
  checkOutputs(jobs, inputs, options);
  const datasets = await loadDatasets(jobs, options);
  if (options.out !== undefined)
    makeOutputFolder(options.out, [...new Set(inputs.flatMap(({ folder }) => folder ?? []))]);
  for (const group of groupByStreams(jobs, streams)) await runPass(group, datasets, host);
}
