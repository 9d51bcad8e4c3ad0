export const FIELD_TYPES = ['number', 'integer', 'long', 'string', 'boolean', 'item'] as const;
export type FieldType = (typeof FIELD_TYPES)[number];

export type ParameterConstant = number | string | boolean;
export type ParameterValue = ParameterConstant | readonly ParameterConstant[];

/** An input, parameter or output of a plugin, with only the properties that are needed to run it. */
export interface PluginSlot {
  readonly name: string;
  readonly type: FieldType;
  readonly unit?: string;
  readonly list?: boolean;
  readonly optional?: boolean;
}

export interface FieldSpec extends PluginSlot {
  readonly description: string;
  readonly default?: ParameterValue;
  readonly min?: number;
  readonly max?: number;
}

export interface Signature<Field extends PluginSlot = PluginSlot> {
  readonly name: string;
  readonly kind: 'function' | 'aggregate' | 'operator';
  readonly pure: boolean;
  /** The export defines `split` and `merge`. */
  readonly splits: boolean;
  readonly clock?: string;
  /** A function or aggregate has one stream, without a name. */
  readonly streams: readonly { readonly name: string; readonly inputs: readonly Field[] }[];
  readonly parameters: readonly Field[];
  readonly outputs: readonly Field[];
}

export interface ExportSpec extends Signature<FieldSpec> {
  readonly description: string;
  readonly aliases: readonly string[];
}

/** What one version of a plugin declares. */
export interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  /** The range of SDK versions that the plugin works with. */
  readonly sdk: string;
  readonly hash: string;
  readonly exports: readonly ExportSpec[];
}

/** A plan's use of a plugin's export, pinned to one version and with its parameters' values. */
export interface PluginUse {
  /** The plugin's label, NAME@VERSION. */
  readonly plugin: string;
  readonly hash: string;
  readonly signature: Signature;
  /** The parameters' values, in the signature's order. */
  readonly parameters: readonly ParameterValue[];
}

export function labelOf({ name, version }: Pick<Manifest, 'name' | 'version'>): string {
  return `${name}@${version}`;
}

/** Splits a label, which is NAME or NAME@VERSION. A name may itself start with "@". */
export function splitLabel(label: string): { name: string; version?: string } {
  const at = label.lastIndexOf('@');
  return at > 0 ? { name: label.slice(0, at), version: label.slice(at + 1) } : { name: label };
}

export function useOf(manifest: Manifest, spec: ExportSpec, parameters: readonly ParameterValue[]): PluginUse {
  const slots = (fields: readonly FieldSpec[]): PluginSlot[] =>
    fields.map(({ name, type, unit, list, optional }) => ({ name, type, unit, list, optional }));
  const { name, kind, pure, splits, clock } = spec;
  const streams = spec.streams.map((stream) => ({ name: stream.name, inputs: slots(stream.inputs) }));
  const fields = { streams, parameters: slots(spec.parameters), outputs: slots(spec.outputs) };
  const signature = { name, kind, pure, splits, clock, ...fields };
  return { plugin: labelOf(manifest), hash: manifest.hash, signature, parameters };
}

const WANTED: Partial<Record<FieldType, string>> = {
  number: 'a number',
  integer: 'a whole number',
  string: 'text in quotes',
  boolean: 'true or false',
};

/** Says why a parameter can't have this value, as the end of a sentence about it. Gives undefined if it can. */
export function faultOf({ type, list = false, min, max }: FieldSpec, value: ParameterValue): string | undefined {
  if (list !== Array.isArray(value)) return list ? 'must be a list' : 'takes one value, not a list';
  const isNumber = type === 'integer' ? Number.isSafeInteger : type === 'number' ? Number.isFinite : undefined;
  for (const member of [value].flat()) {
    const fits = isNumber ? isNumber(member) : typeof member === type;
    if (!fits) return `must be ${WANTED[type]}, not ${JSON.stringify(member)}`;
    if (min !== undefined && Number(member) < min) return `must be at least ${min}, not ${member}`;
    if (max !== undefined && Number(member) > max) return `must be at most ${max}, not ${member}`;
  }
  return undefined;
}
