import { Module } from '@nestjs/common';
import { AccessModule } from '../access/index.js';
import { Housekeeper } from '../common/index.js';
import { PlanningModule } from '../planning/index.js';
import { SchedulingModule } from '../scheduling/index.js';
import { StoreModule } from '../store/index.js';
import { ConnectorChecks } from './connectors/connector-checks.js';
import { DeliveriesService } from './connectors/deliveries.service.js';
import { SourcesService } from './connectors/sources.service.js';
import { HubOverviewService } from './overview/hub-overview.service.js';
import { NetworkInfoService } from './overview/network-info.service.js';
import { AccessRequests } from './requests/access-requests.js';
import { NetworkRequests } from './requests/network-requests.js';
import { RequestsController } from './requests/requests.controller.js';
import { StreamRequests } from './requests/stream-requests.js';
import { SubscriptionRequests } from './requests/subscription-requests.js';
import { UploadRequests } from './requests/upload-requests.js';
import { DdlService } from './streams/ddl.service.js';
import { StreamAdminService } from './streams/stream-admin.service.js';
import { StreamUnitsService } from './streams/stream-units.service.js';
import { ExplainService } from './subscriptions/explain.service.js';
import { IdempotencyService } from './subscriptions/idempotency.service.js';
import { RegistrationService } from './subscriptions/registration.service.js';
import { SubscriptionAdminService } from './subscriptions/subscription-admin.service.js';
import { SubscriptionReader } from './subscriptions/subscription-reader.js';
import { DatasetsService } from './uploads/datasets.service.js';
import { PlansService } from './uploads/plans.service.js';
import { PluginAdminService } from './uploads/plugin-admin.service.js';

/** Answers the control requests of gateways and peers, with a service for each kind of thing that users manage. */
@Module({
  imports: [StoreModule, AccessModule, PlanningModule, SchedulingModule],
  controllers: [RequestsController],
  providers: [
    StreamRequests,
    SubscriptionRequests,
    NetworkRequests,
    UploadRequests,
    AccessRequests,
    StreamAdminService,
    StreamUnitsService,
    DdlService,
    SubscriptionAdminService,
    SubscriptionReader,
    RegistrationService,
    ExplainService,
    IdempotencyService,
    SourcesService,
    DeliveriesService,
    ConnectorChecks,
    DatasetsService,
    PluginAdminService,
    PlansService,
    NetworkInfoService,
    HubOverviewService,
    Housekeeper,
  ],
})
export class ApiModule {
  constructor(housekeeper: Housekeeper, plans: PlansService) {
    housekeeper.repeat('undoing unfinished plans', () => plans.tidy());
  }
}
