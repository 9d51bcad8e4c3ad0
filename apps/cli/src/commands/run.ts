import type { PluginHost } from '#plan';
import { tuneGarbageCollection } from '#threads';
import { usageError } from '../exit.js';
import { resolveInput, type InputFile } from '../files/input-files.js';
import { makeOutputFolder, refuseOverwriting } from '../files/output-folder.js';
import type { SandboxOptions } from '../plugins/sandbox-settings.js';
import { readQueries, type QueryText } from '../files/query-files.js';
import { planJobs, resolveInputs, type RunInputs, type RunJob, type JobOptions } from '../run/jobs.js';
import { loadDatasets, type DatasetOptions } from '../run/local-datasets.js';
import { runJobs } from '../run/run-jobs.js';
import type { FileStream } from '../run/streams.js';
import { requirePrintable } from '../terminal/print.js';

const HEAP_GROWTH_PERCENT = 40;

interface RunOptions extends SandboxOptions, DatasetOptions, JobOptions {
  readonly expression?: readonly string[];
  readonly plugin?: readonly string[];
}

function checkOutputs(jobs: readonly RunJob[], inputs: readonly InputFile[], options: RunOptions): void {
  const { schema = [], region = [] } = options;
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
  const outputPaths = jobs.flatMap(({ outputPath }) => outputPath ?? []);
  refuseOverwriting(outputPaths, [
    ...inputs.map(({ path }) => path),
    ...jobs.map(({ queryText }) => queryText.origin),
    ...[...schema, ...region].map(([, path]) => path),
  ]);
}

/** Interrupts the planning of a query that calls a plugin while the plugins are not loaded yet. */
class PluginsNeeded extends Error {}

/** Plans the jobs. The sandbox takes longer to load than many queries take to run, so it is loaded only on demand. */
async function planWithPlugins(
  queryTexts: readonly QueryText[],
  inputs: RunInputs,
  options: RunOptions,
): Promise<{ jobs: RunJob[]; host?: PluginHost }> {
  const unloaded = (): never => {
    throw new PluginsNeeded();
  };
  try {
    if (!options.plugin) return { jobs: planJobs(queryTexts, inputs, options, unloaded) };
  } catch (error) {
    if (!(error instanceof PluginsNeeded)) throw error;
  }
  const { LocalPlugins, readPlugins } = await import('../plugins/local-plugins.js');
  const { library, host } = new LocalPlugins(await readPlugins(options.plugin ?? [], options), options);
  return { jobs: planJobs(queryTexts, inputs, options, library), host };
}

/** Splits the jobs into groups that have no stream in common, in the order of the streams. */
function groupByStreams(jobs: readonly RunJob[], streams: readonly FileStream[]): RunJob[][] {
  const left = new Set(jobs);
  const groups = streams.map((first) => {
    const group: RunJob[] = [];
    const reached = new Set([first]);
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
  const queryTexts = readQueries(paths, options.expression);
  const inputs = await resolveInputs(queryTexts, options);
  const { jobs, host } = await planWithPlugins(queryTexts, inputs, options);
  const catalogFiles = (options.catalog ?? []).flatMap(([, path]) => resolveInput(path));
  const files = [...inputs.streams.flatMap((stream) => stream.files), ...catalogFiles];
  checkOutputs(jobs, files, options);
  const datasets = await loadDatasets(jobs, options);
  if (options.out !== undefined) makeOutputFolder(options.out, files);
  tuneGarbageCollection(HEAP_GROWTH_PERCENT);
  for (const group of groupByStreams(jobs, inputs.streams)) await runJobs(group, datasets, host);
}
