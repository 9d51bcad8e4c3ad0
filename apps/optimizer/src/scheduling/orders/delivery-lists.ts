import type { ListedDelivery } from '#control';
import { DeliveryIndex, publicIdOf, ShardedMap, type DeliveryRow, type Snapshot } from '../../store/index.js';
import type { ConnectorsService } from '../connectors.service.js';

/** Keeps each connector's list of deliveries. It looks only at the deliveries that a change can have affected. */
export class DeliveryLists {
  readonly #lists = new Map<string, ShardedMap<ListedDelivery>>();
  #snapshot: Snapshot | undefined;

  constructor(private readonly connectors: ConnectorsService) {}

  /** Returns undefined for a connector that is a source. */
  of(connector: string): ShardedMap<ListedDelivery> | undefined {
    return this.#lists.get(connector);
  }

  follow(snapshot: Snapshot): void {
    const changes = new Map<string, Map<string, ListedDelivery | undefined>>();
    for (const { id, pipeline } of this.#affected(snapshot)) {
      const row = snapshot.deliveries.get(id);
      const own = changes.get(pipeline) ?? new Map<string, ListedDelivery | undefined>();
      changes.set(pipeline, own.set(id, row && this.connectors.listed(row, snapshot)));
    }
    for (const [connector, own] of changes) {
      const list = (this.#lists.get(connector) ?? new ShardedMap<ListedDelivery>()).with(own);
      if (list.size > 0) this.#lists.set(connector, list);
      else this.#lists.delete(connector);
    }
    this.#snapshot = snapshot;
  }

  /** The deliveries to list anew. Each depends on its row, on its subscription's row, and on its owner's tokens. */
  #affected(snapshot: Snapshot): DeliveryRow[] {
    const former = this.#snapshot;
    const { deliveries, members, tokens } = snapshot;
    const changed = deliveries.changedSince(former?.deliveries ?? new DeliveryIndex());
    if (!former) return changed;
    if (former.tokens !== tokens) return [...changed, ...deliveries];
    const ids = members.changesSince(former.members).flatMap(({ after }) => after?.id ?? []);
    return [...changed, ...ids.flatMap((id) => deliveries.of(publicIdOf(id, snapshot)))];
  }
}
