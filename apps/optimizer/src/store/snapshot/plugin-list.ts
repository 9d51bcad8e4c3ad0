import { prerelease, rcompare } from 'semver';
import type { EntityManager } from 'typeorm';
import { Refusal } from '#control';
import { labelOf } from '#plan';
import { findPlugin } from '#query';
import { PluginVersionRow, type StoredPlugin } from '../entities.js';

/** Sorts by name, with each plugin's default version first. That is its highest version that is no prerelease. */
export function sortPlugins(plugins: readonly StoredPlugin[]): StoredPlugin[] {
  const rank = ({ version }: StoredPlugin): number => Number(prerelease(version) !== null);
  return plugins.toSorted((a, b) =>
    a.name === b.name ? rank(a) - rank(b) || rcompare(a.version, b.version) : a.name < b.name ? -1 : 1,
  );
}

export function requirePlugin(label: string, plugins: readonly StoredPlugin[]): StoredPlugin {
  const refuse = (message: string): never => {
    throw new Refusal(404, message);
  };
  return findPlugin(() => plugins, label, refuse) as StoredPlugin;
}

export function labelsOf(hashes: readonly string[], plugins: readonly StoredPlugin[]): string[] {
  return hashes.length === 0 ? [] : plugins.filter(({ hash }) => hashes.includes(hash)).map(labelOf);
}

/** The package of a plugin's version as base64, or null if that version has been deleted. */
export async function loadPackage(hash: string, manager: EntityManager): Promise<string | null> {
  return (await manager.findOne(PluginVersionRow, { select: { package: true }, where: { hash } }))?.package ?? null;
}
