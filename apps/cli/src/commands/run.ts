import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { declaredSchemaOf, type OutputFormat } from '#formats';
import { QueryError, scansOf, suggest, withTiming, type Scan } from '#plan';
import { compileQuery, type PluginLibrary } from '#query';
import { usageError } from '../exit.js';
import { readText, resolveInput } from '../input-files.js';
import { refuseOverwriting } from '../output-files.js';
import type { LocalPlugins } from '../plugins/local-plugins.js';
import type { SandboxOptions } from '../plugins/sandbox-settings.js';
import type { Named } from '../program/option-values.js';
import { blaming, readQueries, type QueryText } from '../query-files.js';
import { loadDatasets, type DatasetOptions } from '../run/local-datasets.js';
import { runPass, type Job, type Stream } from '../run/pass.js';
import { requirePrintable } from '../terminal/print.js';

export interface RunOptions extends SandboxOptions, DatasetOptions {
  readonly expression?: readonly string[];
  readonly stream: Named<string>;
  readonly schema?: Named<string>;
  readonly lateness?: Named<number>;
  readonly plugin?: readonly string[];
  readonly format: OutputFormat;
  readonly out?: string;
}

function resolveStreams({ stream, schema = [], lateness = [] }: RunOptions): Stream[] {
  const names = [...new Set(stream.map(([name]) => name))];
  const [stray] = [...schema, ...lateness].find(([name]) => !names.includes(name)) ?? [];
  if (stray !== undefined) throw usageError(`No --stream is named "${stray}".${suggest(stray, names)}`);
  return names.map((name) => {
    const schemaPath = new Map(schema).get(name);
    const files = stream.filter(([other]) => other === name).flatMap(([, path]) => resolveInput(path));
    return {
      name,
      files,
      schema:
        schemaPath === undefined ? undefined : declaredSchemaOf({ name, schema: readText(schemaPath) }, schemaPath),
      lateness: new Map(lateness).get(name),
    };
  });
}

function planJob(
  source: QueryText,
  streams: readonly Stream[],
  { out, format }: RunOptions,
  plugins?: PluginLibrary,
): Job {
  const query = compileQuery(source.text, plugins);
  const names = streams.map(({ name }) => name);
  const find = ({ stream: name, at }: Pick<Scan, 'stream' | 'at'>): Stream => {
    if (names.includes(name)) return streams[names.indexOf(name)];
    throw new QueryError(
      `There is no stream "${name}". Give it with --stream ${name}=PATH.${suggest(name, names)}`,
      at,
    );
  };
  return {
    source,
    streams: scansOf(query.plan).map(find),
    query: withTiming(query, (stream) => find({ stream })),
    outputPath: out === undefined ? undefined : join(out, `${source.stem}.${format}`),
  };
}

function checkOutputs(
  jobs: readonly Job[],
  streams: readonly Stream[],
  { schema = [], catalog = [], region = [] }: RunOptions,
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
      ...streams.flatMap(({ files }) => files.map(({ path }) => path)),
      ...jobs.map(({ source }) => source.origin),
      ...[...schema, ...region].map(([, path]) => path),
      ...catalog.flatMap(([, path]) => resolveInput(path)).map(({ path }) => path),
    ],
  );
}

/** The sandbox takes longer to load than many a query to run, so it is only loaded for those that may call a plugin. */
async function openPlugins(sources: readonly QueryText[], options: RunOptions): Promise<LocalPlugins | undefined> {
  if (!options.plugin && !sources.some(({ text }) => /\b(?:ext|plugin):/.test(text))) return undefined;
  const { LocalPlugins, readPlugins } = await import('../plugins/local-plugins.js');
  return new LocalPlugins(await readPlugins(options.plugin ?? [], options), options);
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
  if (options.out === undefined) requirePrintable(options.format);
  const sources = readQueries(paths, options.expression ?? []);
  const streams = resolveStreams(options);
  const plugins = await openPlugins(sources, options);
  const jobs = sources.map((source) => blaming(source, () => planJob(source, streams, options, plugins?.library)));
  checkOutputs(jobs, streams, options);
  const datasets = await loadDatasets(jobs, options);
  if (options.out !== undefined) mkdirSync(options.out, { recursive: true });
  for (const group of groupByStreams(jobs, streams)) await runPass(group, options.format, datasets, plugins?.host);
}
