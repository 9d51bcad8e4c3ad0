import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzip, gzipSync } from 'node:zlib';
import { satisfies } from 'semver';
import { extract, pack } from 'tar-stream';
import { SDK_VERSION } from '#sdk';
import { inMegabytes, PLUGIN_LIMITS } from './limits.js';

/** A plugin is refused, because its package or its declarations are faulty. */
export class PluginError extends Error {}

/** What a plugin's package holds. It is an npm tarball with these files in `package/`. */
export interface PackageFiles {
  readonly packageJson: string;
  /** One script, which leaves the exports in the variable `plugin`. */
  readonly code: string;
  readonly sourceMap?: string;
}

export interface PluginCode extends Pick<PackageFiles, 'code' | 'sourceMap'> {
  readonly hash: string;
}

const PATHS = {
  packageJson: 'package/package.json',
  code: 'package/plugin.js',
  sourceMap: 'package/plugin.js.map',
} as const satisfies Record<keyof PackageFiles, string>;

/** Gives a plugin's code with its hash. That is the SHA-256 of the files, so it doesn't depend on their packing. */
export function codeOf({ packageJson, code, sourceMap }: PackageFiles): PluginCode {
  const hash = createHash('sha256')
    .update(JSON.stringify([packageJson, code, sourceMap]))
    .digest('hex');
  return { hash, code, sourceMap };
}

/** Says why a plugin with this range of SDK versions can't run here. Gives undefined if it can. */
export function sdkMisfit(range: string): string | undefined {
  if (satisfies(SDK_VERSION, range)) return undefined;
  return `The plugin needs the SDK ${range}, and this StarGlobe has ${SDK_VERSION}.`;
}

export async function packFiles(files: PackageFiles): Promise<Buffer> {
  const archive = pack();
  for (const [key, name] of Object.entries(PATHS)) {
    const text = files[key as keyof PackageFiles];
    if (text !== undefined) archive.entry({ name, mtime: new Date(0) }, text);
  }
  archive.finalize();
  return gzipSync(await buffer(archive));
}

async function readEntries(tar: Buffer): Promise<Map<string, Buffer>> {
  const archive = extract();
  const entries = new Map<string, Buffer>();
  archive.end(tar);
  for await (const entry of archive) {
    const { name, type } = entry.header;
    const shown = JSON.stringify(name.slice(0, 200));
    if (/^[/\\]|^\w:|(?:^|[/\\])\.\.(?:[/\\]|$)/.test(name))
      throw new PluginError(`The package has the path ${shown}, which leads out of it.`);
    if (type !== 'file' && type !== 'directory') throw new PluginError(`The package's ${shown} is no plain file.`);
    if (entries.has(name)) throw new PluginError(`The package has ${shown} twice.`);
    if (entries.size >= PLUGIN_LIMITS.packageEntries)
      throw new PluginError(`A package can have at most ${PLUGIN_LIMITS.packageEntries} files.`);
    entries.set(name, await buffer(entry));
  }
  return entries;
}

/** Reads a package in memory; nothing of it ever reaches a disk. */
export async function unpackFiles(packed: Buffer): Promise<PackageFiles> {
  const { packedBytes, unpackedBytes } = PLUGIN_LIMITS;
  if (packed.length > packedBytes) throw new PluginError(`A package can have at most ${inMegabytes(packedBytes)}.`);
  const entries = await promisify(gunzip)(packed, { maxOutputLength: unpackedBytes })
    .then(readEntries)
    .catch((error: NodeJS.ErrnoException) => {
      if (error instanceof PluginError) throw error;
      throw new PluginError(
        error.code === 'ERR_BUFFER_TOO_LARGE'
          ? `The package unpacks to more than ${inMegabytes(unpackedBytes)}.`
          : `The package is no gzipped tar file (${error.message}). Make one with "starglobe plugin pack".`,
      );
    });
  const require = (path: string): string => {
    const text = entries.get(path)?.toString();
    if (text === undefined) throw new PluginError(`The package lacks ${path}. Make it with "starglobe plugin pack".`);
    return text;
  };
  return {
    packageJson: require(PATHS.packageJson),
    code: require(PATHS.code),
    sourceMap: entries.get(PATHS.sourceMap)?.toString(),
  };
}
