import { EventEmitter, once } from 'node:events';
import type { ConnectorSpec, DatasetLocation } from '#control';
import type { ConnectorAssignment, Membership } from '#runtime';
import type { OrdersChange } from '../worker/protocol.js';

/** Copying more members at once would hold up the main thread. */
const MEMBERS_PER_CHANGE = 1000;

/** What one pipeline is to run. */
export interface ThreadOrders {
  readonly membership: Membership;
  readonly datasets: readonly DatasetLocation[];
  readonly connectors: readonly ConnectorAssignment<ConnectorSpec>[];
}

/** Tells a pipeline in a thread how its orders have changed. Changes that come while it is busy are combined. */
export class OrdersFeed {
  readonly #events = new EventEmitter();
  readonly #sentMembers = new Set<string>();
  #sent: ThreadOrders | undefined;
  #isPartial = false;

  constructor(private latest: ThreadOrders) {}

  follow(orders: ThreadOrders): void {
    this.latest = orders;
    this.#events.emit('change');
  }

  /** Waits for the next change. Returns undefined once the signal is aborted. */
  async next(signal: AbortSignal): Promise<OrdersChange | undefined> {
    if (this.#sent === this.latest && !this.#isPartial)
      await once(this.#events, 'change', { signal }).catch(() => undefined);
    return signal.aborted ? undefined : this.#takeChange();
  }

  #takeChange(): OrdersChange {
    const { membership, datasets, connectors } = this.latest;
    const { members, routes, halts, horizon, moves } = membership;
    const before = this.#sent;
    const ids = new Set(members.map(({ id }) => id));
    const removed = [...this.#sentMembers].filter((id) => !ids.has(id));
    const missing = members.filter(({ id }) => !this.#sentMembers.has(id));
    const added = missing.slice(0, MEMBERS_PER_CHANGE);
    for (const id of removed) this.#sentMembers.delete(id);
    for (const { id } of added) this.#sentMembers.add(id);
    this.#sent = this.latest;
    this.#isPartial = added.length < missing.length;
    const sentSpecs = new Set(before?.connectors.map(({ spec }) => spec));
    return {
      added,
      removed,
      isPartial: this.#isPartial,
      routes: routes === before?.membership.routes ? undefined : routes,
      halts,
      horizon,
      moves,
      datasets,
      connectors: connectors.map((order) => (sentSpecs.has(order.spec) ? { ...order, spec: undefined } : order)),
    };
  }
}
