import { Injectable } from '@nestjs/common';
import type { Caller, RequestOf, SubscriptionInfo } from '#control';
import { viewOf } from '../../access/index.js';
import { ResultRetentionService } from '../../planning/index.js';
import { HaltsService, PlacementService } from '../../scheduling/index.js';
import { findSubscriptionRow, groupOfMember, Metastore, refuseIfOperator } from '../../store/index.js';
import { ConnectorChecks } from '../connectors/connector-checks.js';
import { RegistrationService } from './registration.service.js';
import { SubscriptionReader } from './subscription-reader.js';

/** Makes and changes subscriptions. */
@Injectable()
export class SubscriptionAdminService {
  constructor(
    private readonly metastore: Metastore,
    private readonly registration: RegistrationService,
    private readonly resultRetention: ResultRetentionService,
    private readonly placement: PlacementService,
    private readonly halts: HaltsService,
    private readonly reader: SubscriptionReader,
    private readonly checks: ConnectorChecks,
  ) {}

  async subscribe({ id, request, deliver, caller }: RequestOf<'subscribe'>): Promise<SubscriptionInfo> {
    if (request.failureWebhook !== undefined)
      await this.checks.checkHost('failureWebhook', new URL(request.failureWebhook).hostname);
    for (const delivery of deliver) await this.checks.checkDelivery(delivery);
    await this.registration.add(id, request, deliver, caller);
    await this.placement.reconcile();
    return this.reader.get(id, caller);
  }

  /** Changes a subscription's query or retention. A new query takes over at the very item where the old one stops. */
  async edit({ id, edit, query, retention, caller }: RequestOf<'editSubscription'>): Promise<SubscriptionInfo> {
    const snapshot = await this.metastore.snapshot();
    const row = await findSubscriptionRow(id, viewOf(snapshot, caller), this.metastore.rows);
    refuseIfOperator(row, snapshot, 'Change the plan instead.');
    if (query !== undefined && !groupOfMember(edit, snapshot)) await this.registration.edit(row, edit, query, caller);
    // The retention changes only after the query, since that may be refused.
    if (retention) await this.resultRetention.change(id, retention, caller);
    await this.placement.reconcile();
    return this.reader.get(id, caller);
  }

  async pause(id: string, isPaused: boolean, caller: Caller): Promise<SubscriptionInfo> {
    await this.halts.setPaused(id, isPaused, caller);
    return this.reader.get(id, caller);
  }
}
