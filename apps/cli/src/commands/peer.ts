import { OptimizerClient } from '#control';
import { NAME_PATTERN, NAME_RULE } from '#plan';
import { PipelineThreads, startPeer } from '../../../peer-node/src/index.js';
import { readKafkaSettings, readSite } from '../cluster/cluster-settings.js';
import { serveHealth } from '../cluster/health-server.js';
import { failOnWrongKey, joinCluster } from '../cluster/join-cluster.js';
import { CommandError, usageError } from '../exit.js';
import { runUntilStopped } from '../roles/lifecycle.js';
import { createLogger } from '../roles/logger.js';
import { memoryBytesOf, type MemoryOptions } from '../roles/memory.js';
import { peerSettings, type PeerOptions } from '../roles/role-settings.js';
import { requireKeys } from '../roles/secret-keys.js';

interface PeerCommandOptions extends PeerOptions, MemoryOptions {
  readonly id?: string;
  readonly label?: readonly string[];
  readonly healthPort?: number;
}

export function peer({ id, label: labels = [], healthPort, ...options }: PeerCommandOptions): Promise<void> {
  if (id === undefined) throw usageError('A peer needs its name: --id ID.');
  if (![id, ...labels].every((name) => NAME_PATTERN.test(name))) throw usageError(`An id or label has ${NAME_RULE}.`);
  return runUntilStopped(async (lifecycle) => {
    const kafka = readKafkaSettings();
    const logger = createLogger('peer', 'info').child({ peer: id });
    const key = requireKeys().current;
    const site = readSite();
    const { log, transport, createServer } = await joinCluster(kafka, key, logger, lifecycle, site);
    await transport.ready;
    const threads = lifecycle.own(new PipelineThreads(log, memoryBytesOf(options)));
    const settings = { id, labels, ...peerSettings(options), site, logger, transport, threads };
    const node = lifecycle.own(await startPeer(log, new OptimizerClient(transport), createServer(), settings));
    lifecycle.onStop(() => node.leave());
    await serveHealth(healthPort, () => log.ping(), lifecycle);
    await Promise.race([node.replaced, failOnWrongKey(transport)]);
    throw new CommandError(`Another process has started as the peer "${id}".`);
  });
}
