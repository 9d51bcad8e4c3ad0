import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import { firstValueFrom } from 'rxjs';
import { LogMisconfigured } from '#common';
import type { SecretKey } from '#control';
import type { KafkaSettings } from '#kafka';
import { SitesLog } from '#log';
import { CommandError } from '../exit.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import { CONTROL_TOPICS, KafkaClient } from './kafka-transport.js';

/** Long enough for a broker that starts together with the role. */
const START_MS_MAX = 60_000;

/** What every role needs of Kafka. Once this has returned, the role outlasts any outage. */
export async function joinCluster(
  settings: KafkaSettings,
  key: SecretKey,
  logger: Logger,
  lifecycle: Lifecycle,
  site?: string,
): Promise<{ log: SitesLog; transport: KafkaClient }> {
  const log = lifecycle.own(new SitesLog(settings));
  for (const deadline = Date.now() + START_MS_MAX; ; await setTimeout(200)) {
    try {
      await log.at().prepare(CONTROL_TOPICS);
      if (site !== undefined) await log.at(site).prepare([]);
      return { log, transport: lifecycle.own(new KafkaClient(settings, key, logger)) };
    } catch (error) {
      const { message } = error as Error;
      if (error instanceof LogMisconfigured) throw new CommandError(`Kafka refuses the settings: ${message}`);
      if (Date.now() > deadline)
        throw new CommandError(
          `${message}. Check STARGLOBE_KAFKA${site === undefined ? '' : ', STARGLOBE_PEER_KAFKA'}, and the settings for TLS and SASL.`,
        );
      logger.warn({ reason: message }, 'waiting for Kafka');
    }
  }
}

/** Waits for ever, unless the optimizer turns out to have another key. A role can do nothing right without its word. */
export async function failOnWrongKey({ keyRefusals }: KafkaClient): Promise<never> {
  await firstValueFrom(keyRefusals);
  throw new CommandError(
    "STARGLOBE_SECRET_KEY differs from the optimizer's. All roles of a cluster need the same key.",
  );
}
