import type { PluginHost } from '#plan';
import type { Job, Reply } from './protocol.js';
import { Pace, pluginFailure } from './runs.js';
import { Session } from './session.js';
import { Spreader, type Helper } from './spreader.js';
import type { Seat } from './worker-pool.js';

/** Where a host's jobs run. That may be in another thread than the host. */
interface JobRunner {
  run(hash: string, job: Job, seat?: Seat): Promise<Reply>;
  /** How many jobs of a plugin can run at once here, and the other peers that may take some. Throws if it can't be run. */
  capacityFor(hash: string): Promise<{ readonly workers: number; readonly helpers: readonly Helper[] }>;
}

/** By plugin and export, how long a row has taken in this thread. */
const paces = new Map<string, Pace>();

/** Turns a query's calls into jobs. */
export function createHost(runner: JobRunner): PluginHost {
  return {
    map: async (use, rows) => {
      const { hash, signature } = use;
      const key = `${hash} ${signature.name}`;
      const pace = paces.get(key) ?? new Pace();
      paces.set(key, pace);
      const hands = { ...(await runner.capacityFor(hash)), run: runner.run.bind(runner, hash) };
      return new Spreader(use, hands, pace).map(rows).catch((error: Error) => {
        throw pluginFailure(use, error);
      });
    },
    open: (use, saved) => new Session(use, runner.run.bind(runner, use.hash), saved),
  };
}
