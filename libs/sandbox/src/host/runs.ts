import { PluginStopped, type PluginOutcome, type PluginUse } from '#plan';
import { inMegabytes, PLUGIN_LIMITS } from '../limits.js';
import type { PluginJob, JobReply } from '../protocol.js';
import { bytesOf } from './tape.js';
import type { Affinity } from '../pool/worker-pool.js';

/** Runs a job of one plugin. */
export type Run = (job: PluginJob, affinity?: Affinity) => Promise<JobReply>;

export function pluginFailure({ plugin, signature }: PluginUse, error: Error): PluginStopped {
  const row = error instanceof PluginStopped ? error.row : undefined;
  return new PluginStopped(`ext:${signature.name}() of ${plugin} was stopped: ${error.message}`, row);
}

/** Tracks how long an export takes for a row, which decides how many rows go into a job. */
export class Pace {
  /** This is undefined until the export has run. */
  msPerRow: number | undefined;

  note({ ms }: JobReply, rows: number): void {
    this.msPerRow = Math.max(ms / Math.max(1, rows), (this.msPerRow ?? 0) / 4);
  }

  rowsIn(ms: number): number {
    return this.msPerRow === undefined ? 1 : Math.max(1, Math.floor(ms / this.msPerRow));
  }
}

/** Counts what a plugin gives for one batch of items, and throws past the limits. */
export class OutputMeter {
  #outputs = 0;
  #bytes = 0;

  add({ tape, report }: JobReply, outcomes: readonly (readonly PluginOutcome[])[]): void {
    const { batchOutputs, batchOutputBytes } = PLUGIN_LIMITS;
    for (const own of outcomes) this.#outputs += own.length;
    this.#bytes += bytesOf(tape) + (report.traces ?? []).reduce((sum, { length }) => sum + length, 0);
    if (this.#outputs > batchOutputs || this.#bytes > batchOutputBytes)
      throw new Error(
        `it gave more than ${batchOutputs} outputs or ${inMegabytes(batchOutputBytes)} for one batch of items`,
      );
  }
}
