import { suggest } from '#common';
import {
  labelOf,
  QueryError,
  useOf,
  type ExportSpec,
  type Expr,
  type FieldSpec,
  type Manifest,
  type PluginUse,
} from '#plan';
import { defaultVersions, findPlugin, type PluginLibrary } from '../plugins/library.js';
import { parametersOf, type PluginArgument } from '../plugins/parameters.js';
import { meaningsOf, type TermOf } from './syntax.js';
import type { Translator } from './translator.js';

type Export = readonly [Manifest, ExportSpec];

export function pluginFunctionsOf(plugins: PluginLibrary): string[] {
  return defaultVersions(plugins).flatMap(({ exports }) => exports.map(({ name }) => name));
}

/** Finds the export that a call such as `transform()`, `ext:transform()` or `"a-star@1.0.0".transform()` names. */
export function findExportOf({ name: written, at }: TermOf<'call'>, plugins: PluginLibrary): Export | undefined {
  const [, label, text] = /^(?:ext[:.]|(.+)\.)?(.+)$/is.exec(written) as (string | undefined)[];
  const fail = (message: string): never => {
    throw new QueryError(message, at);
  };
  const manifests = label === undefined ? defaultVersions(plugins) : [findPlugin(plugins, label, fail)];
  const exports = manifests.flatMap((manifest) => manifest.exports.map((spec): Export => [manifest, spec]));
  const found = meaningsOf({ text: text as string, isQuoted: false }, exports, ([, { name }]) => name);
  if (found.length < 2) return found.at(0);
  return fail(
    `Several plugins have ${text}(). Name one, as in ${found.map(([plugin, { name }]) => `"${plugin.name}".${name}()`).join(' or ')}.`,
  );
}

/** Assigns a call's arguments to an export's inputs and then its parameters. `otherwise` fills the inputs left over. */
export function bindExport(
  [manifest, spec]: Export,
  { operands, at }: TermOf<'call'>,
  translator: Translator,
  otherwise: (input: FieldSpec) => Expr | undefined,
): { use: PluginUse; operands: Expr[] } {
  const [{ inputs }] = spec.streams;
  const names = [...inputs, ...spec.parameters].map(({ name }) => name);
  const given = new Map<string, PluginArgument>();
  const usage = `${spec.name}(${names.join(', ')}) of ${labelOf(manifest)}`;
  operands.forEach(({ name, value }, i) => {
    if (!name && operands[i - 1]?.name)
      throw new QueryError('Expected a name and "=>", as in the argument before.', value.at);
    const key = name ? meaningsOf(name, names, (own) => own).at(0) : names.at(i);
    if (key === undefined)
      throw new QueryError(
        name ? `${usage} has no "${name.text}".${suggest(name.text, names)}` : `${usage} takes no more arguments.`,
        name?.at ?? value.at,
      );
    if (given.has(key)) throw new QueryError(`"${key}" is given twice.`, value.at);
    given.set(key, { expr: translator.value(value), at: value.at });
  });
  const lacks = (what: string): never => {
    throw new QueryError(`${usage} needs ${what}.`, at);
  };
  const operandOf = (input: FieldSpec): Expr =>
    given.get(input.name)?.expr ?? otherwise(input) ?? lacks(`its input "${input.name}"`);
  return { use: useOf(manifest, spec, parametersOf(spec.parameters, given, lacks)), operands: inputs.map(operandOf) };
}
