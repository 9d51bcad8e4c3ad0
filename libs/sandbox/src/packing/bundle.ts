import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build, type BuildFailure, type Message } from 'esbuild';
import { PluginError, type PackageFiles } from '../package.js';

const DEFAULT_ENTRY = 'src/index.ts';

function describeMessage({ location, text }: Message): string {
  if (text.startsWith('Top-level await')) text = "a plugin can't use await";
  const hint = text.startsWith('Could not resolve')
    ? ". A plugin has none of Node's modules, and needs its dependencies installed: npm install --ignore-scripts"
    : '';
  return `${location ? `${location.file}, line ${location.line}, column ${location.column + 1}: ` : ''}${text}${hint}`;
}

function readPackageJson(folder: string): Record<string, unknown> {
  const path = join(folder, 'package.json');
  if (!existsSync(path)) throw new PluginError(`There is no package.json. Start a plugin with "starglobe plugin new".`);
  try {
    return { ...(JSON.parse(new TextDecoder().decode(readFileSync(path))) as object) };
  } catch (error) {
    throw new PluginError(`package.json is not JSON: ${(error as Error).message}.`);
  }
}

/** Joins a plugin's sources and its npm dependencies into one script. None of their code or scripts is run. */
export async function bundlePlugin(folder: string): Promise<PackageFiles> {
  const { name, version, description, starglobe, main } = readPackageJson(folder);
  const { outputFiles } = await build({
    absWorkingDir: resolve(folder),
    entryPoints: [resolve(folder, typeof main === 'string' ? main : DEFAULT_ENTRY)],
    bundle: true,
    write: false,
    outfile: 'plugin.js',
    format: 'iife',
    globalName: 'plugin',
    platform: 'browser',
    target: 'es2023',
    sourcemap: 'external',
    sourcesContent: false,
    logLevel: 'silent',
    plugins: [
      {
        // The SDK is a module without a path, so that the hash doesn't depend on where StarGlobe is installed.
        name: 'sdk',
        setup(hooks): void {
          hooks.onResolve({ filter: /^starglobe\/sdk$/ }, () => ({ namespace: 'starglobe', path: 'sdk' }));
          hooks.onLoad({ filter: /^/, namespace: 'starglobe' }, () => ({
            contents: readFileSync(require.resolve('#sdk-script')),
          }));
        },
      },
    ],
  }).catch((error: Error & Partial<BuildFailure>) => {
    throw error.errors ? new PluginError(describeMessage(error.errors[0])) : error;
  });
  const textOf = (ending: string): string => outputFiles.find(({ path }) => path.endsWith(ending))?.text as string;
  const packageJson = JSON.stringify({ name, version, description, starglobe }, null, 2);
  return { packageJson, code: textOf('.js'), sourceMap: textOf('.map') };
}
