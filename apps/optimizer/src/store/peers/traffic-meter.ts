import { Injectable } from '@nestjs/common';
import type { Heartbeat, MeteredTraffic, PipelineReport } from '#control';
import { addTraffic, NO_TRAFFIC, type Traffic } from '#plan';
import { linkKey, type Flow } from '#planner';
import { generationsOf, type Snapshot } from '../snapshot/snapshot.js';

const RATE_WINDOW_MS = 10_000;

class Counter {
  #total = NO_TRAFFIC;
  #recent: { readonly ms: number; readonly traffic: Traffic }[] = [];
  readonly #sinceMs = performance.now();

  add(traffic: Traffic): void {
    this.#total = addTraffic(this.#total, traffic);
    this.#recent = [...this.#inWindow(), { ms: performance.now(), traffic }];
  }

  read(): MeteredTraffic {
    const { items, bytes } = this.#inWindow().reduce((sum, { traffic }) => addTraffic(sum, traffic), NO_TRAFFIC);
    const seconds = Math.max(1000, Math.min(RATE_WINDOW_MS, performance.now() - this.#sinceMs)) / 1000;
    return { carried: this.#total, measured: { items: items / seconds, bytes: bytes / seconds } };
  }

  #inWindow(): { readonly ms: number; readonly traffic: Traffic }[] {
    return this.#recent.filter(({ ms }) => performance.now() - ms < RATE_WINDOW_MS);
  }
}

const UNUSED = new Counter();

function count(counters: Map<string, Counter>, key: string, traffic: Traffic): void {
  const counter = counters.get(key) ?? new Counter();
  counters.set(key, counter);
  counter.add(traffic);
}

/**
 * Adds up what flows and links have carried, as their readers count it, and how long peers have computed. It starts
 * from zero when this optimizer takes the lead.
 */
@Injectable()
export class TrafficMeter {
  readonly #flows = new Map<string, Counter>();
  readonly #links = new Map<string, Counter>();
  readonly #busyMs = new Map<string, number>();
  /** Each pipeline's last report. Reports give totals, so a lost report loses nothing. */
  readonly #last = new Map<string, PipelineReport & { readonly incarnation: string }>();
  #snapshot: Snapshot | undefined;
  #flowsById = new Map<string, Flow>();
  /** The generations that ran before this optimizer led. Their first totals are not counted. */
  #inherited: ReadonlyMap<string, number> | undefined;

  post({ peer, incarnation, pipelines }: Heartbeat, snapshot: Snapshot): void {
    if (this.#snapshot !== snapshot) this.#follow(snapshot);
    const generations = generationsOf(snapshot);
    for (const report of pipelines.filter(({ id, generation }) => generations.get(id) === generation)) {
      const last = this.#last.get(report.id);
      this.#last.set(report.id, { ...report, incarnation });
      if (!last && this.#inherited?.get(report.id) === report.generation) continue;
      const before = last?.generation === report.generation && last.incarnation === incarnation ? last : undefined;
      this.#busyMs.set(peer, this.busyMsOf(peer) + report.busyMs - (before?.busyMs ?? 0));
      for (const [id, total] of Object.entries(report.traffic)) {
        const flow = this.#flowsById.get(id);
        const earlier = before?.traffic[id] ?? NO_TRAFFIC;
        if (!flow || total.bytes <= earlier.bytes) continue;
        const traffic = { items: total.items - earlier.items, bytes: total.bytes - earlier.bytes };
        count(this.#flows, id, traffic);
        if (flow.peer !== flow.to) count(this.#links, linkKey(flow.peer, flow.to), traffic);
      }
    }
  }

  ofFlow(id: string): MeteredTraffic {
    return (this.#flows.get(id) ?? UNUSED).read();
  }

  /** Gives a link's traffic by its `linkKey`. With `flows`, only what those flows have carried counts. */
  ofLinks(flows?: readonly Flow[]): (key: string) => MeteredTraffic {
    if (!flows) return (key) => (this.#links.get(key) ?? UNUSED).read();
    const sums = new Map<string, MeteredTraffic>();
    for (const { id, peer, to } of flows) {
      const own = this.ofFlow(id);
      const sum = sums.get(linkKey(peer, to));
      sums.set(linkKey(peer, to), {
        carried: addTraffic(own.carried, sum?.carried),
        measured: addTraffic(own.measured, sum?.measured),
      });
    }
    return (key) => sums.get(key) ?? UNUSED.read();
  }

  busyMsOf(peer: string): number {
    return this.#busyMs.get(peer) ?? 0;
  }

  #follow(snapshot: Snapshot): void {
    this.#snapshot = snapshot;
    this.#flowsById = new Map([...snapshot.routings.values()].flatMap((routing) => [...routing.flows]));
    for (const id of this.#flows.keys()) if (!this.#flowsById.has(id)) this.#flows.delete(id);
    for (const id of this.#last.keys()) if (!generationsOf(snapshot).has(id)) this.#last.delete(id);
    this.#inherited ??= generationsOf(snapshot);
  }
}
