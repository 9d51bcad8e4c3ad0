import 'reflect-metadata';
import { Module, type INestMicroservice } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { CustomTransportStrategy, MicroserviceOptions } from '@nestjs/microservices';
import { DataSource } from 'typeorm';
import { Log } from '#log';
import { EnforcementService } from './access/enforcement.service.js';
import { ResultMeter } from './access/result-meter.js';
import { ResultQuotaService } from './access/result-quota.service.js';
import { TokensService } from './access/tokens.service.js';
import { UsageService } from './access/usage.service.js';
import { AuditService } from './audit/audit.service.js';
import { Metastore } from './store/metastore.js';
import { guardLog } from './store/guard-log.js';
import { PreparationService } from './store/preparation.service.js';
import { RetentionService } from './store/retention.service.js';
import { TopicsService } from './store/topics.service.js';
import { ConnectorsService } from './connectors/connectors.service.js';
import { DeliveriesService } from './connectors/deliveries.service.js';
import { SourcesService } from './connectors/sources.service.js';
import { DatasetsService } from './datasets/datasets.service.js';
import { Housekeeper } from './housekeeper.js';
import { NetworkService } from './network/network.service.js';
import { OrdersService } from './network/orders.service.js';
import { PeerRegistry } from './network/peer-registry.js';
import { PlacementService } from './network/placement.service.js';
import { ReportBoard } from './network/report-board.js';
import { TrafficMeter } from './network/traffic-meter.js';
import { OptimizerSettings } from './optimizer-settings.js';
import { OverviewService } from './overview/overview.service.js';
import { PlansService } from './plans/plans.service.js';
import { PluginsService } from './plugins/plugins.service.js';
import { TrialsService } from './plugins/trials.service.js';
import { RequestsController } from './requests.controller.js';
import { ExplainService } from './routing/explain.service.js';
import { RoutingService } from './routing/routing.service.js';
import { StatisticsService } from './routing/statistics.service.js';
import { TopologyService } from './routing/topology.service.js';
import { SamplingService } from './sampling/sampling.service.js';
import { StatementsService } from './statements/statements.service.js';
import { StreamUnitsService } from './streams/stream-units.service.js';
import { StreamsService } from './streams/streams.service.js';
import { AdmissionQueue } from './subscriptions/admission-queue.js';
import { AdmissionService } from './subscriptions/admission.service.js';
import { HaltsService } from './subscriptions/halts.service.js';
import { IdempotencyService } from './idempotency.service.js';
import { RegistrationService } from './subscriptions/registration.service.js';
import { ResultRetentionService } from './subscriptions/result-retention.service.js';
import { StallWatcher } from './subscriptions/stall-watcher.js';
import { StatusService } from './subscriptions/status.service.js';
import { SubscriptionsService } from './subscriptions/subscriptions.service.js';

export { encryptSecrets } from './store/encryption.js';
export { Leadership } from './store/leadership.js';
export { openPglite } from './store/open-pglite.js';
export { migrateResults, sitesOfResults } from './restore/migrate-results.js';
export { ForeignLog, reconcile } from './restore/reconcile.js';
export type { OptimizerSettings };

@Module({
  controllers: [RequestsController],
  providers: [
    Metastore,
    TopicsService,
    RetentionService,
    PreparationService,
    StreamsService,
    StreamUnitsService,
    SubscriptionsService,
    StatusService,
    StallWatcher,
    NetworkService,
    OrdersService,
    PeerRegistry,
    ReportBoard,
    TrafficMeter,
    PlacementService,
    RoutingService,
    TopologyService,
    StatisticsService,
    SamplingService,
    ExplainService,
    AdmissionService,
    AdmissionQueue,
    RegistrationService,
    ResultRetentionService,
    IdempotencyService,
    HaltsService,
    PluginsService,
    TrialsService,
    PlansService,
    DatasetsService,
    StatementsService,
    ConnectorsService,
    SourcesService,
    DeliveriesService,
    OverviewService,
    TokensService,
    EnforcementService,
    ResultMeter,
    ResultQuotaService,
    UsageService,
    AuditService,
    Housekeeper,
  ],
})
class OptimizerModule {}

export async function startOptimizer(
  log: Log,
  database: DataSource,
  strategy: CustomTransportStrategy,
  settings: OptimizerSettings,
): Promise<INestMicroservice> {
  const providers = [
    { provide: Log, inject: [Metastore], useFactory: (metastore: Metastore) => guardLog(log, metastore) },
    { provide: DataSource, useValue: database },
    { provide: OptimizerSettings, useValue: settings },
  ];
  const app = await NestFactory.createMicroservice<MicroserviceOptions>(
    { module: OptimizerModule, providers },
    { strategy, logger: false, abortOnError: false },
  );
  await app.listen();
  return app;
}
