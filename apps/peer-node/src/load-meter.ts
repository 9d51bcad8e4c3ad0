import type { PipelineRunner } from './pipeline-runner.js';

const PERIOD_MS = 2000;

/** The share of its time that the peer, and each of its pipelines, was busy in the last period. */
export class LoadMeter {
  peer = 0;
  #pipelines = new Map<PipelineRunner, { busyMs: number; load: number }>();
  #start = performance.eventLoopUtilization();

  measure(runners: readonly PipelineRunner[]): void {
    const { active, idle, utilization } = performance.eventLoopUtilization(this.#start);
    if (active + idle < PERIOD_MS) return;
    this.#start = performance.eventLoopUtilization();
    this.peer = utilization;
    const loadOf = (runner: PipelineRunner): number =>
      Math.max(0, runner.busyMs - (this.#pipelines.get(runner)?.busyMs ?? 0)) / (active + idle);
    this.#pipelines = new Map(runners.map((runner) => [runner, { busyMs: runner.busyMs, load: loadOf(runner) }]));
  }

  of(runner: PipelineRunner): number {
    return this.#pipelines.get(runner)?.load ?? 0;
  }
}
