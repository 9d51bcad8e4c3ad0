import { Injectable } from '@nestjs/common';
import type { ConnectorReport, DeliveryReport, Heartbeat, PipelineReport } from '#control';
import { ProgressTable, type Progress } from '#records';
import type { DeliveryRow, PipelineRow } from '../store/entities.js';
import { memberIdsOf } from '../store/groups.js';
import { pipelinesOf, type Snapshot } from '../store/snapshot.js';

/** What was removed is forgotten once it takes this many times the room of what is left, so that a removal costs little. */
const PRUNING_RATIO = 2;

interface Entry {
  readonly report: PipelineReport;
  /** Outlasts a hand-over, until the next owner reports. */
  readonly progress: ProgressTable;
}

/** What the pipelines' owners last reported. Nothing here is stored: the peers say it all again to a new optimizer. */
@Injectable()
export class ReportBoard {
  readonly #entries = new Map<string, Entry>();
  readonly #connectors = new Map<string, ConnectorReport>();
  readonly #deliveries = new Map<string, DeliveryReport>();
  #writers = new Set<string>();
  #snapshot: Snapshot | undefined;
  /** By pipeline, in that snapshot. */
  #generations = new Map<string, number>();

  post({ pipelines, connectors }: Heartbeat, snapshot: Snapshot): void {
    if (this.#snapshot !== snapshot) this.#follow(snapshot);
    for (const report of pipelines.filter(({ id, generation }) => this.#generations.get(id) === generation)) {
      const progress = this.#entries.get(report.id)?.progress ?? new ProgressTable();
      const news = Object.entries(report.progress);
      for (const [subscription, { emitted }] of news)
        if (emitted > (progress.reported.get(subscription)?.emitted ?? 0)) this.#writers.add(subscription);
      progress.add(news, report.marks);
      this.#entries.set(report.id, { report, progress });
    }
    for (const { deliveries = {}, ...report } of connectors) {
      if (snapshot.connectors.get(report.id)?.generation !== report.generation) continue;
      this.#connectors.set(report.id, { ...report, stats: report.stats ?? this.#connectors.get(report.id)?.stats });
      for (const [id, own] of Object.entries(deliveries))
        if (own) this.#deliveries.set(id, { ...own, stats: own.stats ?? this.#deliveries.get(id)?.stats });
    }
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

  /** The last, which may be of an earlier generation or version. */
  delivery({ id }: DeliveryRow): DeliveryReport | undefined {
    return this.#deliveries.get(id);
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

  #follow(snapshot: Snapshot): void {
    const pipelines = pipelinesOf(snapshot);
    this.#snapshot = snapshot;
    this.#generations = new Map(pipelines.map(([{ id, generation }]) => [id, generation]));
    for (const id of this.#entries.keys()) if (!this.#generations.has(id)) this.#entries.delete(id);
    for (const [{ id }, group] of pipelines) {
      const progress = this.#entries.get(id)?.progress.reported;
      if (!progress || progress.size <= PRUNING_RATIO * (group.members.length + group.flows.length)) continue;
      const members = new Set(memberIdsOf(group));
      for (const member of progress.keys()) if (!members.has(member)) progress.delete(member);
    }
    for (const id of this.#connectors.keys()) if (!snapshot.connectors.has(id)) this.#connectors.delete(id);
    if (this.#deliveries.size > PRUNING_RATIO * snapshot.deliveries.size)
      for (const id of this.#deliveries.keys()) if (!snapshot.deliveries.get(id)) this.#deliveries.delete(id);
  }
}
