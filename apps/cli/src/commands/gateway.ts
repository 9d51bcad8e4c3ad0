import { OptimizerClient } from '#control';
import { startGateway } from '../../../gateway/src/index.js';
import { readKafkaSettings } from '../cluster/cluster-settings.js';
import { failOnWrongKey, joinCluster } from '../cluster/join-cluster.js';
import { runUntilStopped } from '../roles/lifecycle.js';
import { createLogger } from '../roles/logger.js';
import { explainListenFailure, gatewaySettings, type GatewayOptions } from '../roles/role-settings.js';
import { requireKeys } from '../roles/secret-keys.js';

export function gateway(options: GatewayOptions): Promise<void> {
  return runUntilStopped(async (lifecycle) => {
    const kafka = readKafkaSettings();
    const logger = createLogger('gateway', 'info');
    const key = requireKeys().current;
    const settings = await gatewaySettings(options, logger);
    const { log, transport } = await joinCluster(kafka, key, logger, lifecycle);
    await transport.ready;
    const { url } = lifecycle.own(
      await startGateway(log, new OptimizerClient(transport), settings).catch(explainListenFailure),
    );
    logger.info({ url }, 'listening');
    await failOnWrongKey(transport);
  });
}
