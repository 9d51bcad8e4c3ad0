import { OptimizerClient } from '#control';
import { startGateway } from '../../../gateway/src/index.js';
import { readKafkaSettings } from '../cluster/cluster-settings.js';
import { joinCluster } from '../cluster/join-cluster.js';
import { forever, runUntilStopped } from '../roles/lifecycle.js';
import { createLogger } from '../roles/logger.js';
import { explainListenFailure, gatewaySettings, type GatewayOptions } from '../roles/role-settings.js';

export function gateway(options: GatewayOptions): Promise<void> {
  return runUntilStopped(async (lifecycle) => {
    const [kafka, logger] = [readKafkaSettings(process.env), createLogger('gateway', 'info')];
    const settings = await gatewaySettings(options, logger);
    const { log, transport } = await joinCluster(kafka, logger, lifecycle);
    await transport.ready;
    const { url } = lifecycle.own(
      await startGateway(log, new OptimizerClient(transport), settings).catch(explainListenFailure),
    );
    logger.info({ url }, 'listening');
    await forever();
  });
}
