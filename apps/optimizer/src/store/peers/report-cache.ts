import { Injectable } from '@nestjs/common';
import type { ConnectorReport, DeliveryReport, Heartbeat, PipelineReport } from '#control';
import { ProgressTable, type MemberProgress } from '#records';
import type { DeliveryRow, PipelineRow } from '../entities.js';
import { membersIn } from '../snapshot/groups.js';
import { generationsOf, pipelinesOf, type Snapshot } from '../snapshot/snapshot.js';

/** Reports are pruned once there are this many times more than are needed, so that a single removal costs little. */
const PRUNING_RATIO = 2;

interface PipelineReports {
  readonly report: PipelineReport;
  /** The members' progress is kept through a hand-over, until the next peer reports. */
  readonly progress: ProgressTable;
}

/** The peers' latest reports. Nothing here is stored, since the peers say it all again to a new optimizer. */
@Injectable()
export class ReportCache {
  readonly #entries = new Map<string, PipelineReports>();
  readonly #connectors = new Map<string, ConnectorReport>();
  readonly #deliveries = new Map<string, DeliveryReport>();
  #writers = new Set<string>();
  #snapshot: Snapshot | undefined;

  post({ pipelines, connectors }: Heartbeat, snapshot: Snapshot): void {
    if (this.#snapshot !== snapshot) this.#follow(snapshot);
    const generations = generationsOf(snapshot);
    for (const report of pipelines.filter(({ id, generation }) => generations.get(id) === generation)) {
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

  /** A pipeline's last report, if that is of its present generation. */
  report({ id, generation }: PipelineRow): PipelineReport | undefined {
    const report = this.#entries.get(id)?.report;
    return report?.generation === generation ? report : undefined;
  }

  /** A connector's last report, which may be of an earlier generation. */
  connector(id: string): ConnectorReport | undefined {
    return this.#connectors.get(id);
  }

  /** A delivery's last report, which may be of an earlier generation or version. */
  delivery({ id }: DeliveryRow): DeliveryReport | undefined {
    return this.#deliveries.get(id);
  }

  isFenced(pipeline: PipelineRow): boolean {
    const report = this.#entries.get(pipeline.id)?.report ?? this.connector(pipeline.id);
    return report?.state === 'fenced' && report.generation === pipeline.generation;
  }

  progress(pipeline: string, subscription: string): MemberProgress | undefined {
    return this.#entries.get(pipeline)?.progress.get(subscription);
  }

  /** The members that have reported new results since the last call. */
  takeWriters(): ReadonlySet<string> {
    const writers = this.#writers;
    this.#writers = new Set();
    return writers;
  }

  #follow(snapshot: Snapshot): void {
    this.#snapshot = snapshot;
    for (const id of this.#entries.keys()) if (!generationsOf(snapshot).has(id)) this.#entries.delete(id);
    for (const [{ id }, group] of pipelinesOf(snapshot)) {
      const progress = this.#entries.get(id)?.progress.reported;
      if (!progress || progress.size <= PRUNING_RATIO * (group.members.length + group.flows.length)) continue;
      const members = new Set(membersIn(group).map((member) => member.id));
      for (const member of progress.keys()) if (!members.has(member)) progress.delete(member);
    }
    for (const id of this.#connectors.keys()) if (!snapshot.connectors.has(id)) this.#connectors.delete(id);
    if (this.#deliveries.size > PRUNING_RATIO * snapshot.deliveries.size)
      for (const id of this.#deliveries.keys()) if (!snapshot.deliveries.get(id)) this.#deliveries.delete(id);
  }
}
