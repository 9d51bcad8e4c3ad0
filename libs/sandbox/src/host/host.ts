import type { PluginHost } from '#plan';
import type { PluginJob, JobReply } from '../protocol.js';
import { Pace, pluginFailure } from './runs.js';
import { OperatorSession } from './session.js';
import { Spreader, type Helper } from './spreader.js';
import type { Affinity } from '../pool/worker-pool.js';

/** Runs a host's jobs, possibly in another thread than the host's. */
interface JobRunner {
  run(hash: string, job: PluginJob, affinity?: Affinity): Promise<JobReply>;
  /** Says how many of a plugin's jobs can run here at once, and which peers may help. Throws if it can't be run. */
  capacityFor(hash: string): Promise<{ readonly workers: number; readonly helpers: readonly Helper[] }>;
}

/** How long a row has taken in this thread, for each plugin and export. */
const paces = new Map<string, Pace>();

/** Turns a query's calls into jobs. */
export function createHost(runner: JobRunner): PluginHost {
  return {
    map: async (use, rows) => {
      const { hash, signature } = use;
      const key = `${hash} ${signature.name}`;
      const pace = paces.get(key) ?? new Pace();
      paces.set(key, pace);
      const executors = { ...(await runner.capacityFor(hash)), run: runner.run.bind(runner, hash) };
      return new Spreader(use, executors, pace).map(rows).catch((error: Error) => {
        throw pluginFailure(use, error);
      });
    },
    open: (use, saved) => new OperatorSession(use, runner.run.bind(runner, use.hash), saved),
  };
}
