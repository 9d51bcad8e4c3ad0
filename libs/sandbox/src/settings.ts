import { availableParallelism } from 'node:os';

/** What the hub's operator can change. */
export interface SandboxSettings {
  /** The time limit for one item, call or part. */
  readonly seconds: number;
  /** The memory limit of each worker. */
  readonly megabytes: number;
  /** The most workers that each plugin gets. */
  readonly workers: number;
  /** The hashes of the plugins that run natively. */
  readonly trusted: readonly string[];
}

export const DEFAULT_SANDBOX: SandboxSettings = {
  seconds: 10,
  megabytes: 512,
  workers: Math.min(8, availableParallelism()),
  trusted: [],
};
