import { NewerFormat } from '#common';
import type { PluginHost } from '#plan';
import { createHost } from './host/host.js';
import { codeOf, sdkMisfit, unpackFiles, type PluginCode } from './package.js';
import type { PluginJob, JobReply } from './protocol.js';
import type { SandboxSettings } from './settings.js';
import { WorkerPool, type Affinity } from './pool/worker-pool.js';

/** A plugin's log has the lines that it has printed, its stack traces, and the reasons why it was stopped. */
export const LOG_KINDS = ['log', 'threw', 'stopped'] as const;
type OnLog = (hash: string, kind: (typeof LOG_KINDS)[number], line: string, owner?: string) => void;

const TRACES_LOGGED_PER_JOB = 10;

interface LoadedPlugin {
  readonly plugin: PluginCode;
  /** Why a plugin from a later release can't run. It is refused only when called, so the peer's other work goes on. */
  readonly misfit?: string;
  usedMs: number;
}

/** Runs the plugins of one peer, or of one command. */
export class Sandbox {
  readonly #pool: WorkerPool;
  readonly #loaded = new Map<string, LoadedPlugin>();

  constructor(
    private readonly settings: SandboxSettings,
    private readonly onLog: OnLog = () => {},
  ) {
    this.#pool = new WorkerPool(settings);
  }

  has(hash: string): boolean {
    return this.#loaded.has(hash);
  }

  /** Registers a plugin. No worker starts before there is work for it. */
  load(plugin: PluginCode, misfit?: string): void {
    if (!this.has(plugin.hash)) this.#loaded.set(plugin.hash, { plugin, misfit, usedMs: performance.now() });
  }

  /** Loads a package from the metastore. It is filed under its own hash, so that no other code can run in its name. */
  async loadStored(base64: string): Promise<void> {
    const files = await unpackFiles(Buffer.from(base64, 'base64'));
    const { starglobe } = JSON.parse(files.packageJson) as { starglobe: { sdk: string } };
    this.load(codeOf(files), sdkMisfit(starglobe.sdk));
  }

  /** Drops the plugins that have been neither `kept` nor run for this long. */
  unload(kept: readonly string[], idleMs: number): void {
    for (const [hash, loaded] of this.#loaded) {
      if (kept.includes(hash)) loaded.usedMs = performance.now();
      else if (performance.now() - loaded.usedMs >= idleMs) this.#loaded.delete(hash);
    }
  }

  /** Gives a host for queries that run in this thread, and without other peers' help. */
  host(): PluginHost {
    return createHost({
      run: (...job) => this.run(...job),
      capacityFor: (hash) => Promise.resolve({ workers: this.workersFor(hash), helpers: [] }),
    });
  }

  /** Says how many of a plugin's jobs run at once. Throws if the plugin can't be run. */
  workersFor(hash: string): number {
    this.#find(hash);
    return this.settings.workers;
  }

  async run(hash: string, job: PluginJob, affinity?: Affinity): Promise<JobReply> {
    const reply = await this.#pool.run(this.#find(hash).plugin, job, affinity);
    const { log = [], traces = [], failure } = reply.report;
    for (const line of log) this.onLog(hash, 'log', line, job.owner);
    for (const trace of traces.slice(0, TRACES_LOGGED_PER_JOB)) this.onLog(hash, 'threw', trace, job.owner);
    if (failure !== undefined) this.onLog(hash, 'stopped', failure, job.owner);
    return reply;
  }

  /** Ends the workers. Call it when no job is running. */
  close(): Promise<void> {
    return this.#pool.stop();
  }

  #find(hash: string): LoadedPlugin {
    const loaded = this.#loaded.get(hash);
    if (!loaded) throw new Error(`the plugin ${hash} is not loaded`);
    if (loaded.misfit !== undefined) throw new NewerFormat(loaded.misfit);
    loaded.usedMs = performance.now();
    return loaded;
  }
}
