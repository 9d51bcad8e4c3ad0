import { NAME_PATTERN, NAME_RULE, OptimizerClient } from '#control';
import { startPeer } from '../../../peer-node/src/index.js';
import { readKafkaSettings, readSite } from '../cluster/cluster-settings.js';
import { serveHealth } from '../cluster/health-server.js';
import { joinCluster } from '../cluster/join-cluster.js';
import { KafkaServer } from '../cluster/kafka-transport.js';
import { CommandError, usageError } from '../exit.js';
import { runUntilStopped } from '../roles/lifecycle.js';
import { createLogger } from '../roles/logger.js';

export interface PeerOptions {
  readonly id?: string;
  readonly label?: readonly string[];
  readonly healthPort?: number;
}

export function peer({ id, label: labels = [], healthPort }: PeerOptions): Promise<void> {
  if (id === undefined) throw usageError('A peer needs its name: --id ID.');
  if (![id, ...labels].every((name) => NAME_PATTERN.test(name))) throw usageError(`An id or label has ${NAME_RULE}.`);
  return runUntilStopped(async (lifecycle) => {
    const [kafka, logger] = [readKafkaSettings(process.env), createLogger('peer', 'info').child({ peer: id })];
    const site = readSite(process.env);
    const { log, transport } = await joinCluster(kafka, logger, lifecycle, site);
    await transport.ready;
    const node = lifecycle.own(
      await startPeer(log, new OptimizerClient(transport), new KafkaServer(kafka, logger), {
        id,
        labels,
        site,
        logger,
      }),
    );
    lifecycle.onStop(() => node.leave());
    await serveHealth(healthPort, () => log.ping(), lifecycle);
    await node.replaced;
    throw new CommandError(`Another process has started as the peer "${id}".`);
  });
}
