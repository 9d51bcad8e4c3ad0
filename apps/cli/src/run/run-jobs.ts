import { describeProblem, requireOneSpelling, type Datasets } from '#operators';
import { QueryError, type PluginHost } from '#plan';
import { BoundedRun, QueryFailure, type BoundedInput } from '#scheduler';
import { CommandError, EXIT } from '../exit.js';
import { blaming, queryFailure } from '../query-files.js';
import { warn } from '../terminal/report.js';
import { fileInput } from './file-input.js';
import { JobOutput } from './job-output.js';
import type { Job } from './jobs.js';
import { SpillFile } from './spill-file.js';

function explainFailure({ source }: Job, cause: Error): Error {
  if (cause instanceof QueryError) return queryFailure(source, cause.message, cause.place);
  // A full disk or a closed pipe is not the query's fault.
  return 'syscall' in cause ? cause : new CommandError(`${source.origin}: ${cause.message}`);
}

function report(run: BoundedRun, inputs: readonly BoundedInput[], jobs: readonly Job[]): void {
  const seen = inputs.map((input) => ({ stream: input.stream, fields: run.reportOnInput(input).fields }));
  for (const { stream, fields } of seen)
    for (const { source, query } of jobs) blaming(source, () => requireOneSpelling(query, fields, stream));
  for (const { stream, fields } of seen) if (fields.length === 0) warn(`the stream "${stream}" has no items.`);
  for (const [index, { source }] of jobs.entries()) {
    const { unseen, problems } = run.reportOnQuery(index);
    for (const message of [...unseen, ...problems.map(describeProblem)]) warn(`${source.origin}: ${message}`);
    if (problems.length > 0) process.exitCode = EXIT.rejected;
  }
}

/** Runs jobs in one pass over their streams. After a fault in the input, the results so far are still written. */
export async function runJobs(jobs: readonly Job[], datasets: Datasets, host?: PluginHost): Promise<void> {
  const streams = [...new Set(jobs.flatMap((job) => job.streams))];
  const inputs = streams.map((stream) => fileInput(stream, jobs));
  const queries = jobs.map((job) => ({
    query: job.query,
    inputs: job.streams.map((stream) => inputs[streams.indexOf(stream)]),
    outputs: [new JobOutput(job)],
  }));
  const store = new SpillFile();
  const run = new BoundedRun(queries, { datasets, host, store });
  try {
    await run.run();
  } catch (error) {
    throw error instanceof QueryFailure ? explainFailure(jobs[error.index], error.cause) : error;
  } finally {
    store.close();
  }
  report(run, inputs, jobs);
}
