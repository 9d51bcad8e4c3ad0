import { readFileSync } from 'node:fs';
import type { Manifest } from '#plan';
import type { PackageFiles } from '../package.js';

/** A plugin that has been checked. */
export interface Plugin {
  readonly manifest: Manifest;
  readonly files: PackageFiles;
}

/** Loads the plugins of the folder `plugins`, as the build has packed them. */
export function bundledPlugins(): Plugin[] {
  return JSON.parse(readFileSync(require.resolve('#bundled-plugins'), 'utf8')) as Plugin[];
}
