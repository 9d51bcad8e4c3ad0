import { DataSource, type DataSourceOptions } from 'typeorm';
import { NewerFormat } from '#common';
import { MIGRATIONS } from '../../../../../migrations/index.js';
import { ENTITIES } from '../entities.js';

type Connection = Pick<DataSourceOptions & { type: 'postgres' }, 'url' | 'driver' | 'extra' | 'poolErrorHandler'>;

/** Connects, and migrates the metastore to this release's version. */
export async function openDatabase(connection: Connection): Promise<DataSource> {
  const database = await new DataSource({
    ...connection,
    type: 'postgres',
    entities: ENTITIES,
    migrations: MIGRATIONS,
    installExtensions: false,
  }).initialize();
  try {
    await database.runMigrations({ transaction: 'all' });
    const applied = await database.query<{ name: string }[]>('SELECT name FROM migrations');
    const unknown = applied.find(({ name }) => !MIGRATIONS.some((migration) => migration.name === name));
    if (unknown)
      throw new NewerFormat(`the metastore has the migration ${unknown.name}, which needs a newer StarGlobe`);
    return database;
  } catch (error) {
    await database.destroy();
    throw error;
  }
}
