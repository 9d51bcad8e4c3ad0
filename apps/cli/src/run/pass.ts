import { Structure, type Batch, type Field } from '#batch';
import { decodedFor, fieldsReadBy } from '#containment';
import { wantedBy, type Part } from '#formats';
import {
  describeProblem,
  QueryIndex,
  requireKnownPaths,
  requireOneSpelling,
  requireUnambiguousPaths,
  unseenPathWarnings,
  type Datasets,
} from '#operators';
import type { PluginHost } from '#plan';
import { EXIT } from '../exit.js';
import { isPipe, readFiles } from '../input-files.js';
import { blaming } from '../query-files.js';
import { warn } from '../terminal/report.js';
import type { Job } from './jobs.js';
import { Run } from './run.js';
import { SpillFile } from './spill-file.js';
import type { Stream } from './streams.js';

/** A query costs a little for each batch that it has a match in, so many queries get larger batches. */
const CROWD = { queries: 100, pageBytes: 2 ** 20 };

/** A stream's files, read one part at a time. */
class Reading {
  readonly structure = new Structure();
  /** Undefined at the end. */
  part: Part | undefined;
  readonly #parts: AsyncGenerator<Part>;

  constructor(
    readonly stream: Stream,
    private readonly jobs: readonly Job[],
  ) {
    const needs = jobs.flatMap(({ query, streams, format }) =>
      streams.flatMap((own, scan) =>
        own === stream ? [(format === 'tar' ? decodedFor : fieldsReadBy)(query, scan)] : [],
      ),
    );
    const pageBytes = needs.length >= CROWD.queries && !stream.files.some(isPipe) ? CROWD.pageBytes : undefined;
    const dropsPackets = jobs.every(({ format }) => format !== 'tar');
    const { files, name, schema } = stream;
    this.#parts = readFiles(files, name, { schema, pageBytes, wanted: wantedBy(needs), dropsPackets });
  }

  /** One file's header says nothing about the others. */
  get schema(): readonly Field[] {
    const { schema, files } = this.stream;
    return schema?.fields ?? (files.length === 1 ? this.part?.schema : undefined) ?? [];
  }

  /** Reads up to the first part that shows what the stream has. */
  async start(): Promise<void> {
    do await this.next();
    while (this.part?.batch.length === 0 && !this.part.schema);
  }

  async next(): Promise<void> {
    this.part = undefined;
    const { done, value } = (await this.#parts.next()) as IteratorResult<Part, undefined>;
    if (done) return;
    value.notes.forEach(warn);
    if (this.structure.absorbDeclared(value.fields ?? []))
      for (const { source, query } of this.jobs)
        blaming(source, () => requireUnambiguousPaths(query, this.structure.items, this.stream.name));
    this.structure.observe(value.batch);
    this.part = value;
  }
}

/** Gives a stream's batches to the runs that their items may pass, and its end to all. */
function feederOf(stream: Stream, runs: readonly Run[], datasets: Datasets): (batch?: Batch) => Promise<void> {
  const readers = runs.filter(({ job }) => job.streams.includes(stream));
  const index = new QueryIndex<Run>(datasets);
  for (const run of readers) index.add(run, run.job.query);
  return async (batch) => {
    for (const [run, rows] of batch ? index.route(batch) : readers.map((run) => [run] as const)) {
      const waiting = run.advance(stream, batch, rows);
      if (waiting) await waiting;
    }
  };
}

function requireOneSpellingOfNames(readings: readonly Reading[], jobs: readonly Job[]): void {
  for (const { stream, structure } of readings)
    for (const { source, query } of jobs)
      blaming(source, () => requireOneSpelling(query, structure.items, stream.name));
}

function report(readings: readonly Reading[], runs: readonly Run[]): void {
  for (const { stream, structure } of readings)
    if (structure.items.length === 0) warn(`the stream "${stream.name}" has no items.`);
  for (const { job, runner } of runs) {
    const problems = runner.problems.list().map(describeProblem);
    const unseen = readings.flatMap(({ stream, structure }) =>
      unseenPathWarnings(job.query, structure.items, stream.name),
    );
    for (const message of [...unseen, ...problems]) warn(`${job.source.origin}: ${message}`);
    if (problems.length > 0) process.exitCode = EXIT.rejected;
  }
}

/** Runs jobs in one pass over their streams, which take turns. After a fault in the input, the results so far are still written. */
export async function runPass(jobs: readonly Job[], datasets: Datasets, host?: PluginHost): Promise<void> {
  const readings = [...new Set(jobs.flatMap(({ streams }) => streams))].map((stream) => new Reading(stream, jobs));
  for (const reading of readings) {
    await reading.start();
    for (const { source, query } of jobs)
      blaming(source, () => requireKnownPaths(query, reading.schema, reading.stream.name));
  }
  const spill = new SpillFile();
  const runs = jobs.map((job) => new Run(job, datasets, spill, host));
  const joins = runs.filter(({ job }) => job.streams.length > 1);
  const feeds = new Map(readings.map((reading) => [reading, feederOf(reading.stream, runs, datasets)]));
  try {
    for (const run of runs) await run.start();
    for (const open = new Set(readings); open.size > 0;) {
      const behind = [...open].filter(({ stream }) => !joins.some((run) => run.isAhead(stream)));
      for (const reading of behind.length > 0 ? behind : open) {
        await feeds.get(reading)?.(reading.part?.batch);
        if (reading.part) await reading.next();
        else open.delete(reading);
      }
    }
  } finally {
    spill.close();
    for (const run of runs) await run.close();
  }
  requireOneSpellingOfNames(readings, jobs);
  report(readings, runs);
}
