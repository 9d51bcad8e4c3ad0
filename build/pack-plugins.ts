import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundlePlugin, DEFAULT_SANDBOX, inspectPlugin, type Plugin } from '#sandbox';

/* Packs the plugins that come with every hub into one file. */

async function packPlugin(folder: string): Promise<Plugin> {
  const files = await bundlePlugin(folder);
  return { manifest: await inspectPlugin(files, DEFAULT_SANDBOX), files };
}

const folders = readdirSync('plugins', { withFileTypes: true }).filter((entry) => entry.isDirectory());
void Promise.all(folders.map(({ name }) => packPlugin(join('plugins', name)))).then((plugins) =>
  writeFileSync('dist/sandbox/plugins.json', JSON.stringify(plugins)),
);
