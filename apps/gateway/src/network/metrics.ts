import { Injectable } from '@nestjs/common';
import { Counter, Gauge, Registry } from 'prom-client';
import { isAdmin, residentBytes, type Caller, type OwnerConsumption, type StreamInfo } from '#control';
import { addTraffic, type Traffic } from '#plan';
import { GatewaySettings } from '../gateway-settings.js';
import type { NetworkAnswer } from '../schemas/network-schemas.js';
import type { NetworkStatus } from './network-status.service.js';

/** The metrics of one scrape. Each scrape builds them anew, since they depend on what its caller may see. */
class Scrape extends Registry {
  gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    return new Gauge({ registers: [this], name: `starglobe_${name}`, help, labelNames });
  }

  counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ registers: [this], name: `starglobe_${name}`, help, labelNames });
  }
}

function addPeerMetrics(scrape: Scrape, peers: NetworkAnswer['peers'] = []): void {
  const up = scrape.gauge('peer_up', 'Whether the peer is heard.', ['peer']);
  const busy = scrape.gauge('peer_load', 'The share of its time that the peer is busy.', ['peer']);
  const memoryHelp = "The memory of the peer's process, without mapped files.";
  const memory = scrape.gauge('peer_resident_memory_bytes', memoryHelp, ['peer']);
  for (const { id, state, load, residentBytes } of peers) {
    if (residentBytes !== undefined && state !== 'lost') memory.set({ peer: id }, residentBytes);
    up.set({ peer: id }, Number(state !== 'lost'));
    busy.set({ peer: id }, load);
  }
}

function addLinkMetrics(scrape: Scrape, links: NetworkAnswer['links'] = []): void {
  for (const unit of ['items', 'bytes'] as const) {
    const counter = scrape.counter(`link_${unit}_total`, `The ${unit} that the link has carried.`, ['from', 'to']);
    for (const { from, to, carried } of links) counter.inc({ from, to }, carried[unit]);
  }
}

function addPipelineMetrics(scrape: Scrape, network: NetworkAnswer | undefined): void {
  const labelNames = ['pipeline', 'stream', 'partition'];
  const running = scrape.gauge('pipeline_running', 'Whether the pipeline runs.', labelNames);
  const lag = scrape.gauge('pipeline_lag_items', 'How far its slowest subscription is behind.', labelNames);
  const read = scrape.counter('pipeline_read_items_total', 'Items read since its last hand-over.', labelNames);
  for (const pipeline of network?.pipelines ?? []) {
    const labels = { pipeline: pipeline.id, stream: pipeline.stream, partition: pipeline.partition ?? 'merge' };
    running.set(labels, Number(pipeline.running));
    lag.set(labels, pipeline.lag);
    read.inc(labels, pipeline.itemsRead);
  }
  const moves = scrape.counter('handovers_total', 'Hand-overs of pipelines, such as failovers, by reason.', ['reason']);
  for (const [reason, count] of Object.entries(network?.moves ?? {})) moves.inc({ reason }, count);
}

/** These are gauges, since they fall when a subscription is deleted. The operator's label is empty. */
function addOwnerMetrics(scrape: Scrape, owners: readonly OwnerConsumption[]): void {
  const add = (key: 'cpuSeconds' | 'memoryBytes' | 'resultBytes', name: string, help: string): void => {
    const gauge = scrape.gauge(name, help, ['owner']);
    for (const consumption of owners) gauge.set({ owner: consumption.owner ?? '' }, consumption[key]);
  };
  add('cpuSeconds', 'owner_cpu_seconds', "The time that the owner's present subscriptions have computed for.");
  add('memoryBytes', 'owner_memory_bytes', "An estimate of what the owner's subscriptions hold in memory.");
  add('resultBytes', 'owner_result_bytes', "The size of the owner's stored results.");
}

/** Counts what passes through this gateway, and renders it for Prometheus beside what the optimizer knows. */
@Injectable()
export class Metrics {
  /** The counts are kept by topic, since a private stream's name may later be given to a public stream. */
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
  render(status: NetworkStatus | undefined, owners: readonly OwnerConsumption[], caller: Caller): Promise<string> {
    const scrape = new Scrape();
    scrape.gauge('optimizer_up', 'Whether the optimizer answered this scrape.').set(status ? 1 : 0);
    addPeerMetrics(scrape, status?.answer.peers);
    addLinkMetrics(scrape, status?.answer.links);
    addPipelineMetrics(scrape, status?.answer);
    addOwnerMetrics(scrape, owners);
    const visible = new Set(status?.topics);
    const shown = [...this.#published].filter(([topic]) => isAdmin(caller) || visible.has(topic));
    const helps = { items: 'Items that this gateway acknowledged.', bytes: 'Their size, unzipped.' };
    for (const unit of ['items', 'bytes'] as const) {
      const counter = scrape.counter(`published_${unit}_total`, helps[unit], ['stream']);
      for (const [, { stream, ...traffic }] of shown) counter.inc({ stream }, traffic[unit]);
    }
    if (isAdmin(caller)) this.#addProcessMetrics(scrape);
    return scrape.metrics();
  }

  /** These metrics count all owners together, so only admins see them. */
  #addProcessMetrics(scrape: Scrape): void {
    const memoryHelp = "The memory of this gateway's process, without mapped files.";
    scrape.counter('delivered_results_total', 'Results that this gateway sent.').inc(this.#results);
    scrape.gauge('resident_memory_bytes', memoryHelp).set(residentBytes());
    scrape.gauge('memory_budget_bytes', 'The memory that this process may use.').set(this.settings.processMemoryBytes);
  }
}
