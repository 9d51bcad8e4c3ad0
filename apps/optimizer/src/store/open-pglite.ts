import type { DataSource } from 'typeorm';
import { DiskGuard } from './disk-guard.js';
import { openDatabase } from './open-database.js';
import { pgliteDriver } from './pglite-pool.js';
import type { PgliteThread } from './pglite-thread.js';

/** PGlite has neither an autovacuum nor a checkpointer. */
const UPKEEP_MS = 10 * 60_000;

/** The embedded catalogue. */
export async function openPglite(pglite: PgliteThread, onError: (error: unknown) => void): Promise<DataSource> {
  // TypeORM would wrap a failure to open, such as the refusal of a full disk.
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
