import { addAbortListener } from 'node:events';
import type { DeliveriesSpec, DeliveryTallies } from '#control';
import type { Claim, Log } from '#log';
import { Checkpoint } from '#runtime';
import type { Connector } from '../connector.js';
import { Courier } from './courier.js';
import { SharedClaim } from './shared-claim.js';

/** Runs a connector's deliveries, each at its own pace. They have one checkpoint, so they fail and move together. */
export class Dispatch implements Connector {
  readonly #claim: SharedClaim;
  readonly #couriers = new Map<string, Courier>();

  constructor({ deliveries }: DeliveriesSpec, claim: Claim, log: Log) {
    this.#claim = new SharedClaim(claim);
    for (const spec of deliveries)
      this.#couriers.set(spec.id, new Courier(spec, new Checkpoint(this.#claim.partOf(spec)), log));
  }

  get tally(): DeliveryTallies {
    return Object.fromEntries(Array.from(this.#couriers, ([id, { tally }]) => [id, tally]));
  }

  async run(stop: AbortSignal, onWorking: () => void): Promise<void> {
    await this.#claim.dropOthers();
    onWorking();
    const runs = [...this.#couriers.values()].map((courier) => {
      const stopping = new AbortController();
      return { stopping, finished: courier.run(stopping.signal, onWorking) };
    });
    const stopAll = (): void => runs.forEach(({ stopping }) => stopping.abort());
    const listener = addAbortListener(stop, stopAll);
    try {
      await Promise.all(runs.map(({ finished }) => finished));
    } finally {
      listener[Symbol.dispose]();
      stopAll();
      await Promise.allSettled(runs.map(({ finished }) => finished));
    }
  }
}
