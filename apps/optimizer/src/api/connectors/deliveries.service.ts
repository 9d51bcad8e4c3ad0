import { Injectable } from '@nestjs/common';
import { Refusal, type AnswerOf, type Caller, type DeliveryAction, type RequestOf } from '#control';
import { viewOf } from '../../access/index.js';
import { checkNames, DeliveryAdmissionService } from '../../planning/index.js';
import { PlacementService } from '../../scheduling/index.js';
import {
  deleteDeliveries,
  findGroupOf,
  findSubscriptionRow,
  identityOf,
  Metastore,
  ReportCache,
  saveDeliveries,
  TopicsService,
} from '../../store/index.js';
import type { DeliveryRow, Snapshot } from '../../store/index.js';
import { ConnectorChecks } from './connector-checks.js';

const OPEN_ORDERS_MAX = 10;

function findDelivery(subscription: string, number: number, snapshot: Snapshot): DeliveryRow {
  findGroupOf(subscription, snapshot);
  const row = snapshot.deliveries.of(subscription).find((own) => own.number === number);
  if (!row) throw new Refusal(404, `There is no delivery ${number} of a subscription "${subscription}".`);
  return row;
}

/** Makes, changes and removes the deliveries, which send a subscription's results on. */
@Injectable()
export class DeliveriesService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly admission: DeliveryAdmissionService,
    private readonly placement: PlacementService,
    private readonly reports: ReportCache,
    private readonly checks: ConnectorChecks,
  ) {}

  /** Returns the delivery's number. Adding a delivery whose id exists only finds that number. */
  async add(request: RequestOf<'addDelivery'>): Promise<number> {
    const { subscription, delivery, caller } = request;
    findGroupOf(subscription, viewOf(await this.metastore.snapshot(), caller));
    await this.checks.checkDelivery(delivery);
    const number = await this.admission.add(request);
    await this.placement.reconcile();
    return number;
  }

  /** Changes a delivery's settings. The delivery keeps its position in the results. */
  async put({ subscription, number, delivery, keepsSecret, caller }: RequestOf<'putDelivery'>): Promise<void> {
    await this.checks.checkDelivery(delivery);
    return this.metastore.exclusively(async (snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      checkNames(delivery, (await findSubscriptionRow(subscription, snapshot, this.metastore.rows)).queries, snapshot);
      const { definition: old } = row;
      const hasOtherTopic = delivery.type === 'kafka' && 'topic' in delivery && `out.${delivery.topic}` !== row.topic;
      if (old.type !== delivery.type || hasOtherTopic)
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

  async locate(subscription: string, number: number, caller: Caller): Promise<AnswerOf<'locateDelivery'>> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    const row = findDelivery(subscription, number, view);
    const parent = await findSubscriptionRow(subscription, view, this.metastore.rows);
    const { firstResult, layout } = identityOf(parent);
    const stats = this.reports.delivery(row)?.stats;
    return { id: row.id, checkpoint: row.pipeline, results: parent.results, firstResult, layout, stats };
  }

  /** Stores an owner's order, which `id` names. The delivery restarts from its checkpoint, and follows it first. */
  order(subscription: string, number: number, id: string, action: DeliveryAction, caller: Caller): Promise<void> {
    return this.metastore.exclusively(async (snapshot) => {
      const row = findDelivery(subscription, number, viewOf(snapshot, caller));
      if (row.orders.some((order) => order.id === id)) return;
      const lastFollowed = this.reports.delivery(row)?.stats?.lastOrder ?? 0;
      const open = row.orders.filter(({ serial }) => serial > lastFollowed);
      if (open.length >= OPEN_ORDERS_MAX)
        throw new Refusal(409, `The delivery has yet to follow ${open.length} earlier requests. Try again shortly.`);
      const serial = Math.max(lastFollowed, row.orders.at(-1)?.serial ?? 0) + 1;
      const orders = [...open, { id, serial, action }];
      await this.metastore.change((manager) => saveDeliveries(manager, [{ ...row, orders }]));
    });
  }

  /** The signing secrets of a subscription's webhooks, by delivery number. */
  async secretsOf(publicId: string): Promise<Record<number, string | undefined>> {
    const rows = (await this.metastore.snapshot()).deliveries.of(publicId);
    return Object.fromEntries(
      rows.flatMap(({ number, definition }) => (definition.type === 'webhook' ? [[number, definition.secret]] : [])),
    );
  }
}
