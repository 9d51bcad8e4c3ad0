import type { PipelineRunner } from '../pipelines/pipeline-runner.js';
import type { PipelineThread } from '../threads/pipeline-threads.js';

const PERIOD_MS = 2000;

/** Measures a peer's load: the share of the last period that its busiest thread worked. Pipelines split it by work. */
export class LoadMeter {
  peer = 0;
  #loads = new WeakMap<PipelineRunner, number>();
  /** The total busy time of each thread and pipeline at the start of the period. */
  readonly #busyMs = new WeakMap<object, number>();
  #start = performance.eventLoopUtilization();

  measure(runners: readonly PipelineRunner[], threads: readonly PipelineThread[]): void {
    const { active, idle, utilization } = performance.eventLoopUtilization(this.#start);
    const periodMs = active + idle;
    if (periodMs < PERIOD_MS) return;
    this.#start = performance.eventLoopUtilization();
    this.peer = Math.min(1, Math.max(utilization, ...threads.map((thread) => this.#takeBusyMs(thread) / periodMs)));
    const busy = runners.map((runner) => [runner, this.#takeBusyMs(runner.reports)] as const);
    const totalMs = busy.reduce((sum, [, ms]) => sum + ms, 0);
    this.#loads = new WeakMap(busy.map(([runner, ms]) => [runner, ms && (this.peer * ms) / totalMs]));
  }

  of(runner: PipelineRunner): number {
    return this.#loads.get(runner) ?? 0;
  }

  #takeBusyMs(part: { readonly busyMs: number }): number {
    const { busyMs } = part;
    const beforeMs = this.#busyMs.get(part) ?? 0;
    this.#busyMs.set(part, busyMs);
    return busyMs - beforeMs;
  }
}
