import { LogUnavailable, NewerFormat, pause } from '#common';
import { WrongKey } from '#control';
import {
  encryptSecrets,
  Leadership,
  migrateResults,
  sitesOfResults,
  startOptimizer,
} from '../../../optimizer/src/index.js';
import { readDatabaseUrl, readKafkaSettings } from '../cluster/cluster-settings.js';
import { serveHealth } from '../cluster/health-server.js';
import { joinCluster } from '../cluster/join-cluster.js';
import { CommandError } from '../exit.js';
import { HEAP_GROWTH_PERCENT, Lifecycle, runUntilStopped } from '../roles/lifecycle.js';
import { createLogger } from '../roles/logger.js';
import { optimizerSettings, type OptimizerOptions } from '../roles/role-settings.js';
import { requireKeys, WRONG_METASTORE_KEY } from '../roles/secret-keys.js';

/** Version 0.1.0 sent requests unencrypted through these topics, so the leader deletes them with their secrets. */
const UNENCRYPTED_TOPICS = ['requests', 'requests.reply'];
const RETRY_MS = 1000;
/** The classes of Postgres's error codes for a wrong login, a missing database, and missing rights or features. */
const MISCONFIGURED = /^(?:28|3D|42)/;

/** Runs an optimizer, which stands by until it has the leader's lock, leads until it loses it, and stands by again. */
export function optimizer(options: Partial<OptimizerOptions> & { readonly healthPort?: number }): Promise<void> {
  return runUntilStopped(async (lifecycle) => {
    const kafka = readKafkaSettings();
    const url = readDatabaseUrl();
    const logger = createLogger('optimizer', 'info');
    const keys = requireKeys();
    const { log, transport, createServer } = await joinCluster(kafka, keys.current, logger, lifecycle);
    const term = new Lifecycle();
    const settings = { ...optimizerSettings(options, logger), transport };
    let trouble: string | undefined = 'starting';
    let hasConnected = false;
    let isStopped = false;
    lifecycle.onStop(() => ((isStopped = true), term.stop()));
    const checkHealth = (): Promise<void> => (trouble === undefined ? log.ping() : Promise.reject(new Error(trouble)));
    await serveHealth(options.healthPort, checkHealth, lifecycle);

    const announce = (role: string): void => {
      trouble = undefined;
      hasConnected = true;
      logger.info(role);
    };
    const lead = async (): Promise<Error> => {
      const leadership = term.own(new Leadership(url, kafka.cluster));
      await leadership.acquire(() => announce('standing by'));
      const database = await leadership.openMetastore();
      term.onStop(() => database.destroy());
      await encryptSecrets(database, keys, logger);
      for (const topic of UNENCRYPTED_TOPICS) await log.deleteTopic(topic);
      await migrateResults(database.manager, log);
      const trimming = new AbortController();
      term.onStop(() => trimming.abort());
      log.trimResults(await sitesOfResults(database.manager), trimming.signal, ({ message }) =>
        logger.warn({ reason: message }, 'removing old results failed'),
      );
      term.own(await startOptimizer(log, database, createServer(), settings));
      announce('leading');
      return leadership.lost;
    };
    while (!isStopped) {
      const cause: Error & { code?: string } = await lead().catch((error: Error) => error);
      const { message, code = '' } = cause;
      if (cause instanceof WrongKey) throw new CommandError(WRONG_METASTORE_KEY);
      if (cause instanceof NewerFormat || (!hasConnected && MISCONFIGURED.test(code)))
        throw new CommandError(`The metastore can't be used: ${message}.`);
      const service = cause instanceof LogUnavailable ? 'Kafka' : 'Postgres';
      if (trouble !== message && !isStopped) logger.warn({ reason: message || code }, `no connection to ${service}`);
      trouble = message;
      await term.stop();
      await pause(RETRY_MS);
    }
  }, HEAP_GROWTH_PERCENT.optimizer);
}
