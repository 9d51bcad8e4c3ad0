import { Module } from '@nestjs/common';
import { AccessModule } from '../access/index.js';
import { Housekeeper } from '../common/index.js';
import { StoreModule } from '../store/index.js';
import { AdmissionQueue } from './admission/admission-queue.js';
import { AdmissionService } from './admission/admission.service.js';
import { DeliveryAdmissionService } from './admission/delivery-admission.service.js';
import { RemovalService } from './admission/removal.service.js';
import { ResultRetentionService } from './admission/result-retention.service.js';
import { SubscriptionCompiler } from './compiling/subscription-compiler.js';
import { TrialsService } from './compiling/trials.service.js';
import { RouteDescriber } from './routing/route-describer.js';
import { RoutingService } from './routing/routing.service.js';
import { TopologyService } from './routing/topology.service.js';
import { SamplingService } from './statistics/sampling.service.js';
import { StatisticsService } from './statistics/statistics.service.js';

const EXPORTED = [
  SubscriptionCompiler,
  AdmissionService,
  AdmissionQueue,
  DeliveryAdmissionService,
  RemovalService,
  ResultRetentionService,
  TopologyService,
  RouteDescriber,
  StatisticsService,
  SamplingService,
];

/** Decides what runs: it compiles queries, has the planner route them, and stores the flows and groups that result. */
@Module({
  imports: [StoreModule, AccessModule],
  providers: [...EXPORTED, RoutingService, TrialsService, Housekeeper],
  exports: EXPORTED,
})
export class PlanningModule {
  constructor(housekeeper: Housekeeper, routing: RoutingService, statistics: StatisticsService) {
    housekeeper.repeat('removing old flows', () => routing.collect());
    housekeeper.repeat('sampling streams', () => statistics.watch());
  }
}
