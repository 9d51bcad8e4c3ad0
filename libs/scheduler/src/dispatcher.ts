import type { Batch } from '#batch';
import { BoundedCache, oncePerObject } from '#common';
import { wantedBy, type Wanted } from '#formats';
import { NO_ROW_NUMBERS, QueryIndex, type Datasets } from '#operators';
import type { FieldsRead, Query } from '#plan';

/** A query or other work that reads one stream. */
export interface Consumer {
  /** The query by which an index may pick the consumer's rows. Without one, the consumer gets all rows. */
  readonly filter: Query | undefined;
  /** Whether the consumer must also be told of a batch in which the index finds no row for it. */
  readonly needsEveryBatch: boolean;
  /** The fields that the consumer reads. They must not change. */
  needs(): readonly FieldsRead[];
}

/** The consumers that have to see a batch, each with its rows unless that is all of them. */
export type RowsByConsumer<Own> = Map<Own, Int32Array | undefined>;

const knownNeeds = new BoundedCache<readonly FieldsRead[]>(1000);
const SHARED_CHARACTERS_MAX = 20_000;

/** Consumers that read the same fields get the same object. */
const needsOf = oncePerObject((consumer: Consumer): readonly FieldsRead[] => {
  const needs = consumer.needs().map(({ columns, steps }) => ({ columns, steps }));
  const key = JSON.stringify(needs);
  return key.length > SHARED_CHARACTERS_MAX ? needs : knownNeeds.get(key, () => needs);
});

/** Lets the consumers at one position of a stream share its parse, and gives each only the items it may pass. */
export class Dispatcher<Own extends Consumer> {
  /** The fields to parse. It stays the same object while the consumers stay, since readers cache by it. */
  wanted: Wanted = wantedBy([]);
  #consumers: readonly Own[] = [];
  #index: QueryIndex<Own>;
  #ofEveryBatch: readonly Own[] = [];

  constructor(datasets: Datasets) {
    this.#index = new QueryIndex(datasets);
  }

  follow(consumers: readonly Own[], datasets: Datasets): void {
    const known = this.#consumers;
    if (datasets !== this.#index.datasets && !datasets.equals(this.#index.datasets))
      this.#index = new QueryIndex(datasets);
    else if (known.length === consumers.length && known.every((consumer, i) => consumer === consumers[i])) return;
    const index = this.#index;
    const present = new Set(consumers);
    for (const consumer of index.owners) if (!present.has(consumer)) index.delete(consumer);
    for (const consumer of consumers) if (consumer.filter && !index.has(consumer)) index.add(consumer, consumer.filter);
    this.#ofEveryBatch = consumers.filter((consumer) => !consumer.filter || consumer.needsEveryBatch);
    this.#consumers = consumers;
    this.wanted = wantedBy([...new Set(consumers.map(needsOf))].flat());
  }

  /** Whether any consumer has a filter, so that `dispatch` may give it fewer rows. */
  get hasFilters(): boolean {
    return this.#index.size > 0;
  }

  dispatch(batch: Batch): RowsByConsumer<Own> {
    if (!this.hasFilters || batch.length === 0) return this.toAll();
    const dispatch: RowsByConsumer<Own> = this.#index.route(batch);
    for (const [consumer, rows] of dispatch) if (rows?.length === batch.length) dispatch.set(consumer, undefined);
    for (const consumer of this.#ofEveryBatch)
      if (!dispatch.has(consumer)) dispatch.set(consumer, consumer.filter && NO_ROW_NUMBERS);
    return dispatch;
  }

  toAll(): RowsByConsumer<Own> {
    return new Map(this.#consumers.map((consumer) => [consumer, undefined]));
  }
}
