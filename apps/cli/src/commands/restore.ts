import { DatabaseError } from 'pg';
import { LogUnavailable, NewerFormat } from '#common';
import { WrongKey } from '#control';
import { SitesLog } from '#log';
import { encryptSecrets, ForeignLog, Leadership, reconcile } from '../../../optimizer/src/index.js';
import { readDatabaseUrl, readKafkaSettings } from '../cluster/cluster-settings.js';
import { loadDump } from '../cluster/load-dump.js';
import { CommandError } from '../exit.js';
import { Lifecycle } from '../roles/lifecycle.js';
import { createLogger } from '../roles/logger.js';
import { requireKeys, WRONG_METASTORE_KEY } from '../roles/secret-keys.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';

function explained(error: unknown): unknown {
  if (error instanceof WrongKey) return new CommandError(WRONG_METASTORE_KEY);
  if (error instanceof ForeignLog)
    return new CommandError(
      `They are not of one cluster: ${error.message}. Check the dump, STARGLOBE_CLUSTER and STARGLOBE_KAFKA.`,
    );
  if (error instanceof LogUnavailable || error instanceof NewerFormat || error instanceof DatabaseError)
    return new CommandError(`The metastore is not restored: ${error.message}. Start no optimizer until it is.`);
  const { syscall, message } = error as NodeJS.ErrnoException;
  return syscall === 'connect' || syscall === 'getaddrinfo'
    ? new CommandError(`Postgres can't be reached (${message}). Check STARGLOBE_DATABASE_URL.`)
    : error;
}

/** Restores the metastore. It holds the leader's lock throughout, so an optimizer that starts meanwhile stands by. */
export async function restore(dump: string | undefined): Promise<void> {
  const kafka = readKafkaSettings();
  const url = readDatabaseUrl();
  const keys = requireKeys();
  const lifecycle = new Lifecycle();
  try {
    const log = lifecycle.own(new SitesLog(kafka));
    await log.ping();
    const leadership = lifecycle.own(new Leadership(url, kafka.cluster));
    await leadership.acquire(() => {
      throw new CommandError(`An optimizer of "${kafka.cluster}" is running. Stop all of them first.`);
    });
    if (dump !== undefined) await loadDump(dump, url, kafka.cluster);
    const database = await leadership.openMetastore();
    lifecycle.onStop(() => database.destroy());
    await encryptSecrets(database, keys, createLogger('restore', 'warn'));
    const { notes, strayTopics, strayResults } = await reconcile(database, log);
    const strays = strayTopics.map((topic) => `The topic ${topic} belongs to nothing now, and is left as it is.`);
    const expiring = strayResults.map((topic) => `${topic} belongs to nothing now, and its retention will empty it.`);
    for (const line of [...notes, ...strays, ...expiring]) await print(`${line}\n`);
    say('The metastore is restored. Start the optimizers, and revoke again any token that was revoked after the dump.');
  } catch (error) {
    throw explained(error);
  } finally {
    await lifecycle.stop();
  }
}
