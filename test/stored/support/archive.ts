import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { extract, pack } from 'tar-stream';

/** All files and folders below a folder, by path. A folder's path ends in a slash, and it has no bytes. */
export type Files = Map<string, Buffer>;

export function filesIn(folder: string): Files {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
  return new Map(
    paths.map((path) =>
      statSync(join(folder, path)).isFile() ? [path, readFileSync(join(folder, path))] : [`${path}/`, Buffer.alloc(0)],
    ),
  );
}

export function writeFiles(files: Files, folder: string) {
  mkdirSync(folder, { recursive: true });
  for (const [path, bytes] of files) {
    if (path.endsWith('/')) mkdirSync(join(folder, path));
    else writeFileSync(join(folder, path), bytes);
  }
}

/** A tar file without owners and times. Brotli's large window finds that Postgres's three databases are nearly the same. */
export async function writeArchive(path: string, files: Files) {
  const tar = pack();
  for (const [name, bytes] of files)
    tar.entry({ name, type: name.endsWith('/') ? 'directory' : 'file', mtime: new Date(0) }, bytes);
  tar.finalize();
  const params = {
    [constants.BROTLI_PARAM_QUALITY]: 9,
    [constants.BROTLI_PARAM_LARGE_WINDOW]: 1,
    [constants.BROTLI_PARAM_LGWIN]: 26,
  };
  writeFileSync(path, brotliCompressSync(await buffer(tar), { params }));
}

export async function readArchive(path: string): Promise<Files> {
  const tar = extract();
  const files = new Map() as Files;
  tar.end(brotliDecompressSync(readFileSync(path), { params: { [constants.BROTLI_DECODER_PARAM_LARGE_WINDOW]: 1 } }));
  for await (const entry of tar) files.set(entry.header.name, await buffer(entry));
  return files;
}
