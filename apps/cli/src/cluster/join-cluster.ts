import type { Logger } from 'pino';
import { filter, firstValueFrom } from 'rxjs';
import { LogMisconfigured, pollUntil } from '#common';
import { NUDGE_PATTERN, REQUEST_PATTERN, WORK_PATTERN, WrongKey, type SecretKey } from '#control';
import { loadNestTransport, type KafkaClient, type KafkaServer, type KafkaSettings } from '#kafka';
import { SitesLog } from '#log';
import { CommandError } from '../exit.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import { ControlCipher } from './control-cipher.js';

const CONTROL_TOPICS = [REQUEST_PATTERN, `${REQUEST_PATTERN}.reply`, NUDGE_PATTERN, WORK_PATTERN];
/** A role waits long enough for a broker that starts at the same time. */
const START_POLLING = { everyMs: 200, timeoutMs: 60_000 };

/** Connects a role to Kafka, for the log and the control messages. From then on, the role outlasts any outage. */
export async function joinCluster(
  settings: KafkaSettings,
  key: SecretKey,
  logger: Logger,
  lifecycle: Lifecycle,
  site?: string,
): Promise<{ log: SitesLog; transport: KafkaClient; createServer: () => KafkaServer }> {
  const log = lifecycle.own(new SitesLog(settings));
  let reason = '';
  const prepare = async (): Promise<boolean> => {
    try {
      await log.at().prepare(CONTROL_TOPICS);
      if (site !== undefined) await log.at(site).prepare([]);
      return true;
    } catch (error) {
      reason = (error as Error).message;
      if (error instanceof LogMisconfigured) throw new CommandError(`Kafka refuses the settings: ${reason}`);
      logger.warn({ reason }, 'waiting for Kafka');
      return false;
    }
  };
  const variables = site === undefined ? 'STARGLOBE_KAFKA' : 'STARGLOBE_KAFKA, STARGLOBE_PEER_KAFKA';
  if (!(await pollUntil(prepare, START_POLLING)))
    throw new CommandError(`${reason}. Check ${variables}, and the settings for TLS and SASL.`);
  const nest = await loadNestTransport();
  const transport = lifecycle.own(new nest.KafkaClient(settings, new ControlCipher(key), logger, REQUEST_PATTERN));
  return { log, transport, createServer: () => new nest.KafkaServer(settings, new ControlCipher(key), logger) };
}

/** Throws once the optimizer turns out to have another key, since a role can't work without it. It never resolves. */
export async function failOnWrongKey({ failures }: KafkaClient): Promise<never> {
  await firstValueFrom(failures.pipe(filter((error) => error instanceof WrongKey)));
  throw new CommandError(
    "STARGLOBE_SECRET_KEY differs from the optimizer's. All roles of a cluster need the same key.",
  );
}
