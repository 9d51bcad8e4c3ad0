import { valid, validRange } from 'semver';
import { z } from 'zod';
import { faultOf, FIELD_TYPES, type ExportSpec, type FieldSpec, type Manifest } from '#plan';
import { SDK_VERSION } from '#sdk';
import { PLUGIN_LIMITS } from '../limits.js';
import { codeOf, PluginError, sdkMisfit, type PackageFiles } from '../package.js';
import { NO_TAPE } from '../protocol.js';
import { Sandbox } from '../sandbox.js';
import type { SandboxSettings } from '../settings.js';

const FIELDS_MAX = 200;
const STREAMS_MAX = 16;

const sdkRange = z
  .string()
  .max(200)
  .refine((range) => validRange(range) !== null, 'must be a range such as ^1.0.0');
const packageSchema = z.object({
  name: z
    .string()
    .regex(/^(?:@[a-z0-9][a-z0-9._-]*\/)?[a-z0-9][a-z0-9._-]*$/, "must be an npm package's name, in lower case")
    .max(128),
  version: z
    .string()
    .max(64)
    .refine((version) => valid(version) === version, 'must be a version such as 1.0.0'),
  description: z.string().max(2000).default(''),
  starglobe: z.object({ sdk: sdkRange }, `must name the SDK's range, as in { "sdk": "^${SDK_VERSION}" }`),
});
const sourceMapSchema = z.object({ sources: z.array(z.string()), mappings: z.string() });

/** A declared name must also be valid as the name of an element, and as a keyword in queries. */
const name = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, 'must be up to 64 letters, digits, "_" and "-", starting with a letter');
const description = z.string().min(1).max(4000);
const constant = z.union([z.number(), z.string(), z.boolean()]);
const described = z.strictObject({
  type: z.enum(FIELD_TYPES),
  description,
  unit: z.string().max(64).optional(),
  list: z.boolean().optional(),
});
const input = described.extend({ optional: z.boolean().optional() });
const output = input.extend({ type: described.shape.type.exclude(['item']) });
const parameter = described.extend({
  type: described.shape.type.exclude(['item', 'long']),
  default: z.union([constant, z.array(constant)]).optional(),
  min: z.number().optional(),
  max: z.number().optional(),
});

function named<Member extends z.ZodType>(
  member: Member,
  least: number,
  most: number,
): z.ZodType<[string, z.output<Member>][]> {
  return z
    .record(name, member)
    .transform((members) => Object.entries(members) as [string, z.output<Member>][])
    .refine(({ length }) => length >= least && length <= most, `must have from ${least} to ${most} members`);
}

function fields(field: z.ZodType<Omit<FieldSpec, 'name'>>, least = 0): z.ZodType<FieldSpec[]> {
  return named(field, least, FIELDS_MAX).transform((entries) => entries.map(([own, spec]) => ({ name: own, ...spec })));
}

const code = z.literal('function', 'must be a function');
const common = z.strictObject({
  description,
  parameters: fields(parameter).default([]),
  aliases: z.array(z.string().min(1).max(200)).max(16).default([]),
  pure: z.boolean().default(false),
});
const computation = common.extend({
  outputs: fields(output, 1),
  call: code,
  split: code.optional(),
  merge: code.optional(),
});
const declarationSchema = z.discriminatedUnion('kind', [
  computation.extend({ kind: z.literal('function'), inputs: fields(input) }),
  computation.extend({ kind: z.literal('aggregate'), inputs: fields(described.omit({ list: true }), 1) }),
  common.extend({
    kind: z.literal('operator'),
    inputs: named(fields(input), 1, STREAMS_MAX),
    outputs: fields(output),
    clock: z.string().optional(),
    open: code,
  }),
]);

function parse<Schema extends z.ZodType>(schema: Schema, value: unknown, where: string): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  const { message } = issue.code === 'invalid_key' ? issue.issues[0] : issue;
  throw new PluginError(`${where}${issue.path.length > 0 ? `, "${issue.path.join('.')}"` : ''}: ${message}.`);
}

