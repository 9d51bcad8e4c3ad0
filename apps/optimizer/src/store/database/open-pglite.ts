import type { DataSource } from 'typeorm';
import type { PgliteThread } from './pglite-thread.js';
import { DiskGuard } from './disk-guard.js';
import { openDatabase } from './open-database.js';
import { pgliteDriver } from './pglite-pool.js';

/** How often the database is vacuumed and checkpointed, since PGlite does neither by itself. */
const UPKEEP_MS = 10 * 60_000;

/** Opens the metastore of an embedded hub. */
export async function openPglite(pglite: PgliteThread, onError: (error: unknown) => void): Promise<DataSource> {
  // A failure to open, such as the refusal of a full disk, is met here since TypeORM would wrap it.
  await pglite.query('SELECT', []);
  const database = await openDatabase({ driver: pgliteDriver(pglite) });
  if (pglite.path !== undefined) database.subscribers.push(new DiskGuard(pglite.path));
  const upkeep = setInterval(() => {
    if (database.isInitialized)
      database
        .query('VACUUM')
        .then(() => database.query('CHECKPOINT'))
        .catch(onError);
    else clearInterval(upkeep);
  }, UPKEEP_MS).unref();
  return database;
}
