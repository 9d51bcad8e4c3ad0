import { join } from 'node:path';
import { OptimizerClient } from '#control';
import { EmbeddedLog } from '#log';
import { startGateway } from '../../../gateway/src/index.js';
import { openPglite, startOptimizer } from '../../../optimizer/src/index.js';
import { startPeer } from '../../../peer-node/src/index.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import {
  explainListenFailure,
  gatewaySettings,
  optimizerSettings,
  type GatewayOptions,
  type OptimizerOptions,
} from '../roles/role-settings.js';
import { createLogger } from '../roles/logger.js';
import { lockFolder } from './folder-lock.js';
import { InProcessBus } from './in-process-bus.js';

export interface HubOptions extends GatewayOptions, Partial<OptimizerOptions> {
  readonly data: string;
  readonly peers: number;
}

/** The gateway, the optimizer and the peers in one process, over LMDB and PGlite. Returns its address. */
export async function startEmbeddedHub(options: HubOptions, lifecycle: Lifecycle): Promise<string> {
  const logger = createLogger('hub', 'warn');
  const onError = (err: unknown): void => logger.error({ err }, 'upkeep failed');
  const gateway = await gatewaySettings(options, logger);
  lifecycle.onStop(lockFolder(options.data));
  const log = lifecycle.own(new EmbeddedLog(join(options.data, 'log'), { onError }));
  const database = await openPglite(join(options.data, 'catalogue'), onError);
  lifecycle.onStop(() => database.destroy());

  const bus = new InProcessBus();
  const optimizer = new OptimizerClient(bus);
  lifecycle.own(await startOptimizer(log, database, bus.createServer(), optimizerSettings(options, bus, logger)));
  for (let id = 0; id < options.peers; id++) {
    lifecycle.own(await startPeer(log, optimizer, bus.createServer(), { id: String(id), labels: [], logger }));
  }
  return lifecycle.own(await startGateway(log, optimizer, gateway).catch(explainListenFailure)).url;
}
