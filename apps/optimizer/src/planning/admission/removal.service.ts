import { Injectable } from '@nestjs/common';
import type { Caller } from '#control';
import { removeSubscription, type Routing } from '#planner';
import { refuseIfRead, viewOf } from '../../access/index.js';
import {
  deleteDeliveries,
  findGroupOf,
  findSubscriptionRow,
  Metastore,
  outputOf,
  PreparationService,
  refuseIfOperator,
  routingOf,
  StreamRow,
  SubscriptionRow,
  TopicsService,
  withoutStream,
} from '../../store/index.js';
import { RoutingService } from '../routing/routing.service.js';
import { situationOf } from '../routing/situations.js';

function withoutRouteEnd({ flows, routeEnds }: Routing, id: string): Routing {
  const remaining = new Map(routeEnds);
  remaining.delete(id);
  return { flows, routeEnds: remaining };
}

/** Removes subscriptions, and takes them out of their streams' routing. */
@Injectable()
export class RemovalService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly routing: RoutingService,
    private readonly topics: TopicsService,
  ) {}

  /** Flows and pipelines go with their last reader, and a stream with its producer. Only a plan removes operators. */
  unsubscribe(publicId: string, caller: Caller, isForPlan = false): Promise<void> {
    return this.preparations.exclusively(async (snapshot, preparation) => {
      const view = viewOf(snapshot, caller);
      const row = await findSubscriptionRow(publicId, view, this.metastore.rows);
      const { id, results } = row;
      const { stream } = findGroupOf(publicId, snapshot);
      const output = outputOf(row, snapshot);
      if (!isForPlan) refuseIfOperator(row, snapshot, 'Remove the plan instead.');
      if (output) refuseIfRead(output.name, snapshot, view);
      const before = routingOf(snapshot, stream);
      // Without flows nothing depends on the stream's end, so its brokers need not be up.
      const after =
        before.flows.size > 0
          ? removeSubscription(id, before, situationOf(snapshot, stream, preparation))
          : withoutRouteEnd(before, id);
      await this.routing.apply(
        { ...(output ? withoutStream(snapshot, output.name) : snapshot), members: snapshot.members.without(id) },
        this.routing.prepare(snapshot, stream, after, preparation),
        {
          write: async (manager) => {
            await manager.delete(SubscriptionRow, { id });
            if (output) await manager.delete(StreamRow, { name: output.name });
            const left = await deleteDeliveries(manager, snapshot.deliveries.of(row.origin?.id ?? id));
            await this.topics.retire(manager, [results, ...left]);
          },
        },
      );
    });
  }
}
