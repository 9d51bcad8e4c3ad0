import type { ConnectorSpec, DatasetLocation } from '#control';
import type { Datasets } from '#operators';
import { withSharedParts, type ConnectorAssignment, type Member, type PipelineOrders, type Routes } from '#runtime';
import type { DatasetCache, DatasetUser } from './dataset-cache.js';
import type { OrdersChange } from './protocol.js';

export interface LoadedOrders extends PipelineOrders<ConnectorSpec> {
  /** The versions from which the membership's `datasets` were loaded. */
  readonly sources: readonly DatasetLocation[];
}

/** A thread's copy of a pipeline's orders. While new orders wait for a catalogue or region, the former ones hold. */
export class OrdersCopy implements DatasetUser {
  /** Undefined until the first orders are complete and their datasets are loaded. */
  current: LoadedOrders | undefined;
  readonly #members = new Map<string, Member>();
  #routes: Routes | undefined;
  #connectors: readonly ConnectorAssignment<ConnectorSpec>[] = [];
  #latest: OrdersChange | undefined;
  #loaded: { readonly key: string; readonly datasets: Datasets } | undefined;
  #waiting = new AbortController();

  constructor(
    private readonly cache: DatasetCache,
    readonly onFailure: DatasetUser['onFailure'],
  ) {}

  /** A signal that is aborted when `current` changes, or when `wake` is called. */
  get changed(): AbortSignal {
    if (this.#waiting.signal.aborted) this.#waiting = new AbortController();
    return this.#waiting.signal;
  }

  wake(): void {
    this.#waiting.abort();
  }

  /** Whether a member has been removed or halted by orders that are later than these. */
  isStoppedSince({ membership }: LoadedOrders, member: string): boolean {
    const later = this.current?.membership;
    if (!later || later === membership) return false;
    return !this.#members.has(member) || (later.halts?.[member] !== undefined && !membership.halts?.[member]);
  }

  apply(change: OrdersChange): void {
    for (const id of change.removed) this.#members.delete(id);
    for (const member of change.added) this.#members.set(member.id, withSharedParts(member));
    this.#routes = change.routes ?? this.#routes;
    const specs = new Map(this.#connectors.map(({ id, spec }) => [id, spec]));
    this.#connectors = change.connectors.map((order) => ({
      ...order,
      spec: order.spec ?? (specs.get(order.id) as ConnectorSpec),
    }));
    this.#latest = change;
    this.onLoad();
  }

  onLoad(): void {
    if (!this.#latest || this.#latest.isPartial) return;
    const { halts, horizon, moves, datasets: sources } = this.#latest;
    const datasets = this.#datasetsOf(sources);
    if (!datasets) return;
    const membership = { members: [...this.#members.values()], routes: this.#routes, halts, horizon, moves, datasets };
    this.current = { membership, connectors: this.#connectors, sources };
    this.wake();
  }

  close(): void {
    this.#latest = undefined;
    this.cache.use(this, []);
  }

  /** Returns the same object for as long as the sources are the same, so that its indexes are kept. */
  #datasetsOf(sources: readonly DatasetLocation[]): Datasets | undefined {
    const key = JSON.stringify(sources);
    const datasets = this.cache.use(this, sources);
    if (datasets && this.#loaded?.key !== key) this.#loaded = { key, datasets };
    return datasets && this.#loaded?.datasets;
  }
}
