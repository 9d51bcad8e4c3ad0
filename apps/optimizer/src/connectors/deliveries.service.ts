import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { withoutSecrets } from '#connectors';
import {
  Refusal,
  type Caller,
  type Delivery,
  type DeliveryAction,
  type DeliveryInfo,
  type DeliveryPlace,
  type DeliveryStats,
} from '#control';
import { Log, type TopicSpec } from '#log';
import { requireQuota } from '../access/quotas.js';
import { viewOf } from '../access/view.js';
import { Metastore } from '../store/metastore.js';
import { saveDeliveries, type Deliveries } from '../store/deliveries.js';
import { PipelineRow, type DeliveryRow } from '../store/entities.js';
import type { Preparation } from '../store/preparation.js';
import { PreparationService } from '../store/preparation.service.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import { TopicsService } from '../store/topics.service.js';
import { PlacementService } from '../network/placement.service.js';
import { ReportBoard } from '../network/report-board.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { findGroupOf, findRow, identityOf } from '../subscriptions/find-subscription.js';
import { checkDelivery } from './checks.js';
import { deleteDeliveries, draftConnector } from './connector-rows.js';
import { ConnectorsService } from './connectors.service.js';
import { checkNames } from './delivery-names.js';
import { sharingKeyOfGroup, sharingKeyOfOwner } from './sharing-keys.js';

const DELIVERIES_PER_SUBSCRIPTION_MAX = 8;
const OPEN_ORDERS_MAX = 10;

/** The subscription that new deliveries are for, and where they start in its results topic. */
interface Parent {
  readonly id: string;
  readonly name?: string;
  readonly owner: string | null;
  readonly group: Group;
  readonly peer: string;
  readonly start: number;
}

/** Deliveries that are to be stored with something else. */
interface Prepared {
  readonly topics: [string, TopicSpec][];
  readonly write: (manager: EntityManager) => Promise<void>;
  readonly rows: readonly DeliveryRow[];
  /** The catalogue with them. */
  readonly after: Snapshot;
}

function findConnector(sharingKey: string, connectors: Iterable<PipelineRow>): PipelineRow | undefined {
  for (const connector of connectors) if (connector.sharingKey === sharingKey) return connector;
  return undefined;
}

function findDelivery(subscription: string, number: number, snapshot: Snapshot): DeliveryRow {
  findGroupOf(subscription, snapshot);
  const row = snapshot.deliveries.of(subscription).find((own) => own.number === number);
  if (!row) throw new Refusal(404, `There is no delivery ${number} of a subscription "${subscription}".`);
  return row;
}

