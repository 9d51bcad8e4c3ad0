import type { Logger } from 'pino';
import type { DataSource } from 'typeorm';

/** Ends the present file of the write-ahead log, which fills its rest with zeros, and returns its name. */
async function finishLogFile(database: DataSource): Promise<string> {
  // Postgres doesn't switch away from a file that has no record yet.
  await database.query('UPDATE encryption SET key_check = key_check');
  const [{ name }] = await database.query<{ name: string }[]>('SELECT pg_walfile_name(pg_switch_wal()) AS name');
  return name;
}

/** The files of the write-ahead log, in the order in which Postgres writes them. */
async function listLogFiles(database: DataSource): Promise<string[]> {
  const files = await database.query<{ name: string }[]>(
    "SELECT name FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}$' ORDER BY name",
  );
  return files.map(({ name }) => name);
}

/** Overwrites the log's old files by using each up, since a checkpoint only renames them for later use. */
async function overwriteLog(database: DataSource): Promise<void> {
  const lastOld = await finishLogFile(database);
  await database.query('CHECKPOINT');
  const files = await listLogFiles(database);
  if (files[0] <= lastOld) throw new Error('Postgres still keeps old files of its log for a replica or an archive');
  const lastRenamed = files[files.length - 1];
  let finished = lastOld;
  while (finished < lastRenamed) finished = await finishLogFile(database);
}

/**
 * Once secrets have been encrypted anew, their former values remain in dead rows and in the write-ahead log. This
 * erases both. If it can't, the hub still starts, and tries again at its next start.
 */
export async function eraseOldCopies(database: DataSource, tables: readonly string[], logger: Logger): Promise<void> {
  const pending = await database.query<unknown[]>('SELECT FROM encryption WHERE has_old_copies');
  if (pending.length === 0) return;
  try {
    await database.query(`VACUUM FULL ${tables.join(', ')}`);
    await overwriteLog(database);
    await database.query('UPDATE encryption SET has_old_copies = false');
  } catch (error) {
    logger.warn(
      { reason: (error as Error).message },
      'old copies of secrets may remain in the files of Postgres; see "Secrets" in docs/access.md',
    );
  }
}
