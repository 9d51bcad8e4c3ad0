import { execFile } from 'node:child_process';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { escapeIdentifier } from 'pg';
import { CommandError } from '../exit.js';

const LAST_WORDS = '-- PostgreSQL database dump complete';
const TAIL_BYTES = 1024;

/** Checks the dump's last lines, since psql accepts a dump that is cut off in the middle of a table. */
async function requireWholeDump(path: string): Promise<void> {
  const { size } = await stat(path);
  const tail = await text(createReadStream(path, { start: Math.max(0, size - TAIL_BYTES) }));
  if (!tail.includes(LAST_WORDS))
    throw new CommandError(
      `${path} is cut off, or is no dump in pg_dump's plain format. Unzip it, or load it with pg_restore and run "starglobe restore" without a file.`,
    );
}

/** Replaces the schema with the one in the dump, or changes nothing. */
export async function loadDump(path: string, databaseUrl: string, schema: string): Promise<void> {
  await requireWholeDump(path);
  // The password goes into the environment, since other users of the machine can read a command's arguments.
  const url = new URL(databaseUrl);
  const env = { ...process.env, ...(url.password && { PGPASSWORD: decodeURIComponent(url.password) }) };
  url.password = '';
  const name = escapeIdentifier(schema);
  const args = [
    ...['--no-psqlrc', '--no-password', '--quiet', '--single-transaction', '--set', 'ON_ERROR_STOP=1'],
    ...['--dbname', url.href],
    ...['--command', `SET client_min_messages = warning; DROP SCHEMA IF EXISTS ${name} CASCADE`],
    ...['--file', path],
    // This statement fails for the dump of another cluster, which undoes the whole transaction.
    ...['--command', `SELECT FROM ${name}.migrations`],
  ];
  try {
    await promisify(execFile)('psql', args, { env });
  } catch (error) {
    const { code, stderr = '' } = error as NodeJS.ErrnoException & { stderr?: string };
    throw new CommandError(
      code === 'ENOENT'
        ? 'Loading a dump needs psql. Install it, or load the dump elsewhere and run "starglobe restore" without a file.'
        : `${path} could not be loaded as the metastore of "${schema}", so nothing has changed.\n${stderr.trim()}`,
    );
  }
}
