import {
  closeSync,
  createReadStream,
  createWriteStream,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { PGlite } from '@electric-sql/pglite';
import { extract } from 'tar-stream';
import { Refusal } from '#control';
import { serveParent } from '#threads';
import type { PgliteApi, PgliteParent } from './pglite-thread.js';
import { DiskGuard } from './disk-guard.js';

/** The default 128 MB of buffers would all be resident, for a metastore of a few MB that the system caches anyway. */
const START = [...PGlite.defaultStartParams, '-c', 'shared_buffers=8MB'];
/** These settings make commits durable. PGlite starts Postgres with fsync off, and its fdatasync does nothing. */
const DURABLE_START = [
  ...START.filter((parameter) => parameter !== '-F'),
  '-c',
  'wal_sync_method=fsync',
  '-c',
  'max_wal_size=64MB',
];

/** The part of Emscripten's file system that passes files on to Node. */
interface NodeFileSystem {
  readonly stream_ops: { fsync?: (stream: { nfd?: number }) => number };
}

function flush(path: string): void {
  const descriptor = openSync(path, 'r');
  fsyncSync(descriptor);
  closeSync(descriptor);
}

function openInMemory(): Promise<PGlite> {
  const archive = readFileSync(require.resolve('#blank-database'));
  return PGlite.create({ startParams: START, loadDataDir: new Blob([archive], { type: 'application/x-gzip' }) });
}

/** Unpacks the blank database as a stream. PGlite would unpack it in memory, which the process then keeps. */
async function unpackBlank(folder: string): Promise<void> {
  const entries = extract();
  const write = async (): Promise<void> => {
    for await (const entry of entries) {
      const path = join(folder, entry.header.name);
      const isFile = entry.header.type === 'file';
      mkdirSync(isFile ? dirname(path) : path, { recursive: true, mode: 0o700 });
      if (isFile) await pipeline(entry, createWriteStream(path, { mode: 0o600 }));
    }
  };
  await Promise.all([pipeline(createReadStream(require.resolve('#blank-database')), createGunzip(), entries), write()]);
}

/** Creates the database under another name until it is whole, so that a crash can't leave half of one. */
async function create(path: string): Promise<void> {
  const draft = `${path}.new`;
  rmSync(draft, { recursive: true, force: true });
  await unpackBlank(draft);
  for (const name of ['.', ...readdirSync(draft, { recursive: true, encoding: 'utf8' })]) flush(join(draft, name));
  renameSync(draft, path);
  flush(dirname(path));
}

async function openDurably(path: string, onAbort: () => void): Promise<PGlite> {
  if (!existsSync(path)) await create(path);
  new DiskGuard(path).requireRoom();
  const pglite = await PGlite.create(path, { startParams: DURABLE_START });
  pglite.Module.onAbort = onAbort;
  const { NODEFS } = pglite.Module as unknown as { NODEFS: NodeFileSystem };
  NODEFS.stream_ops.fsync = ({ nfd }) => {
    if (nfd !== undefined) fsyncSync(nfd);
    return 0;
  };
  return pglite;
}

function apiOf(pglite: PGlite): PgliteApi {
  const parsers = Object.fromEntries(Object.keys(pglite.parsers).map((type) => [type, (text: string | null) => text]));
  const serializers = Object.fromEntries(Object.keys(pglite.serializers).map((type) => [type, String]));
  const options = { parsers, serializers, rowMode: 'array' } as const;
  return {
    query: async (sql, values) => {
      // As in pg, a query without parameters takes one exchange with Postgres, and not six.
      const [{ rows, fields, affectedRows }] =
        values.length === 0 ? await pglite.exec(sql, options) : [await pglite.query(sql, values, options)];
      return { rows: rows as (string | null)[][], fields, affectedRows };
    },
    close: () => pglite.close(),
  };
}

serveParent<PgliteParent, string | undefined>([Refusal], (parent, path) => {
  // The database opens at once, while the parent is still busy loading its own modules.
  const opening = (path === undefined ? openInMemory() : openDurably(path, () => void parent.onAbort())).then(apiOf);
  // A failure to open is reported by each call instead.
  opening.catch(() => undefined);
  return {
    query: async (sql, values) => (await opening).query(sql, values),
    close: async () => (await opening).close(),
  } satisfies PgliteApi;
});