function faultIn({ kind, pure, clock, streams, parameters }: ExportSpec): string | undefined {
  const inputs = streams.flatMap((stream) => stream.inputs);
  const twice = parameters.find((own) => inputs.some((other) => other.name === own.name));
  if (twice) return `"${twice.name}" is both an input and a parameter`;
  for (const own of parameters) {
    const fault = own.default === undefined ? undefined : faultOf(own, own.default);
    if (fault) return `the default of "${own.name}" ${fault}`;
  }
  if (kind === 'operator' && pure && (clock !== undefined || streams.length > 1))
    return 'a pure operator has one stream and no clock';
  const isClock = ({ name: own, type, list, optional }: FieldSpec): boolean =>
    own === clock && (type === 'number' || type === 'integer') && !list && !optional;
  if (clock !== undefined && !streams.every((stream) => stream.inputs.some(isClock)))
    return `its clock "${clock}" must be a number among the inputs of each stream, and not optional`;
  return undefined;
}

function specOf(exported: string, declared: unknown): ExportSpec {
  const where = `The export ${JSON.stringify(exported.slice(0, 80))}`;
  if (exported === 'default')
    throw new PluginError('Queries call an export by its name, so write "export const NAME =", not "export default".');
  const own = parse(declarationSchema, declared, where);
  const { kind, description: about, pure, aliases, parameters, outputs } = own;
  const shared = { name: parse(name, exported, where), kind, description: about, pure, aliases, parameters, outputs };
  if (own.kind !== 'operator' && own.split !== own.merge)
    throw new PluginError(`${where}: split and merge go together.`);
  const spec: ExportSpec =
    own.kind === 'operator'
      ? { ...shared, splits: false, clock: own.clock, streams: own.inputs.map(([name, inputs]) => ({ name, inputs })) }
      : { ...shared, splits: own.split !== undefined, streams: [{ name: '', inputs: own.inputs }] };
  const fault = faultIn(spec);
  if (fault) throw new PluginError(`${where}: ${fault}.`);
  return spec;
}

function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new PluginError(`${file} is not JSON: ${(error as Error).message}.`);
  }
}

/** Checks a plugin, and loads it in a sandbox of its own to read what it declares. */
export async function inspectPlugin(files: PackageFiles, settings: SandboxSettings): Promise<Manifest> {
  const { starglobe, ...about } = parse(packageSchema, parseJson(files.packageJson, 'package.json'), 'package.json');
  const misfit = sdkMisfit(starglobe.sdk);
  if (misfit !== undefined) throw new PluginError(misfit);
  if (files.sourceMap !== undefined)
    parse(sourceMapSchema, parseJson(files.sourceMap, 'plugin.js.map'), 'plugin.js.map');
  const plugin = codeOf(files);
  const sandbox = new Sandbox(settings);
  sandbox.load(plugin);
  const { report } = await sandbox
    .run(plugin.hash, { order: { mode: 'describe' }, tape: NO_TAPE })
    .finally(() => sandbox.close());
  if (report.failure !== undefined) throw new PluginError(`The plugin doesn't load: ${report.failure}`);
  if (JSON.stringify(report.declarations ?? null).length > PLUGIN_LIMITS.manifestBytes)
    throw new PluginError(`A plugin's declarations can have at most ${PLUGIN_LIMITS.manifestBytes} characters.`);
  const exports = Object.entries(report.declarations ?? {})
    .filter(([, declared]) => typeof declared === 'object' && declared !== null && 'kind' in declared)
    .map(([exported, declared]) => specOf(exported, declared));
  if (exports.length === 0)
    throw new PluginError(
      'The plugin exports nothing that defineFunction, defineAggregate or defineOperator has made.',
    );
  return { ...about, sdk: starglobe.sdk, hash: plugin.hash, exports };
}
