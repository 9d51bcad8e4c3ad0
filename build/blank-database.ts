import { writeFileSync } from 'node:fs';
import { PGlite } from '@electric-sql/pglite';

/* Postgres's initdb takes seconds in WebAssembly, so embedded hubs start from a copy of what it makes. */

async function write(path: string): Promise<void> {
  const database = await PGlite.create();
  await database.query('CHECKPOINT');
  const archive = await database.dumpDataDir('gzip');
  await database.close();
  writeFileSync(path, Buffer.from(await archive.arrayBuffer()));
}

void write('dist/blank-database.tar.gz');
