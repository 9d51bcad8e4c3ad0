import { Injectable } from '@nestjs/common';
import type { ConnectorReport, Heartbeat, PipelineReport } from '#control';
import type { Progress } from '#records';
import type { PipelineRow } from '../catalogue/entities.js';
import { memberIdsOf } from '../catalogue/groups.js';
import { pipelinesOf, type Snapshot } from '../catalogue/snapshot.js';

interface Entry {
  readonly report: PipelineReport;
  /** Outlasts a hand-over, until the next owner reports. */
  readonly progress: Map<string, Progress>;
}

/** What the pipelines' owners last reported. Nothing here is stored: the peers say it all again to a new optimizer. */
@Injectable()
export class ReportBoard {
  readonly #entries = new Map<string, Entry>();
  readonly #connectors = new Map<string, ConnectorReport>();
  #writers = new Set<string>();
  #prunedFor: Snapshot | undefined;

  post({ pipelines, connectors }: Heartbeat, snapshot: Snapshot): void {
    const generations = new Map(pipelinesOf(snapshot).map(([{ id, generation }]) => [id, generation]));
    for (const report of pipelines.filter(({ id, generation }) => generations.get(id) === generation)) {
      const progress = this.#entries.get(report.id)?.progress ?? new Map<string, Progress>();
      for (const [subscription, latest] of Object.entries(report.progress)) {
        if (latest.emitted > (progress.get(subscription)?.emitted ?? 0)) this.#writers.add(subscription);
        progress.set(subscription, latest);
      }
      this.#entries.set(report.id, { report, progress });
    }
    for (const report of connectors.filter(
      ({ id, generation }) => snapshot.connectors.get(id)?.generation === generation,
    ))
      this.#connectors.set(report.id, { ...report, tally: report.tally ?? this.#connectors.get(report.id)?.tally });
    if (this.#prunedFor !== snapshot) this.#prune(snapshot);
  }

  /** Undefined until the owner of this generation has reported. */
  report({ id, generation }: PipelineRow): PipelineReport | undefined {
    const report = this.#entries.get(id)?.report;
    return report?.generation === generation ? report : undefined;
  }

  /** The last, which may be of an earlier generation. */
  connector(id: string): ConnectorReport | undefined {
    return this.#connectors.get(id);
  }

  isFenced(pipeline: PipelineRow): boolean {
    const report = this.#entries.get(pipeline.id)?.report ?? this.connector(pipeline.id);
    return report?.state === 'fenced' && report.generation === pipeline.generation;
  }

  progress(pipeline: string, subscription: string): Progress | undefined {
    return this.#entries.get(pipeline)?.progress.get(subscription);
  }

  /** The members that have reported new results since the last call. */
  takeWriters(): ReadonlySet<string> {
    const writers = this.#writers;
    this.#writers = new Set();
    return writers;
  }

  #prune(snapshot: Snapshot): void {
    const groups = new Map(pipelinesOf(snapshot).map(([{ id }, group]) => [id, group]));
    for (const [id, { progress }] of this.#entries) {
      const group = groups.get(id);
      const members = new Set(group && memberIdsOf(group));
      for (const subscription of progress.keys()) if (!members.has(subscription)) progress.delete(subscription);
      if (!groups.has(id)) this.#entries.delete(id);
    }
    for (const id of this.#connectors.keys()) if (!snapshot.connectors.has(id)) this.#connectors.delete(id);
    this.#prunedFor = snapshot;
  }
}
