import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OptimizerClient } from '#control';
import { EmbeddedLog } from '#log';
import { PgliteThread } from '../../../optimizer/src/store/database/pglite-thread.js';
import { DEFAULT_HOST } from '../defaults.js';
import type { SandboxOptions } from '../plugins/sandbox-settings.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import { EMBEDDED_MEMORY_SHARES } from '../roles/memory.js';
import {
  explainListenFailure,
  gatewaySettings,
  optimizerSettings,
  peerSettings,
  type GatewayOptions,
  type OptimizerOptions,
  type PeerOptions,
} from '../roles/role-settings.js';
import { createLogger } from '../roles/logger.js';
import { lockFolder } from './folder-lock.js';

export interface HubOptions extends GatewayOptions, Partial<OptimizerOptions>, PeerOptions {
  readonly data: string;
  readonly peers: readonly string[];
  /** Whether the hub's data may be lost with the process, in which case nothing is flushed to disk. */
  readonly isTemporary?: boolean;
}

/** Starts the gateway, the optimizer and the peers in one process, over LMDB and PGlite. Returns the hub's address. */
export async function startEmbeddedHub(options: HubOptions, lifecycle: Lifecycle): Promise<string> {
  const logger = createLogger('hub', 'warn');
  const onError = (err: unknown): void => logger.error({ err }, 'upkeep failed');
  const gateway = await gatewaySettings(options, logger);
  const settings = optimizerSettings(options, logger);
  lifecycle.onStop(lockFolder(options.data));
  const log = lifecycle.own(new EmbeddedLog(join(options.data, 'log'), { onError, isDurable: !options.isTemporary }));
  const pglite = lifecycle.own(
    new PgliteThread(options.isTemporary ? undefined : join(options.data, 'catalogue'), onError),
  );
  // These modules take about as long to load as Postgres takes to start, so they are loaded meanwhile.
  const { startGateway } = await import('../../../gateway/src/index.js');
  const { startOptimizer } = await import('../../../optimizer/src/index.js');
  const { PipelineThreads, startPeer } = await import('../../../peer-node/src/index.js');
  const { InProcessBus } = await import('./in-process-bus.js');
  const { openMetastore } = await import('./open-metastore.js');
  const database = await openMetastore(pglite, options, logger, lifecycle);

  const bus = new InProcessBus();
  const optimizer = new OptimizerClient(bus);
  lifecycle.own(await startOptimizer(log, database, bus.createServer(), { ...settings, transport: bus }));
  const threads = lifecycle.own(new PipelineThreads(log, EMBEDDED_MEMORY_SHARES.peers * gateway.memoryBytes));
  for (const id of options.peers) {
    const peer = { id, labels: [], ...peerSettings(options), logger, transport: bus, threads };
    lifecycle.own(await startPeer(log, optimizer, bus.createServer(), peer));
  }
  const memoryBytes = EMBEDDED_MEMORY_SHARES.gateway * gateway.memoryBytes;
  return lifecycle.own(await startGateway(log, optimizer, { ...gateway, memoryBytes }).catch(explainListenFailure)).url;
}

export function temporaryFolder(lifecycle: Lifecycle): string {
  const folder = mkdtempSync(join(tmpdir(), 'starglobe-'));
  lifecycle.onStop(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Starts a hub on loopback whose data are deleted when it stops. */
export function startTemporaryHub(
  peers: readonly string[],
  port: number,
  lifecycle: Lifecycle,
  options: SandboxOptions & Pick<HubOptions, 'allowCodebase'> = {},
): Promise<string> {
  const data = temporaryFolder(lifecycle);
  const fixed = { token: undefined, host: DEFAULT_HOST, isTemporary: true };
  return startEmbeddedHub({ ...options, ...fixed, port, data, peers }, lifecycle);
}
