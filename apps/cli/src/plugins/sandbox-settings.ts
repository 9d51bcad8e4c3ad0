import { DEFAULT_SANDBOX, type SandboxSettings } from '#sandbox';

export interface SandboxOptions {
  readonly pluginSeconds?: number;
  readonly pluginMegabytes?: number;
  readonly pluginWorkers?: number;
  readonly trustPlugin?: readonly string[];
}

export function sandboxSettings(options: SandboxOptions): SandboxSettings {
  return {
    seconds: options.pluginSeconds ?? DEFAULT_SANDBOX.seconds,
    megabytes: options.pluginMegabytes ?? DEFAULT_SANDBOX.megabytes,
    workers: options.pluginWorkers ?? DEFAULT_SANDBOX.workers,
    trusted: options.trustPlugin ?? DEFAULT_SANDBOX.trusted,
  };
}
