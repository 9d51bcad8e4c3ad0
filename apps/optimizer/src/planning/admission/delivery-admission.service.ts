import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { sinkTypeOf } from '#connectors';
import { Refusal, type Delivery, type RequestOf } from '#control';
import { Log, type TopicSpec } from '#log';
import { requireQuota } from '../../access/index.js';
import { OptimizerSettings } from '../../common/index.js';
import {
  draftConnector,
  findGroupOf,
  findSubscriptionRow,
  identityOf,
  Metastore,
  PipelineRow,
  PreparationService,
  saveDeliveries,
  sharingKeyOfGroup,
  sharingKeyOfOwner,
  TopicsService,
} from '../../store/index.js';
import type { DeliveryIndex, DeliveryRow, PipelineGroup, Preparation, Snapshot } from '../../store/index.js';
import { checkNames } from './delivery-names.js';

const DELIVERIES_PER_SUBSCRIPTION_MAX = 8;

/** The subscription that new deliveries are for, and where they start in its results topic. */
interface DeliveryParent {
  readonly id: string;
  readonly name?: string;
  readonly owner: string | null;
  readonly group: PipelineGroup;
  readonly peer: string;
  readonly start: number;
}

/** New deliveries that are ready to be stored, possibly in one transaction with their subscription. */
interface PreparedDeliveries {
  readonly topics: [string, TopicSpec][];
  readonly write: (manager: EntityManager) => Promise<void>;
  readonly rows: readonly DeliveryRow[];
  /** The snapshot with these deliveries. */
  readonly after: Snapshot;
}

function findConnector(sharingKey: string, { connectors }: Snapshot): PipelineRow | undefined {
  for (const connector of connectors.values()) if (connector.sharingKey === sharingKey) return connector;
  return undefined;
}

/** Finds each new delivery its connector and its topic. */
@Injectable()
export class DeliveryAdmissionService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly preparations: PreparationService,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Plans new deliveries, which `definitions` has by their ids. Call it under the metastore's lock. */
  prepare(
    parent: DeliveryParent,
    definitions: ReadonlyMap<string, Delivery>,
    snapshot: Snapshot,
    preparation: Preparation,
  ): PreparedDeliveries {
    const { stream } = parent.group;
    const known = snapshot.deliveries.of(parent.id);
    if (known.length + definitions.size > DELIVERIES_PER_SUBSCRIPTION_MAX)
      throw new Refusal(409, `A subscription can have ${DELIVERIES_PER_SUBSCRIPTION_MAX} deliveries.`);
    // The new connectors, by sharing key.
    const drafts = new Map<string, PipelineRow>();
    const connectorFor = (delivery: Delivery): string => {
      const { isTransactional } = sinkTypeOf(delivery);
      const key = isTransactional ? sharingKeyOfGroup(parent.group.id) : sharingKeyOfOwner(parent.owner, parent.peer);
      const stored = findConnector(key, snapshot);
      if (stored) return stored.id;
      // Requests that need this connector at the same time agree on its id, as they do on a new group's.
      const id = `checkpoint.${preparation.groupIdFor(stream, key)}.delivery`;
      drafts.set(key, draftConnector(id, parent.peer, key));
      return id;
    };
    const name = parent.name?.replaceAll(':', '_') ?? parent.id;
    const rows: DeliveryRow[] = [];
    let { deliveries } = snapshot;
    for (const [id, definition] of definitions) {
      const number = ((rows.at(-1) ?? known.at(-1))?.number ?? 0) + 1;
      const topic = definition.type === 'kafka' ? this.#freeTopic(definition.topic ?? name, deliveries) : null;
      const pipeline = connectorFor(definition);
      const row = { id, pipeline, subscription: parent.id, number, start: parent.start, topic, definition, orders: [] };
      rows.push(row);
      deliveries = deliveries.withRows([row]);
    }
    const created = [...drafts.values()].map((draft) => [draft.id, draft] as const);
    const connectors = created.length > 0 ? new Map([...snapshot.connectors, ...created]) : snapshot.connectors;
    const { retention } = this.settings;
    return {
      rows,
      after: { ...snapshot, deliveries, connectors },
      topics: [
        ...created.map(([id]): [string, TopicSpec] => [id, { kind: 'checkpoint' }]),
        ...rows.flatMap(({ topic }): [string, TopicSpec][] =>
          topic === null ? [] : [[topic, { kind: 'plain', retention }]],
        ),
      ],
      write: async (manager) => {
        for (const [key, draft] of drafts) {
          await manager.insert(PipelineRow, draft);
          preparation.forgetGroup(stream, key);
        }
        await saveDeliveries(manager, rows);
      },
    };
  }

  /** Adds a delivery to a subscription that exists. It skips the first `after` results, or by default all so far. */
  add({ subscription, id, delivery, after, caller }: RequestOf<'addDelivery'>): Promise<number> {
    return this.preparations.exclusively(async (snapshot, preparation) => {
      const known = snapshot.deliveries.get(id);
      if (known) return known.number;
      const row = await findSubscriptionRow(subscription, snapshot, this.metastore.rows);
      checkNames(delivery, row.queries, snapshot);
      const { end } = preparation.fetched(`end of ${row.results}`, () =>
        this.log.extent({ topic: row.results, partition: 0 }),
      );
      const { id: publicId, firstResult } = identityOf(row);
      const start = after === undefined ? Math.max(end, firstResult) : firstResult + after;
      if (after && start > end) throw new Refusal(400, `"after": there are only ${end - firstResult} results.`);
      const group = findGroupOf(subscription, snapshot);
      const parent = { id: publicId, name: row.request.name, owner: row.owner, group, peer: row.routeEnd.peer, start };
      requireQuota(caller, 'deliveries', 1, snapshot);
      const { topics, write, rows } = this.prepare(parent, new Map([[id, delivery]]), snapshot, preparation);
      preparation.requireTopics(topics);
      await this.topics.commit(new Map(topics), write);
      return rows[0].number;
    });
  }

  #freeTopic(name: string, others: DeliveryIndex): string {
    const topic = `out.${name}`;
    if (this.log.plainName(topic) === undefined)
      throw new Refusal(409, 'An embedded hub has no Kafka to deliver to. Use a webhook, or run a cluster.');
    if (others.writerOf(topic))
      throw new Refusal(409, `Another delivery writes the topic "${name}". Give this one a "topic" of its own.`);
    return topic;
  }
}
