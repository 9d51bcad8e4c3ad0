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
  type DeliveryTallies,
  type DeliveryTally,
} from '#control';
import { Log, type TopicSpec } from '#log';
import { requireQuota } from '../access/quotas.js';
import { viewOf } from '../access/view.js';
import { Catalogue } from '../catalogue/catalogue.js';
import { DeliveryRow, type SubscriptionRow } from '../catalogue/entities.js';
import { PreparationService } from '../catalogue/preparation.service.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { TopicsService } from '../catalogue/topics.service.js';
import { PlacementService } from '../network/placement.service.js';
import { ReportBoard } from '../network/report-board.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { findGroupOf, findRow, identityOf } from '../subscriptions/find-subscription.js';
import { checkDelivery } from './checks.js';
import {
  connectorFoundedBy,
  deleteDeliveries,
  deliveriesOf,
  insertConnector,
  restartConnectors,
} from './connector-rows.js';
import { ConnectorsService, pauseOfDeliveries } from './connectors.service.js';
import { checkNames } from './delivery-names.js';

const DELIVERIES_MAX = { hub: 2000, subscription: 8, connector: 100 };
const OPEN_ORDERS_MAX = 10;

/** The subscription that new deliveries are for, and where they start in its results topic. */
interface Parent {
  readonly id: string;
  readonly name?: string;
  readonly peer: string;
  readonly start: number;
}

/** Deliveries that are to be stored with something else. */
interface Prepared {
  readonly topics: [string, TopicSpec][];
  readonly write: (manager: EntityManager) => Promise<void>;
  readonly rows: readonly DeliveryRow[];
}

/** Kafka takes "." and "_" for the same in a topic's name. */
function isSameTopic(a: string, b: string | null): boolean {
  return a.replaceAll('.', '_') === b?.replaceAll('.', '_');
}

/** A transaction costs far more than a message, so a peer's deliveries to Kafka share connectors. */
function connectorWithRoom(peer: string, { deliveries, connectors }: Snapshot, count: number): string | undefined {
  const sizes = new Map<string, number>();
  for (const { pipeline, topic } of deliveries) if (topic !== null) sizes.set(pipeline, (sizes.get(pipeline) ?? 0) + 1);
  return [...sizes].find(
    ([id, size]) => size + count <= DELIVERIES_MAX.connector && (connectors.get(id)?.preferredPeer ?? '') === peer,
  )?.[0];
}

function findDelivery(subscription: string, number: number, snapshot: Snapshot): DeliveryRow {
  findGroupOf(subscription, snapshot);
  const row = deliveriesOf(snapshot, subscription).find((own) => own.number === number);
  if (!row) throw new Refusal(404, `There is no delivery ${number} of a subscription "${subscription}".`);
  return row;
}

