import { Module } from '@nestjs/common';
import type { DataSource } from 'typeorm';
import { Log } from '#log';
import { Housekeeper } from '../common/index.js';
import { guardLog } from './guard-log.js';
import { Metastore } from './metastore.js';
import { PeerRegistry } from './peers/peer-registry.js';
import { ReportCache } from './peers/report-cache.js';
import { TrafficMeter } from './peers/traffic-meter.js';
import type { FindShutOut } from './snapshot/load-snapshot.js';
import { PreparationService } from './topics/preparation.service.js';
import { RetentionService } from './topics/retention.service.js';
import { TopicsService } from './topics/topics.service.js';

/** What the store is given when the optimizer starts. It is a class so that it can be injected by its type. */
export abstract class StoreContext {
  abstract readonly log: Log;
  abstract readonly database: DataSource;
  abstract readonly findShutOut: FindShutOut;
}

const EXPORTED = [TopicsService, RetentionService, PreparationService, PeerRegistry, ReportCache, TrafficMeter];

/** Holds all that the optimizer knows: the metastore, the log's topics, and in memory what the peers have reported. */
@Module({
  providers: [
    {
      provide: Metastore,
      inject: [StoreContext],
      useFactory: ({ database, findShutOut }: StoreContext) => new Metastore(database, findShutOut),
    },
    {
      provide: Log,
      inject: [StoreContext, Metastore],
      useFactory: ({ log }: StoreContext, metastore: Metastore) => guardLog(log, metastore),
    },
    ...EXPORTED,
    Housekeeper,
  ],
  exports: [Metastore, Log, ...EXPORTED],
})
export class StoreModule {
  constructor(housekeeper: Housekeeper, peers: PeerRegistry, topics: TopicsService, retention: RetentionService) {
    housekeeper.repeat('checking on peers', () => Promise.resolve(peers.check()));
    housekeeper.repeat('deleting topics', () => topics.deleteRetired());
    housekeeper.repeat('changing retention', () => retention.applyPending());
  }
}
