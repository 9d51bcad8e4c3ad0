import 'reflect-metadata';
import { Global, Module, type INestMicroservice } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { CustomTransportStrategy, MicroserviceOptions } from '@nestjs/microservices';
import type { DataSource } from 'typeorm';
import type { Log } from '#log';
import { findShutOut } from './access/index.js';
import { ApiModule } from './api/api.module.js';
import { OptimizerSettings } from './common/index.js';
import { StoreContext } from './store/index.js';

export { encryptSecrets } from './store/database/encryption.js';
export { Leadership } from './store/database/leadership.js';
export { openPglite } from './store/database/open-pglite.js';
export { migrateResults, sitesOfResults } from './restore/migrate-results.js';
export { ForeignLog, reconcile } from './restore/reconcile.js';
export type { OptimizerSettings };

/** Gives all modules the values that the optimizer is started with. */
@Global()
@Module({ exports: [StoreContext, OptimizerSettings] })
class ContextModule {}

/** Starts the modules from the store upward, and then listens for requests. They stop in the reverse order. */
export async function startOptimizer(
  log: Log,
  database: DataSource,
  strategy: CustomTransportStrategy,
  settings: OptimizerSettings,
): Promise<INestMicroservice> {
  const providers = [
    { provide: StoreContext, useValue: { log, database, findShutOut } satisfies StoreContext },
    { provide: OptimizerSettings, useValue: settings },
  ];
  const app = await NestFactory.createMicroservice<MicroserviceOptions>(
    { module: ApiModule, imports: [{ module: ContextModule, providers }] },
    { strategy, logger: false, abortOnError: false },
  );
  await app.listen();
  return app;
}
