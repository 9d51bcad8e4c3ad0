import type { PipelineRunner } from './pipeline-runner.js';
import type { PipelineThread } from './pipeline-threads.js';

const PERIOD_MS = 2000;

/** The share of the last period for which each of the peer's pipelines was busy, and its busiest thread. */
export class LoadMeter {
  peer = 0;
  #loads = new WeakMap<PipelineRunner, number>();
  /** The totals at the period's start. */
  readonly #busyMs = new WeakMap<object, number>();
  #start = performance.eventLoopUtilization();

  measure(runners: readonly PipelineRunner[], threads: readonly PipelineThread[]): void {
    const { active, idle, utilization } = performance.eventLoopUtilization(this.#start);
    const periodMs = active + idle;
    if (periodMs < PERIOD_MS) return;
    this.#start = performance.eventLoopUtilization();
    const loadOf = (part: { readonly busyMs: number }): number => {
      const { busyMs } = part;
      const load = (busyMs - (this.#busyMs.get(part) ?? 0)) / periodMs;
      this.#busyMs.set(part, busyMs);
      return Math.min(1, load);
    };
    this.peer = Math.max(utilization, ...threads.map(loadOf));
    this.#loads = new WeakMap(runners.map((runner) => [runner, loadOf(runner.reports)]));
  }

  of(runner: PipelineRunner): number {
    return this.#loads.get(runner) ?? 0;
  }
}
