import { closeSync, openSync, writeFileSync } from 'node:fs';
import { Structure, type Batch, type Field } from '#batch';
import { decodedFor, needOf } from '#containment';
import { createWriter, wantedBy, type Part, type Writer } from '#formats';
import {
  describeProblem,
  QueryRunner,
  requireKnownPaths,
  unseenPathWarnings,
  type Awaitable,
  type Datasets,
} from '#operators';
import { layoutOf, type PluginHost } from '#plan';
import { CommandError, EXIT } from '../exit.js';
import { isPipe, readFiles } from '../input-files.js';
import { blaming } from '../query-files.js';
import { print } from '../terminal/print.js';
import { warn } from '../terminal/report.js';
import type { Job } from './jobs.js';
import type { Stream } from './streams.js';

/** A job that has started to write. */
class Run {
  readonly runner: QueryRunner;
  readonly writer: Writer;
  readonly #file: number | undefined;

  constructor(
    readonly job: Job,
    datasets: Datasets,
    host?: PluginHost,
  ) {
    this.runner = new QueryRunner(job.query, undefined, host, () => datasets);
    this.writer = createWriter(job.format, layoutOf(job.query), {
      isLive: job.streams.some(({ files }) => files.some(isPipe)),
      warn: (message) => warn(`${job.source.origin}: ${message}`),
    });
    this.#file = job.outputPath === undefined ? undefined : openSync(job.outputPath, 'w');
  }

  /** Without a batch, the stream has ended. */
  async advance(stream: Stream, batch?: Batch): Promise<void> {
    for (const [index, own] of this.job.streams.entries()) {
      if (own !== stream) continue;
      const step = (): Awaitable<Batch> => (batch ? this.runner.push(batch, undefined, index) : this.runner.end(index));
      await this.output(await this.#written(step));
    }
  }

  /** Whether a join has read another stream less far. Reading that one first keeps the join small. */
  isAhead(stream: Stream): boolean {
    const { streams } = this.job;
    return streams.some(
      (own, index) => own === stream && this.runner.behind(index).some((other) => streams[other] !== stream),
    );
  }

  async output(bytes: Buffer): Promise<void> {
    if (this.#file === undefined) await print(bytes);
    else if (bytes.length > 0) writeFileSync(this.#file, bytes);
  }

  async close(): Promise<void> {
    for (const bytes of this.writer.close()) await this.output(bytes);
    if (this.#file !== undefined) closeSync(this.#file);
  }

  async #written(step: () => Awaitable<Batch>): Promise<Buffer> {
    try {
      return this.writer.write(await step());
    } catch (error) {
      throw new CommandError(`${this.job.source.origin}: ${(error as Error).message}`);
    }
  }
}

/** A stream's files, read one part at a time. */
class Reading {
  readonly structure = new Structure();
  /** Undefined at the end. */
  part: Part | undefined;
  readonly #parts: AsyncGenerator<Part>;

  constructor(
    readonly stream: Stream,
    jobs: readonly Job[],
  ) {
    const needs = jobs.flatMap(({ query, streams, format }) =>
      streams.flatMap((own, scan) => (own === stream ? [(format === 'tar' ? decodedFor : needOf)(query, scan)] : [])),
    );
    this.#parts = readFiles(stream.files, stream.name, stream.schema, undefined, wantedBy(needs));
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
    this.structure.absorb(value.fields ?? []);
    this.structure.observe(value.batch);
    this.part = value;
  }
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
  const runs = jobs.map((job) => new Run(job, datasets, host));
  try {
    for (const run of runs) await run.output(run.writer.head);
    for (const open = new Set(readings); open.size > 0;) {
      const behind = [...open].filter(({ stream }) => !runs.some((run) => run.isAhead(stream)));
      for (const reading of behind.length > 0 ? behind : open) {
        for (const run of runs) await run.advance(reading.stream, reading.part?.batch);
        if (reading.part) await reading.next();
        else open.delete(reading);
      }
    }
  } finally {
    for (const run of runs) await run.close();
  }
  report(readings, runs);
}
