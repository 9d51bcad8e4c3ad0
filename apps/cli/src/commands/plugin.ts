import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { PluginInfo } from '#control';
import { labelOf } from '#plan';
import { bundledPlugins, packFiles } from '#sandbox';
import type { LogAnswer } from '../../../gateway/src/schemas/plugin-schemas.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { publishPlugin } from '../client/plugins.js';
import { describeReaders, privacyOf, reportReaders, type PrivacyOptions } from '../client/privacy.js';
import { CommandError } from '../exit.js';
import { readPlugin } from '../plugins/local-plugins.js';
import { namespaceDeclaration } from '../plugins/example-query.js';
import { referencePage } from '../plugins/reference-page.js';
import type { SandboxOptions } from '../plugins/sandbox-settings.js';
import { scaffold } from '../plugins/scaffold.js';
import { readCases } from '../plugins/testing/read-cases.js';
import { Tester } from '../plugins/testing/tester.js';
import { print } from '../terminal/print.js';
import { printable, say, warn } from '../terminal/report.js';
import { shellWord } from '../terminal/shell-word.js';
import { tabulate } from '../terminal/table.js';

const HASH_CHARACTERS_LISTED = 12;

type SetOptions = ClientOptions & PrivacyOptions;

function indented(text: string): string {
  return printable(text).replace(/\n/g, '\n    ');
}

export function create(folder: string): void {
  const name = scaffold(folder);
  say(`Made the plugin ${name}. Its code is ${join(folder, 'src/index.ts')}.`);
  say(`To test it: starglobe plugin test ${shellWord(folder)}`);
  say(`To call it, start a query with: ${namespaceDeclaration(name)}`);
  if (bundledPlugins().some(({ manifest }) => manifest.name === name))
    warn(`"${name}" comes with StarGlobe. To publish yours, give it another name in package.json and in its tests.`);
}

export async function test(folder: string, options: SandboxOptions): Promise<void> {
  const tester = new Tester(await readPlugin(folder, options), options);
  const cases = readCases(folder).map((own) => tester.prepare(own));
  let failures = 0;
  for (const prepared of cases) {
    const faults = await tester.faultsOf(prepared);
    const title = faults.length > 0 ? `FAIL  ${prepared.name} (${prepared.path})` : `ok    ${prepared.name}`;
    await print(`${indented([title, ...faults].join('\n'))}\n`);
    if (faults.length > 0) failures++;
  }
  if (failures > 0) throw new CommandError(`${failures} of ${cases.length} failed.`);
  await print(`${cases.length} passed.\n`);
}

export async function pack(folder: string, { out }: { readonly out?: string }): Promise<void> {
  const { manifest, files } = await readPlugin(folder, {});
  const path = out ?? `${manifest.name.replace('@', '').replace('/', '-')}-${manifest.version}.tgz`;
  writeFileSync(path, await packFiles(files));
  say(`Packed ${labelOf(manifest)} as ${path}.`);
  await print(`${manifest.hash}\n`);
}

export async function publish(path: string, options: SetOptions & { readonly publisher?: string }): Promise<void> {
  const hub = new HubClient(options);
  const plugin = await publishPlugin(hub, await readPlugin(path, {}), options);
  const label = labelOf(plugin);
  say(plugin.isNew ? `Published ${label}.` : `${label} is there already, with the same code.`);
  if (plugin.private) reportReaders('It', plugin);
  say(`To call it, start a query with: ${namespaceDeclaration(label)}`);
  await print(`${plugin.hash}\n`);
}

export async function list(options: ClientOptions): Promise<void> {
  const rows = (await new HubClient(options).listAll<PluginInfo>('/v1/plugins')).map((plugin) => [
    labelOf(plugin),
    plugin.hash.slice(0, HASH_CHARACTERS_LISTED),
    plugin.publisher,
    String(plugin.subscriptions),
    plugin.exports.map(({ name }) => name).join(', '),
    describeReaders(plugin),
  ]);
  await print(tabulate([['plugin', 'hash', 'publisher', 'subscriptions', 'exports', 'open to'], ...rows]));
}

/** Whether the argument is a local path. A folder that only shares a plugin's name doesn't hide the hub's plugin. */
function isPath(which: string): boolean {
  if (/^\.|^[^@].*[/\\]|^\/|\.tgz$/.test(which)) return true;
  return existsSync(join(which, 'package.json')) || statSync(which, { throwIfNoEntry: false })?.isFile() === true;
}

export async function show(which: string, options: ClientOptions): Promise<void> {
  const manifest = isPath(which)
    ? (await readPlugin(which, {})).manifest
    : await new HubClient(options).ask<PluginInfo>('GET', route`/v1/plugins/${which}`);
  await print(referencePage(manifest));
}

export async function log(label: string, options: ClientOptions): Promise<void> {
  const { lines } = await new HubClient(options).ask<LogAnswer>('GET', route`/v1/plugins/${label}/log`);
  if (lines.length === 0) say(`${label} has logged nothing.`);
  await print(lines.map(({ time, peer, kind, text }) => `${indented(`${time} ${peer} ${kind}: ${text}`)}\n`).join(''));
}

export async function set(name: string, options: SetOptions): Promise<void> {
  const json = privacyOf(options);
  const plugin = await new HubClient(options).ask<PluginInfo>('PATCH', route`/v1/plugins/${name}`, { json });
  reportReaders(`The plugin "${name}"`, plugin);
}

export async function remove(label: string, options: ClientOptions): Promise<void> {
  await new HubClient(options).send('DELETE', route`/v1/plugins/${label}`);
}
