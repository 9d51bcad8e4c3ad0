import { Injectable } from '@nestjs/common';
import { Counter, Gauge, Registry } from 'prom-client';
import { isAdmin, residentBytes, type Caller, type OwnerConsumption, type StreamInfo } from '#control';
import { addTraffic, type Traffic } from '#plan';
import { GatewaySettings } from '../gateway-settings.js';
import type { NetworkAnswer } from './network-schemas.js';
import type { Survey } from './network.service.js';

/** What the optimizer knows about the whole hub. */
function hubMetrics(network: NetworkAnswer | undefined): Registry {
  const registers = [new Registry()];
  new Gauge({ registers, name: 'starglobe_optimizer_up', help: 'Whether the optimizer answered this scrape.' }).set(
    network ? 1 : 0,
  );
  const peerUp = new Gauge({
    registers,
    name: 'starglobe_peer_up',
    help: 'Whether the peer is heard.',
    labelNames: ['peer'],
  });
  const peerLoad = new Gauge({
    registers,
    name: 'starglobe_peer_load',
    help: 'The share of its time that the peer is busy.',
    labelNames: ['peer'],
  });
  const peerMemory = new Gauge({
    registers,
    name: 'starglobe_peer_resident_memory_bytes',
    help: "The memory of the peer's process, without mapped files.",
    labelNames: ['peer'],
  });
  for (const { id, state, load, residentBytes } of network?.peers ?? []) {
    if (residentBytes !== undefined && state !== 'lost') peerMemory.set({ peer: id }, residentBytes);
    peerUp.set({ peer: id }, Number(state !== 'lost'));
    peerLoad.set({ peer: id }, load);
  }
  for (const unit of ['items', 'bytes'] as const) {
    const counter = new Counter({
      registers,
      name: `starglobe_link_${unit}_total`,
      help: `The ${unit} that the link has carried.`,
      labelNames: ['from', 'to'],
    });
    for (const { from, to, carried } of network?.links ?? []) counter.inc({ from, to }, carried[unit]);
  }
  const labelNames = ['pipeline', 'stream', 'partition'];
  const running = new Gauge({
    registers,
    labelNames,
    name: 'starglobe_pipeline_running',
    help: 'Whether the pipeline runs.',
  });
  const lag = new Gauge({
    registers,
    labelNames,
    name: 'starglobe_pipeline_lag_items',
    help: 'How far its slowest subscription is behind.',
  });
  const read = new Counter({
    registers,
    labelNames,
    name: 'starglobe_pipeline_read_items_total',
    help: 'Items read since its last hand-over.',
  });
  for (const pipeline of network?.pipelines ?? []) {
    const labels = { pipeline: pipeline.id, stream: pipeline.stream, partition: pipeline.partition ?? 'merge' };
    running.set(labels, Number(pipeline.running));
    lag.set(labels, pipeline.lag);
    read.inc(labels, pipeline.itemsRead);
  }
  const moves = new Counter({
    registers,
    name: 'starglobe_handovers_total',
    help: 'Hand-overs of pipelines, such as failovers, by reason.',
    labelNames: ['reason'],
  });
  for (const [reason, count] of Object.entries(network?.moves ?? {})) moves.inc({ reason }, count);
  return registers[0];
}

const OWNER_METRICS = [
  {
    key: 'cpuSeconds',
    name: 'cpu_seconds',
    help: "The time that the owner's present subscriptions have computed for.",
  },
  { key: 'memoryBytes', name: 'memory_bytes', help: "An estimate of what the owner's subscriptions hold in memory." },
  { key: 'resultBytes', name: 'result_bytes', help: "The size of the owner's stored results." },
] as const;

/** The operator's have an empty label. They are gauges, since they fall when a subscription is deleted. */
function addOwnerMetrics(registers: Registry[], owners: readonly OwnerConsumption[]): void {
  for (const { key, name, help } of OWNER_METRICS) {
    const gauge = new Gauge({ registers, name: `starglobe_owner_${name}`, help, labelNames: ['owner'] });
    for (const own of owners) gauge.set({ owner: own.owner ?? '' }, own[key]);
  }
}

/** This gateway's own counts. */
@Injectable()
export class Metrics {
  /** By topic, since a private stream's name may later be a public one's. */
  readonly #published = new Map<string, Traffic & { readonly stream: string }>();
  #results = 0;

  constructor(private readonly settings: GatewaySettings) {}

  countPublished({ name: stream, topic }: StreamInfo, items: number, bytes: number): void {
    this.#published.set(topic, { stream, ...addTraffic(this.#published.get(topic), { items, bytes }) });
  }

  countDelivered(results: number): void {
    this.#results += results;
  }

  /** `survey` is absent if the optimizer has not answered. */
  render(survey: Survey | undefined, owners: readonly OwnerConsumption[], caller: Caller): Promise<string> {
    const registers = [hubMetrics(survey?.answer)];
    addOwnerMetrics(registers, owners);
    const visible = new Set(survey?.topics);
    const shown = [...this.#published].filter(([topic]) => isAdmin(caller) || visible.has(topic));
    const helps = { items: 'Items that this gateway acknowledged.', bytes: 'Their size, unzipped.' };
    for (const unit of ['items', 'bytes'] as const) {
      const counter = new Counter({
        registers,
        name: `starglobe_published_${unit}_total`,
        help: helps[unit],
        labelNames: ['stream'],
      });
      for (const [, { stream, ...traffic }] of shown) counter.inc({ stream }, traffic[unit]);
    }
    if (isAdmin(caller)) this.#addProcessMetrics(registers);
    return registers[0].metrics();
  }

  /** These count all owners together, so only admins see them. */
  #addProcessMetrics(registers: Registry[]): void {
    new Counter({ registers, name: 'starglobe_delivered_results_total', help: 'Results that this gateway sent.' }).inc(
      this.#results,
    );
    new Gauge({
      registers,
      name: 'starglobe_resident_memory_bytes',
      help: "The memory of this gateway's process, without mapped files.",
    }).set(residentBytes());
    new Gauge({ registers, name: 'starglobe_memory_budget_bytes', help: 'The memory that this process may use.' }).set(
      this.settings.processMemoryBytes,
    );
  }
}
