import { Module } from '@nestjs/common';
import { AccessModule } from '../access/index.js';
import { Housekeeper, OptimizerSettings } from '../common/index.js';
import { Metastore, StoreModule } from '../store/index.js';
import { ConnectorsService } from './connectors.service.js';
import { HaltsService } from './halts.service.js';
import { HeartbeatReceiver } from './orders/heartbeat-receiver.js';
import { nudgePeers } from './orders/nudges.js';
import { OrdersService } from './orders/orders.service.js';
import { PlacementService } from './placement/placement.service.js';
import { StallWatcher } from './status/stall-watcher.js';
import { StatusService } from './status/status.service.js';

const EXPORTED = [PlacementService, HeartbeatReceiver, ConnectorsService, HaltsService, StatusService];

/** Decides where pipelines and connectors run, tells the peers so, and follows how their work goes. */
@Module({
  imports: [StoreModule, AccessModule],
  providers: [...EXPORTED, OrdersService, StallWatcher, Housekeeper],
  exports: EXPORTED,
})
export class SchedulingModule {
  constructor(
    housekeeper: Housekeeper,
    placement: PlacementService,
    stalls: StallWatcher,
    metastore: Metastore,
    settings: OptimizerSettings,
  ) {
    housekeeper.repeat('placing pipelines', () => placement.reconcile());
    housekeeper.repeat('watching for stalls', () => stalls.check());
    housekeeper.run(nudgePeers(metastore, settings.transport));
  }
}
