import { OptimizerClient } from '#control';
import { NAME_PATTERN, NAME_RULE } from '#plan';
import { PipelineThreads, startPeer } from '../../../peer-node/src/index.js';
import { readKafkaSettings, readSite } from '../cluster/cluster-settings.js';
import { serveHealth } from '../cluster/health-server.js';
import { failOnWrongKey, joinCluster } from '../cluster/join-cluster.js';
import { KafkaServer } from '../cluster/kafka-transport.js';
import { CommandError, usageError } from '../exit.js';
import { sandboxSettings, type SandboxOptions } from '../plugins/sandbox-settings.js';
import { runUntilStopped } from '../roles/lifecycle.js';
import { createLogger } from '../roles/logger.js';
import { memoryBytesOf, type MemoryOptions } from '../roles/memory.js';
import { sourceSettings, type SourceOptions } from '../roles/role-settings.js';
import { requireKeys } from '../roles/secret-keys.js';

export interface PeerOptions extends SandboxOptions, SourceOptions, MemoryOptions {
  readonly id?: string;
  readonly label?: readonly string[];
  readonly healthPort?: number;
}

export function peer({ id, label: labels = [], healthPort, ...options }: PeerOptions): Promise<void> {
  if (id === undefined) throw usageError('A peer needs its name: --id ID.');
  if (![id, ...labels].every((name) => NAME_PATTERN.test(name))) throw usageError(`An id or label has ${NAME_RULE}.`);
  return runUntilStopped(async (lifecycle) => {
    const kafka = readKafkaSettings(process.env);
    const logger = createLogger('peer', 'info').child({ peer: id });
    const key = requireKeys(process.env).current;
    const site = readSite(process.env);
    const { log, transport } = await joinCluster(kafka, key, logger, lifecycle, site);
    await transport.ready;
    const threads = lifecycle.own(new PipelineThreads(log, memoryBytesOf(options)));
    const node = lifecycle.own(
      await startPeer(log, new OptimizerClient(transport), new KafkaServer(kafka, key, logger), {
        id,
        labels,
        ...sourceSettings(options),
        site,
        logger,
        transport,
        sandbox: sandboxSettings(options),
        threads,
      }),
    );
    lifecycle.onStop(() => node.leave());
    await serveHealth(healthPort, () => log.ping(), lifecycle);
    await Promise.race([node.replaced, failOnWrongKey(transport)]);
    throw new CommandError(`Another process has started as the peer "${id}".`);
  });
}
