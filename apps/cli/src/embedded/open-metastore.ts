import { chmodSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Logger } from 'pino';
import type { DataSource } from 'typeorm';
import { Refusal, SecretKey, WrongKey } from '#control';
import type { PgliteThread } from '../../../optimizer/src/store/database/pglite-thread.js';
import { encryptSecrets, openPglite } from '../../../optimizer/src/index.js';
import { CommandError } from '../exit.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import { givenKeys, KEY_CHANGE_ADVICE, readKeyFile } from '../roles/secret-keys.js';

const ONLY_ITS_USER = 0o600;

/** Creates a key file, which is complete and on disk before anything is encrypted under its key. */
async function createKeyFile(path: string): Promise<void> {
  const draft = `${path}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, `${SecretKey.generate()}\n`, { mode: ONLY_ITS_USER, flush: true });
  renameSync(draft, path);
  const folder = await open(dirname(path));
  await folder.sync().finally(() => folder.close());
}

/** Has the metastore's secrets encrypted under the operator's key or, without one, under a key in the data folder. */
async function unlock(database: DataSource, data: string, logger: Logger): Promise<void> {
  const given = givenKeys();
  const path = join(data, 'secret.key');
  const isNew = !given.current && !existsSync(path);
  if (isNew) await createKeyFile(path);
  // A copy of the folder may have lost the file's mode.
  else if (!given.current) chmodSync(path, ONLY_ITS_USER);
  try {
    await encryptSecrets(database, { current: given.current ?? readKeyFile(path), old: given.old }, logger);
  } catch (error) {
    if (!(error instanceof WrongKey)) throw error;
    if (isNew) rmSync(path);
    const origin = given.current ? 'the one that is given' : `that in ${path}`;
    throw new CommandError(
      isNew
        ? `The secrets in ${data} are encrypted, and their key is missing. Put ${path} back, or set STARGLOBE_SECRET_KEY.`
        : `The secrets in ${data} are encrypted under another key than ${origin}. ${KEY_CHANGE_ADVICE}`,
    );
  }
}

/** Opens the metastore of a data folder. A temporary hub's is in memory, so it needs no key. */
export async function openMetastore(
  pglite: PgliteThread,
  { data, isTemporary }: { readonly data: string; readonly isTemporary?: boolean },
  logger: Logger,
  lifecycle: Lifecycle,
): Promise<DataSource> {
  const onError = (err: unknown): void => logger.error({ err }, 'upkeep failed');
  const database = await openPglite(pglite, onError).catch((error: unknown) => {
    throw error instanceof Refusal
      ? new CommandError(`The disk of ${data} is too full for a hub to start. Make room on it.`)
      : error;
  });
  lifecycle.onStop(() => database.destroy());
  if (!isTemporary) await unlock(database, data, logger);
  return database;
}