@Injectable()
export class DeliveriesService {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly topics: TopicsService,
    private readonly preparations: PreparationService,
    private readonly connectors: ConnectorsService,
    private readonly placement: PlacementService,
    private readonly board: ReportBoard,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  /** `definitions` are by their new ids. Call it while holding the catalogue. */
  prepare(parent: Parent, definitions: ReadonlyMap<string, Delivery>, snapshot: Snapshot): Prepared {
    const [known, rows] = [deliveriesOf(snapshot, parent.id), [] as DeliveryRow[]];
    if (known.length + definitions.size > DELIVERIES_MAX.subscription)
      throw new Refusal(409, `A subscription can have ${DELIVERIES_MAX.subscription} deliveries.`);
    if (snapshot.deliveries.length + definitions.size > DELIVERIES_MAX.hub)
      throw new Refusal(409, `The hub has its limit of ${DELIVERIES_MAX.hub} deliveries.`);
    let shared = connectorWithRoom(parent.peer, snapshot, definitions.size);
    for (const [id, definition] of definitions) {
      const number = ((rows.at(-1) ?? known.at(-1))?.number ?? 0) + 1;
      const name = parent.name?.replaceAll(':', '_') ?? parent.id;
      const topic =
        definition.type === 'kafka'
          ? this.#freeTopic(definition.topic ?? name, [...snapshot.deliveries, ...rows])
          : null;
      const pipeline = topic === null ? connectorFoundedBy(id) : (shared ??= connectorFoundedBy(id));
      rows.push({ id, pipeline, subscription: parent.id, number, start: parent.start, topic, definition, orders: [] });
    }
    const { retention } = this.settings;
    const founded = rows.flatMap(({ id, pipeline }) => (pipeline === connectorFoundedBy(id) ? pipeline : []));
    return {
      rows,
      topics: [
        ...founded.map((id): [string, TopicSpec] => [id, { kind: 'checkpoint' }]),
        ...rows.flatMap(({ topic }): [string, TopicSpec][] =>
          topic === null ? [] : [[topic, { kind: 'plain', retention }]],
        ),
      ],
      write: async (manager) => {
        await restartConnectors(
          manager,
          rows.filter(({ pipeline }) => !founded.includes(pipeline)),
        );
        for (const id of founded) await insertConnector(manager, id, parent.peer);
        for (const row of rows) await manager.insert(DeliveryRow, row);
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
    findGroupOf(subscription, await this.catalogue.seenBy(caller));
    await checkDelivery(delivery, this.settings);
    const number = await this.preparations.exclusively(async (snapshot, preparation) => {
      const known = snapshot.deliveries.find((row) => row.id === id);
      if (known) return known.number;
      const row = await findRow(subscription, snapshot, this.catalogue.rows);
      checkNames(delivery, row.queries, snapshot);
      const { end } = preparation.fetched(`end of ${row.results}`, () =>
        this.log.extent({ topic: row.results, partition: 0 }),
      );
      const { id: publicId, firstResult } = identityOf(row);
      const start = after === undefined ? Math.max(end, firstResult) : firstResult + after;
      if (after && start > end) throw new Refusal(400, `"after": there are only ${end - firstResult} results.`);
      const parent = { id: publicId, name: row.request.name, peer: row.sink.peer, start };
      requireQuota(caller, 'deliveries', 1, snapshot);
      const { topics, write, rows } = this.prepare(parent, new Map([[id, delivery]]), snapshot);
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
    return this.catalogue.exclusively(async (snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      checkNames(delivery, (await findRow(subscription, snapshot, this.catalogue.rows)).queries, snapshot);
      const { definition: old } = row;
      if (old.type !== delivery.type || ('topic' in delivery && `out.${delivery.topic}` !== row.topic))
        throw new Refusal(409, "A delivery's type and topic can't change. Add another, and remove this one.");
      const definition = keepsSecret && old.type === 'webhook' ? { ...delivery, secret: old.secret } : delivery;
      return this.catalogue.change(async (manager) => {
        await manager.save(DeliveryRow, { ...row, definition });
        await restartConnectors(manager, [row]);
      });
    });
  }

  delete(subscription: string, number: number, caller: Caller): Promise<void> {
    return this.catalogue.exclusively((snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      return this.catalogue.change(async (manager) =>
        this.topics.retire(manager, await deleteDeliveries(manager, [row])),
      );
    });
  }

  async locate(
    subscription: string,
    number: number,
    caller: Caller,
  ): Promise<DeliveryPlace & { tally?: DeliveryTally }> {
    const view = await this.catalogue.seenBy(caller);
    const row = findDelivery(subscription, number, view);
    const parent = await findRow(subscription, view, this.catalogue.rows);
    const { firstResult, layout } = identityOf(parent);
    return {
      id: row.id,
      checkpoint: row.pipeline,
      isFounder: row.pipeline === connectorFoundedBy(row.id),
      results: parent.results,
      firstResult,
      layout,
      tally: this.#tallyOf(row),
    };
  }

  /** The delivery starts again from its checkpoint, and follows the order first. `id` names the order. */
  order(subscription: string, number: number, id: string, action: DeliveryAction, caller: Caller): Promise<void> {
    return this.catalogue.exclusively(async (snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      if (row.orders.some((order) => order.id === id)) return;
      const lastFollowed = this.#tallyOf(row)?.lastOrder ?? 0;
      const open = row.orders.filter(({ serial }) => serial > lastFollowed);
      if (open.length >= OPEN_ORDERS_MAX)
        throw new Refusal(409, `The delivery has yet to follow ${open.length} earlier requests. Try again shortly.`);
      const serial = Math.max(lastFollowed, row.orders.at(-1)?.serial ?? 0) + 1;
      await this.catalogue.change(async (manager) => {
        await manager.save(DeliveryRow, { ...row, orders: [...open, { id, serial, action }] });
        await restartConnectors(manager, [row]);
      });
    });
  }

  /** Those of a subscription's webhooks, by delivery number. */
  async secretsOf(publicId: string): Promise<Record<number, string | undefined>> {
    const rows = deliveriesOf(await this.catalogue.snapshot(), publicId);
    return Object.fromEntries(
      rows.flatMap(({ number, definition }) => (definition.type === 'webhook' ? [[number, definition.secret]] : [])),
    );
  }

  infosOf(publicId: string, parent: SubscriptionRow, snapshot: Snapshot): DeliveryInfo[] {
    return deliveriesOf(snapshot, publicId).map(({ id, pipeline, number, start, topic, definition }) => ({
      number,
      start,
      delivery: withoutSecrets(definition),
      topic: topic === null ? undefined : this.log.plainName(topic),
      ...this.connectors.standingOf(
        pipeline,
        snapshot,
        (tallies) => (tallies as DeliveryTallies | undefined)?.[id],
        pauseOfDeliveries(parent, snapshot),
      ),
    }));
  }

  #tallyOf({ id, pipeline }: DeliveryRow): DeliveryTally | undefined {
    return (this.board.connector(pipeline)?.tally as DeliveryTallies | undefined)?.[id];
  }

  #freeTopic(name: string, others: readonly DeliveryRow[]): string {
    const topic = `out.${name}`;
    if (this.log.plainName(topic) === undefined)
      throw new Refusal(409, 'An embedded hub has no Kafka to deliver to. Use a webhook, or run a cluster.');
    if (others.some((other) => isSameTopic(topic, other.topic)))
      throw new Refusal(409, `Another delivery writes the topic "${name}". Give this one a "topic" of its own.`);
    return topic;
  }
}