@Injectable()
export class DeliveriesService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly preparations: PreparationService,
    private readonly connectors: ConnectorsService,
    private readonly placement: PlacementService,
    private readonly board: ReportBoard,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  /** `definitions` are by their new ids. Call it while holding the catalogue. */
  prepare(
    parent: Parent,
    definitions: ReadonlyMap<string, Delivery>,
    snapshot: Snapshot,
    preparation: Preparation,
  ): Prepared {
    const { stream } = parent.group;
    const known = snapshot.deliveries.of(parent.id);
    if (known.length + definitions.size > DELIVERIES_PER_SUBSCRIPTION_MAX)
      throw new Refusal(409, `A subscription can have ${DELIVERIES_PER_SUBSCRIPTION_MAX} deliveries.`);
    // By sharing key.
    const drafts = new Map<string, PipelineRow>();
    const connectorFor = ({ type }: Delivery): string => {
      const key = type === 'kafka' ? sharingKeyOfGroup(parent.group.id) : sharingKeyOfOwner(parent.owner, parent.peer);
      const stored = findConnector(key, snapshot.connectors.values());
      if (stored) return stored.id;
      // Requests that need it at once agree on its id, as they do on a new group's.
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

  /** It starts after so many results; by default, after all that there are. */
  async add(
    subscription: string,
    id: string,
    delivery: Delivery,
    after: number | undefined,
    caller: Caller,
  ): Promise<number> {
    findGroupOf(subscription, await this.metastore.seenBy(caller));
    await checkDelivery(delivery, this.settings);
    const number = await this.preparations.exclusively(async (snapshot, preparation) => {
      const known = snapshot.deliveries.get(id);
      if (known) return known.number;
      const row = await findRow(subscription, snapshot, this.metastore.rows);
      checkNames(delivery, row.queries, snapshot);
      const { end } = preparation.fetched(`end of ${row.results}`, () =>
        this.log.extent({ topic: row.results, partition: 0 }),
      );
      const { id: publicId, firstResult } = identityOf(row);
      const start = after === undefined ? Math.max(end, firstResult) : firstResult + after;
      if (after && start > end) throw new Refusal(400, `"after": there are only ${end - firstResult} results.`);
      const group = findGroupOf(subscription, snapshot);
      const parent = { id: publicId, name: row.request.name, owner: row.owner, group, peer: row.sink.peer, start };
      requireQuota(caller, 'deliveries', 1, snapshot);
      const { topics, write, rows } = this.prepare(parent, new Map([[id, delivery]]), snapshot, preparation);
      preparation.requireTopics(topics);
      await this.topics.commit(new Map(topics), write);
      return rows[0].number;
    });
    await this.placement.reconcile();
    return number;
  }

  /** It keeps its place. */
  async put(
    subscription: string,
    number: number,
    delivery: Delivery,
    keepsSecret: boolean,
    caller: Caller,
  ): Promise<void> {
    await checkDelivery(delivery, this.settings);
    return this.metastore.exclusively(async (snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      checkNames(delivery, (await findRow(subscription, snapshot, this.metastore.rows)).queries, snapshot);
      const { definition: old } = row;
      if (old.type !== delivery.type || ('topic' in delivery && `out.${delivery.topic}` !== row.topic))
        throw new Refusal(409, "A delivery's type and topic can't change. Add another, and remove this one.");
      const definition = keepsSecret && old.type === 'webhook' ? { ...delivery, secret: old.secret } : delivery;
      return this.metastore.change((manager) => saveDeliveries(manager, [{ ...row, definition }]));
    });
  }

  delete(subscription: string, number: number, caller: Caller): Promise<void> {
    return this.metastore.exclusively((snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      return this.metastore.change(async (manager) =>
        this.topics.retire(manager, await deleteDeliveries(manager, [row])),
      );
    });
  }

  async locate(
    subscription: string,
    number: number,
    caller: Caller,
  ): Promise<DeliveryPlace & { stats?: DeliveryStats }> {
    const view = await this.metastore.seenBy(caller);
    const row = findDelivery(subscription, number, view);
    const parent = await findRow(subscription, view, this.metastore.rows);
    const { firstResult, layout } = identityOf(parent);
    return {
      id: row.id,
      checkpoint: row.pipeline,
      results: parent.results,
      firstResult,
      layout,
      stats: this.board.delivery(row)?.stats,
    };
  }

  /** The delivery starts again from its checkpoint, and follows the order first. `id` names the order. */
  order(subscription: string, number: number, id: string, action: DeliveryAction, caller: Caller): Promise<void> {
    return this.metastore.exclusively(async (snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      if (row.orders.some((order) => order.id === id)) return;
      const lastFollowed = this.board.delivery(row)?.stats?.lastOrder ?? 0;
      const open = row.orders.filter(({ serial }) => serial > lastFollowed);
      if (open.length >= OPEN_ORDERS_MAX)
        throw new Refusal(409, `The delivery has yet to follow ${open.length} earlier requests. Try again shortly.`);
      const serial = Math.max(lastFollowed, row.orders.at(-1)?.serial ?? 0) + 1;
      const orders = [...open, { id, serial, action }];
      await this.metastore.change((manager) => saveDeliveries(manager, [{ ...row, orders }]));
    });
  }

  /** Those of a subscription's webhooks, by delivery number. */
  async secretsOf(publicId: string): Promise<Record<number, string | undefined>> {
    const rows = (await this.metastore.snapshot()).deliveries.of(publicId);
    return Object.fromEntries(
      rows.flatMap(({ number, definition }) => (definition.type === 'webhook' ? [[number, definition.secret]] : [])),
    );
  }

  infosOf(publicId: string, snapshot: Snapshot): DeliveryInfo[] {
    return snapshot.deliveries.of(publicId).map((row) => ({
      number: row.number,
      start: row.start,
      delivery: withoutSecrets(row.definition),
      topic: row.topic === null ? undefined : this.log.plainName(row.topic),
      ...this.connectors.standingOfDelivery(row, snapshot),
    }));
  }

  #freeTopic(name: string, others: Deliveries): string {
    const topic = `out.${name}`;
    if (this.log.plainName(topic) === undefined)
      throw new Refusal(409, 'An embedded hub has no Kafka to deliver to. Use a webhook, or run a cluster.');
    if (others.writerOf(topic))
      throw new Refusal(409, `Another delivery writes the topic "${name}". Give this one a "topic" of its own.`);
    return topic;
  }
}
