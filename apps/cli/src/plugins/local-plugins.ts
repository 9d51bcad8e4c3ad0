import { readFileSync, statSync } from 'node:fs';
import { labelOf, type PluginHost } from '#plan';
import type { PluginLibrary } from '#query';
import {
  bundledPlugins,
  bundlePlugin,
  codeOf,
  inspectPlugin,
  PluginError,
  Sandbox,
  unpackFiles,
  type Plugin,
} from '#sandbox';
import { CommandError, usageError } from '../exit.js';
import { say } from '../terminal/report.js';
import { sandboxSettings, type SandboxOptions } from './sandbox-settings.js';

/** Reads the plugin in a folder or a package, and checks it as a hub would. */
export async function readPlugin(path: string, options: SandboxOptions): Promise<Plugin> {
  if (/\.(?:[cm]?[jt]s|json)$/.test(path) && statSync(path).isFile())
    throw usageError(`${path}: give the plugin's folder, which has its package.json, or its package.`);
  try {
    const files = await (statSync(path).isDirectory() ? bundlePlugin(path) : unpackFiles(readFileSync(path)));
    return { manifest: await inspectPlugin(files, sandboxSettings(options)), files };
  } catch (error) {
    throw error instanceof PluginError ? new CommandError(`${path}: ${error.message}`) : error;
  }
}

export async function readPlugins(paths: readonly string[], options: SandboxOptions): Promise<Plugin[]> {
  const plugins: Plugin[] = [];
  for (const path of paths) {
    const plugin = await readPlugin(path, options);
    if (plugins.some(({ manifest }) => labelOf(manifest) === labelOf(plugin.manifest)))
      throw usageError(`${labelOf(plugin.manifest)} is given twice.`);
    plugins.push(plugin);
  }
  return plugins;
}

/** Runs plugins without a hub: the given ones, and those that come with StarGlobe. Their log lines go to `log`. */
export class LocalPlugins {
  readonly library: PluginLibrary;
  readonly host: PluginHost;
  readonly #sandbox: Sandbox;

  constructor(given: readonly Plugin[], options: SandboxOptions, log: (line: string) => void = say) {
    const plugins = [...given, ...bundledPlugins()];
    const manifests = plugins.map(({ manifest }) => manifest);
    this.#sandbox = new Sandbox(sandboxSettings(options), (hash, kind, line) => {
      if (kind === 'log') log(`${manifests.find((manifest) => manifest.hash === hash)?.name}: ${line}`);
    });
    for (const { files } of plugins) this.#sandbox.load(codeOf(files));
    this.library = () => manifests;
    this.host = this.#sandbox.host();
  }

  /** Ends the workers; later calls start fresh ones. Idle workers don't keep the process alive. */
  close(): Promise<void> {
    return this.#sandbox.close();
  }
}
