import { suggest } from '#common';
import {
  EMPTY,
  fieldStep,
  ITEM,
  labelOf,
  pathFrom,
  splitLabel,
  type ExportSpec,
  type Expr,
  type Manifest,
  type QueryLocation,
  type PluginSlot,
} from '#plan';

/** Lists the plugins that can be called, each one's default version first. It is asked only when a query needs it. */
export type PluginLibrary = () => readonly Manifest[];

export const NO_PLUGINS: PluginLibrary = () => [];

type Fail = (message: string) => never;

/** Finds a plugin by its label, which is NAME or NAME@VERSION. */
export function findPlugin(library: PluginLibrary, label: string, fail: Fail): Manifest {
  const { name, version } = splitLabel(label);
  const versions = library().filter((manifest) => manifest.name === name);
  const known = versions.length > 0 ? versions.map(labelOf) : library().map((manifest) => manifest.name);
  return (
    versions.find((manifest) => version === undefined || manifest.version === version) ??
    fail(`There is no plugin "${label}".${suggest(label, known)}`)
  );
}

export function findExport(manifest: Manifest, name: string, fail: Fail): ExportSpec {
  const namesOf = (spec: ExportSpec): string[] => [spec.name, ...spec.aliases];
  return (
    manifest.exports.find((spec) => namesOf(spec).includes(name)) ??
    fail(`The plugin ${labelOf(manifest)} has no "${name}".${suggest(name, manifest.exports.flatMap(namesOf))}`)
  );
}

/** An operator's unmapped input is the item's field of that name, or the item itself. An optional one is left out. */
export function defaultOperand({ name, type, optional }: PluginSlot, at?: QueryLocation): Expr {
  if (optional) return EMPTY;
  return type === 'item' ? ITEM : pathFrom(ITEM, [fieldStep(name, at)]);
}

/** Lists each plugin's default version. */
export function defaultVersions(library: PluginLibrary): Manifest[] {
  const defaultsLast = library().toReversed();
  return [...new Map(defaultsLast.map((manifest) => [manifest.name, manifest])).values()];
}

/** Finds the one plugin whose default version has this export. */
export function findOwner(library: PluginLibrary, name: string, fail: Fail): Manifest {
  const defaults = defaultVersions(library);
  const owners = defaults.filter(({ exports }) => exports.some((spec) => spec.name === name));
  if (owners.length === 1) return owners[0];
  const known = defaults.flatMap(({ exports }) => exports.map((spec) => `ext:${spec.name}`));
  if (owners.length === 0) return fail(`No plugin has ext:${name}().${suggest(`ext:${name}`, known)}`);
  const names = owners.map((owner) => owner.name).sort();
  return fail(
    `The plugins ${names.join(' and ')} each have ext:${name}(). Start the query with: declare namespace ext = "plugin:${names[0]}";`,
  );
}
