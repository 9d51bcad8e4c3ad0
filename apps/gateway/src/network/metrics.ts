import { Injectable } from '@nestjs/common';
import { Counter, Gauge, Registry } from 'prom-client';
import type { NetworkAnswer } from './network-schemas.js';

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
  for (const { id, state, load } of network?.peers ?? []) {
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

/** This gateway's own counters. */
@Injectable()
export class Metrics {
  readonly #registry = new Registry();
  readonly #items = new Counter({
    registers: [this.#registry],
    name: 'starglobe_published_items_total',
    help: 'Items that this gateway acknowledged.',
    labelNames: ['stream'],
  });
  readonly #bytes = new Counter({
    registers: [this.#registry],
    name: 'starglobe_published_bytes_total',
    help: 'Their size, unzipped.',
    labelNames: ['stream'],
  });
  readonly #results = new Counter({
    registers: [this.#registry],
    name: 'starglobe_delivered_results_total',
    help: 'Results that this gateway sent.',
  });

  countPublished(stream: string, items: number, bytes: number): void {
    this.#items.inc({ stream }, items);
    this.#bytes.inc({ stream }, bytes);
  }

  countDelivered(results: number): void {
    this.#results.inc(results);
  }

  render(network: NetworkAnswer | undefined): Promise<string> {
    return Registry.merge([this.#registry, hubMetrics(network)]).metrics();
  }
}
