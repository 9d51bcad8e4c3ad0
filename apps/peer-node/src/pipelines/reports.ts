import { isDeepStrictEqual } from 'node:util';
import type { ConnectorReport, DatasetLocation, DeliveryReports, PipelineReport, RunReport } from '#control';
import { addTraffic, type Traffic } from '#plan';
import { ProgressTable } from '#records';
import type { ConnectorStatus, Membership, StepReport } from '#runtime';

/** What a peer reports of one partition's queries, summed over their shared and isolated pipelines. */
export class QueryReports {
  busyMs = 0;
  #itemsRead = 0;
  readonly #traffic = new Map<string, Traffic>();
  /** How far each flow has been counted. A query that is isolated or rolled back reads records again, which count once. */
  readonly #countedUntil = new Map<string, number>();
  readonly #progress = new ProgressTable();
  readonly #unreported = new Set<string>();
  /** The position and the datasets of each pipeline, by its key. */
  readonly #positions = new Map<string, number | undefined>();
  readonly #datasets = new Map<string, readonly DatasetLocation[]>();

  add(pipeline: string, { progress, marks, detached = [], flowReads, itemsRead, busyMs, position }: StepReport): void {
    this.busyMs += busyMs;
    this.#itemsRead += itemsRead;
    this.#positions.set(pipeline, position);
    for (const read of flowReads) {
      if (read.end <= (this.#countedUntil.get(read.flow) ?? 0)) continue;
      this.#countedUntil.set(read.flow, read.end);
      this.#traffic.set(read.flow, addTraffic(this.#traffic.get(read.flow), read));
    }
    this.#progress.add(progress, marks, detached);
    for (const id of [...detached, ...progress.keys()]) this.#unreported.add(id);
  }

  noteDatasets(pipeline: string, sources: readonly DatasetLocation[]): void {
    this.#datasets.set(pipeline, sources);
  }

  forgetPipeline(pipeline: string): void {
    this.#positions.delete(pipeline);
    this.#datasets.delete(pipeline);
  }

  keepOnly({ members, routes }: Membership): void {
    const { reported } = this.#progress;
    const ids = new Set(members.map(({ id }) => id));
    for (const id of reported.keys()) if (!ids.has(id)) reported.delete(id);
    for (const byFlow of [this.#traffic, this.#countedUntil])
      for (const flow of byFlow.keys()) if (!routes?.segments[flow]) byFlow.delete(flow);
  }

  /** Makes the next report complete, for an optimizer that may have missed one. */
  repeat(): void {
    for (const id of this.#progress.reported.keys()) this.#unreported.add(id);
  }

  /** `ordered` lists the datasets that the queries should read. They are reported once no pipeline reads others. */
  take(ordered: readonly DatasetLocation[]): Omit<PipelineReport, keyof RunReport | 'load'> {
    const progress = [...this.#unreported].flatMap((id) => {
      const latest = this.#progress.reported.get(id);
      return latest ? [[id, latest] as const] : [];
    });
    this.#unreported.clear();
    const positions = [...this.#positions.values()].filter((position) => position !== undefined);
    const read = [...this.#datasets.values()];
    const isOutdated = (source: DatasetLocation): boolean => !ordered.some((own) => isDeepStrictEqual(own, source));
    return {
      busyMs: this.busyMs,
      traffic: Object.fromEntries(this.#traffic),
      itemsRead: this.#itemsRead,
      position: positions.length > 0 ? Math.min(...positions) : undefined,
      datasets: read.find((sources) => sources.some(isOutdated)) ?? read.at(0),
      progress: Object.fromEntries(progress),
      marks: this.#progress.marks,
    };
  }
}

/** What a peer reports of one generation of a connector. */
export class ConnectorReports {
  #latest: Omit<ConnectorReport, 'deliveries'>;
  #reported = '';
  readonly #deliveries: Record<string, DeliveryReports[string]> = {};
  #unreported: DeliveryReports = {};

  constructor(
    id: string,
    readonly generation: number,
  ) {
    this.#latest = { id, generation, state: 'opening' };
  }

  get trouble(): string | undefined {
    return this.#latest.trouble;
  }

  /** Records a status, and returns whether there is anything new to report. */
  add({ id, generation, state, trouble, report }: ConnectorStatus): boolean {
    const { stats = this.#latest.stats, deliveries = {} } = (report ?? {}) as Partial<ConnectorReport>;
    this.#latest = { id, generation, state, trouble, stats };
    for (const all of [this.#deliveries, this.#unreported]) Object.assign(all, deliveries);
    return this.#hasNews;
  }

  /** Makes the next report complete, with the latest reports of those deliveries that still exist. */
  repeat(deliveries: readonly { readonly id: string }[]): void {
    this.#reported = '';
    this.#unreported = Object.fromEntries(
      deliveries.map(({ id }) => [id, this.#deliveries[id]]).filter(([, own]) => own),
    ) as DeliveryReports;
  }

  /** Returns undefined if the report would be the same as the last. */
  take(): ConnectorReport | undefined {
    if (!this.#hasNews) return undefined;
    const deliveries = this.#unreported;
    this.#reported = JSON.stringify(this.#latest);
    this.#unreported = {};
    return { ...this.#latest, deliveries };
  }

  get #hasNews(): boolean {
    return this.#reported !== JSON.stringify(this.#latest) || Object.keys(this.#unreported).length > 0;
  }
}
