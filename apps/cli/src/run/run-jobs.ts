import { describeProblem, requireOneSpelling, type Datasets } from '#operators';
import { QueryError, type PluginHost } from '#plan';
import { BoundedRun, QueryFailure, type BoundedInput } from '#scheduler';
import { CommandError, EXIT } from '../exit.js';
import { inQuery, queryFailure } from '../files/query-files.js';
import { warn } from '../terminal/report.js';
import { fileInput } from './file-input.js';
import { JobOutput } from './job-output.js';
import type { RunJob } from './jobs.js';
import { SpillFile } from './spill-file.js';

function explainFailure({ queryText }: RunJob, cause: Error): Error {
  if (cause instanceof QueryError) return queryFailure(queryText, cause.message, cause.place);
  // A full disk or a closed pipe is not the query's fault.
  return 'syscall' in cause ? cause : new CommandError(`${queryText.origin}: ${cause.message}`);
}

function report(run: BoundedRun, inputs: readonly BoundedInput[], jobs: readonly RunJob[]): void {
  const seen = inputs.map((input) => ({ stream: input.stream, fields: run.reportOnInput(input).fields }));
  for (const { stream, fields } of seen)
    for (const { queryText, query } of jobs) inQuery(queryText, () => requireOneSpelling(query, fields, stream));
  for (const { stream, fields } of seen) if (fields.length === 0) warn(`the stream "${stream}" has no items.`);
  for (const [index, { queryText }] of jobs.entries()) {
    const { unseen, problems } = run.reportOnQuery(index);
    for (const message of [...unseen, ...problems.map(describeProblem)]) warn(`${queryText.origin}: ${message}`);
    if (problems.length > 0) process.exitCode = EXIT.rejected;
  }
}

/** Runs jobs in one pass over their streams. After a fault in the input, the results so far are still written. */
export async function runJobs(jobs: readonly RunJob[], datasets: Datasets, host?: PluginHost): Promise<void> {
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
