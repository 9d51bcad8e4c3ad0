import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Structure, type Batch, type Field } from '#batch';
import { createWriter, schemaOfDtd, type OutputFormat, type Writer } from '#formats';
import { describeProblem, QueryRunner, requireKnownPaths, unseenPathWarnings } from '#operators';
import { QueryError, scanOf, suggest, withTiming, type Query } from '#plan';
import { compileQuery } from '#query';
import { CommandError, EXIT, usageError } from '../exit.js';
import { isPipe, readFiles, readText, resolveInput, type InputFile } from '../input-files.js';
import { refuseOverwriting } from '../output-files.js';
import { blaming, readQueries, type QueryText } from '../query-files.js';
import { print } from '../terminal/print.js';
import { warn } from '../terminal/report.js';

export type Named<Value> = readonly (readonly [name: string, value: Value])[];

export interface RunOptions {
  readonly expression?: readonly string[];
  readonly stream: Named<string>;
  readonly schema?: Named<string>;
  readonly lateness?: Named<number>;
  readonly format: OutputFormat;
  readonly out?: string;
}

interface Stream {
  readonly name: string;
  readonly files: readonly InputFile[];
  readonly schema?: readonly Field[];
  readonly lateness?: number;
}

interface Job {
  readonly source: QueryText;
  readonly stream: Stream;
  readonly query: Query;
  /** Undefined for standard output. */
  readonly outputPath?: string;
}

/** A job that has started to write. */
class Run {
  readonly runner: QueryRunner;
  readonly writer: Writer;
  readonly #file: number | undefined;

  constructor(
    readonly job: Job,
    format: OutputFormat,
  ) {
    this.runner = new QueryRunner(job.query);
    this.writer = createWriter(format, job.query, { isLive: job.stream.files.some(isPipe) });
    this.#file = job.outputPath === undefined ? undefined : openSync(job.outputPath, 'w');
  }

  advance(step: (runner: QueryRunner) => Batch): Promise<void> {
    try {
      return this.output(this.writer.write(step(this.runner)));
    } catch (error) {
      throw new CommandError(`${this.job.source.origin}: ${(error as Error).message}`);
    }
  }

  async output(bytes: Buffer): Promise<void> {
    if (this.#file === undefined) await print(bytes);
    else if (bytes.length > 0) writeFileSync(this.#file, bytes);
  }

  async close(): Promise<void> {
    await this.output(this.writer.end());
    if (this.#file !== undefined) closeSync(this.#file);
  }
}

function resolveStreams({ stream, schema = [], lateness = [] }: RunOptions): Stream[] {
  const names = [...new Set(stream.map(([name]) => name))];
  const [stray] = [...schema, ...lateness].find(([name]) => !names.includes(name)) ?? [];
  if (stray !== undefined) throw usageError(`No --stream is named "${stray}".${suggest(stray, names)}`);
  return names.map((name) => {
    const dtd = new Map(schema).get(name);
    const files = stream.filter(([other]) => other === name).flatMap(([, path]) => resolveInput(path));
    return {
      name,
      files,
      schema: dtd === undefined ? undefined : schemaOfDtd(readText(dtd), dtd),
      lateness: new Map(lateness).get(name),
    };
  });
}

function planJob(source: QueryText, streams: readonly Stream[], { out, format }: RunOptions): Job {
  const query = compileQuery(source.text);
  const { stream: name, at } = scanOf(query.plan);
  const stream = streams.find((candidate) => candidate.name === name);
  if (!stream)
    throw new QueryError(
      `There is no stream "${name}". Give it with --stream ${name}=PATH.${suggest(
        name,
        streams.map((other) => other.name),
      )}`,
      at,
    );
  return {
    source,
    stream,
    query: withTiming(query, stream),
    outputPath: out === undefined ? undefined : join(out, `${source.stem}.${format}`),
  };
}

function checkOutputs(jobs: readonly Job[], streams: readonly Stream[], { schema = [] }: RunOptions): void {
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
      ...schema.map(([, path]) => path),
    ],
  );
}

/** Runs all the queries of one stream in one pass. After a fault in the input, the results so far are still written. */
async function runStream({ name, files, schema }: Stream, jobs: readonly Job[], format: OutputFormat): Promise<void> {
  const structure = new Structure();
  let runs: Run[] | undefined;
  try {
    for await (const part of readFiles(files, name, schema)) {
      part.notes.forEach(warn);
      if (!runs && part.batch.length === 0 && !part.schema) continue;
      // One file's header says nothing about the others.
      runs ??= await startRuns(jobs, format, schema ?? (files.length === 1 ? part.schema : undefined));
      structure.observe(part.batch);
      for (const run of runs) await run.advance((runner) => runner.push(part.batch));
    }
    runs ??= await startRuns(jobs, format, schema);
    for (const run of runs) await run.advance((runner) => runner.end());
  } finally {
    for (const run of runs ?? []) await run.close();
  }
  if (structure.items.length === 0) warn(`the stream "${name}" has no items.`);
  for (const { job, runner } of runs) {
    const problems = runner.problems.list().map(describeProblem);
    for (const message of [...unseenPathWarnings(job.query, structure.items), ...problems])
      warn(`${job.source.origin}: ${message}`);
    if (problems.length > 0) process.exitCode = EXIT.rejected;
  }
}

async function startRuns(jobs: readonly Job[], format: OutputFormat, schema: readonly Field[] = []): Promise<Run[]> {
  for (const { source, query, stream } of jobs)
    blaming(source, () => requireKnownPaths(query, schema, `The stream "${stream.name}"`));
  const runs = jobs.map((job) => new Run(job, format));
  for (const run of runs) await run.output(run.writer.head);
  return runs;
}

export async function run(paths: readonly string[], options: RunOptions): Promise<void> {
  const sources = readQueries(paths, options.expression ?? []);
  const streams = resolveStreams(options);
  const jobs = sources.map((source) => blaming(source, () => planJob(source, streams, options)));
  checkOutputs(jobs, streams, options);
  if (options.out !== undefined) mkdirSync(options.out, { recursive: true });
  for (const stream of streams) {
    const own = jobs.filter((job) => job.stream === stream);
    if (own.length > 0) await runStream(stream, own, options.format);
  }
}
