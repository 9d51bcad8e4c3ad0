import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PluginInfo, PluginLogLine } from '#control';
import { bundlePlugin, packFiles } from '#sandbox';
import type { Api } from './api.js';
import { scratchFolder } from './command.js';

/** The package of a plugin whose `src/index.ts` is `source`. `more` overrides members of its package.json. */
export async function packageOf(name: string, version: string, source: string, more: object = {}): Promise<Buffer> {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'src'));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name, version, starglobe: { sdk: '^1.0.0' }, ...more }));
  writeFileSync(join(folder, 'src/index.ts'), source);
  return packFiles(await bundlePlugin(folder));
}

/** The hub's answer, whether it takes the package or not. */
export function upload(api: Api, packed: Buffer, search = '') {
  return api.call('POST', `/v1/plugins${search}`, packed, { 'content-type': 'application/gzip' });
}

/** Throws if the hub refuses it. */
export async function publish(api: Api, name: string, version: string, source: string): Promise<PluginInfo> {
  return api.ok('POST', '/v1/plugins', await packageOf(name, version, source), { 'content-type': 'application/gzip' });
}

export async function logOf(api: Api, label: string): Promise<PluginLogLine[]> {
  return (await api.ok('GET', `/v1/plugins/${encodeURIComponent(label)}/log`)).lines;
}
