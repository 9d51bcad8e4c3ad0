import { availableParallelism } from 'node:os';

/** What the hub's operator can change. */
export interface SandboxSettings {
  /** For one item, call or part. */
  readonly seconds: number;
  /** For each worker. */
  readonly megabytes: number;
  /** For each plugin. */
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
