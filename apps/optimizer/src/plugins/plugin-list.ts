import { prerelease, rcompare } from 'semver';
import { Refusal, type PluginInfo } from '#control';
import { labelOf } from '#plan';
import { findPlugin } from '#query';

export type StoredPlugin = Omit<PluginInfo, 'subscriptions'>;

/** By name, and of each plugin its default version first: the highest that is no prerelease. */
export function sortPlugins(plugins: readonly StoredPlugin[]): StoredPlugin[] {
  const rank = ({ version }: StoredPlugin): number => Number(prerelease(version) !== null);
  return plugins.toSorted((a, b) =>
    a.name === b.name ? rank(a) - rank(b) || rcompare(a.version, b.version) : a.name < b.name ? -1 : 1,
  );
}

export function findStored(label: string, plugins: readonly StoredPlugin[]): StoredPlugin {
  return findPlugin(
    () => plugins,
    label,
    (message) => {
      throw new Refusal(404, message);
    },
  ) as StoredPlugin;
}

export function labelsOf(hashes: readonly string[], plugins: readonly StoredPlugin[]): string[] {
  return hashes.length === 0 ? [] : plugins.filter(({ hash }) => hashes.includes(hash)).map(labelOf);
}
