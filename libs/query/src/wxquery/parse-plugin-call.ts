import { suggest } from '#common';
import {
  EMPTY,
  ITEM,
  labelOf,
  useOf,
  type ExportSpec,
  type Expr,
  type FieldSpec,
  type Manifest,
  type QueryLocation,
} from '#plan';
import { defaultOperand, findExport, findOwner, findPlugin } from '../plugins/library.js';
import { parametersOf, type PluginArgument } from '../plugins/parameters.js';
import type { ParseContext } from './parse-context.js';
import { findStream } from './stream-calls.js';

const DEFAULT_PREFIX = 'ext';
const NAMESPACE = 'plugin:';
const KEYWORD = /[A-Za-z][\w.-]*(?=\s*:=)/y;

/** Finds the export that a function's name means. Gives undefined if the name has no plugin's prefix. */
function resolve(context: ParseContext, written: string, at: QueryLocation): [Manifest, ExportSpec] | undefined {
  const { name, prefix, uri } = context.resolve(written);
  if (uri === undefined ? prefix !== DEFAULT_PREFIX : !uri.startsWith(NAMESPACE)) return undefined;
  const fail = (message: string): never => context.scanner.fail(message, at);
  const label = uri?.slice(NAMESPACE.length);
  const { plugins } = context;
  const manifest = label === undefined ? findOwner(plugins, name, fail) : findPlugin(plugins, label, fail);
  return [manifest, findExport(manifest, name, fail)];
}

/** Lists the names of an export's arguments, in the order in which they can be given by position. */
function namesOf({ kind, streams, parameters }: ExportSpec): string[] {
  const first = kind === 'operator' ? streams : streams[0].inputs;
  return [...first, ...parameters].map(({ name }) => name);
}

/** The inputs of an operator are only given by name: NAME for all its streams that have one, or STREAM.NAME. */
function inputNamesOf({ kind, streams }: ExportSpec): string[] {
  if (kind !== 'operator') return [];
  return streams.flatMap((stream) => stream.inputs.flatMap(({ name }) => [name, `${stream.name}.${name}`]));
}

function parseArguments(context: ParseContext, spec: ExportSpec): Map<string, PluginArgument> {
  const { scanner } = context;
  const names = namesOf(spec);
  const inputNames = inputNamesOf(spec);
  const given = new Map<string, PluginArgument>();
  const keywords = [...names.slice(spec.kind === 'operator' ? spec.streams.length : 0), ...inputNames];
  scanner.expect('(');
  if (scanner.take(')')) return given;
  let hasKeywords = false;
  do {
    const at = scanner.place();
    const keyword = scanner.take(KEYWORD);
    if (keyword === undefined && hasKeywords) scanner.expected('a name and ":=", as in the argument before');
    if (keyword === undefined && given.size >= names.length)
      scanner.fail(`ext:${spec.name}() takes no more than (${names.join(', ')}).`);
    if (keyword !== undefined && !keywords.includes(keyword))
      scanner.fail(`ext:${spec.name}() has no input or parameter "${keyword}".${suggest(keyword, keywords)}`, at);
    if (keyword !== undefined) scanner.expect(':=');
    hasKeywords = keyword !== undefined;
    // An operator's streams are keyed by their position, since a stream may have the same name as an input.
    const key =
      keyword ?? (spec.kind === 'operator' && given.size < spec.streams.length ? `#${given.size}` : names[given.size]);
    if (given.has(key)) scanner.fail(`"${key}" is given twice.`, at);
    const expr = inputNames.includes(key) ? context.nested(() => context.single(), ITEM) : context.single();
    given.set(key, { expr, at });
  } while (scanner.take(','));
  if (!scanner.take(')')) scanner.expected('"," or ")"');
  return given;
}

/**
 * Parses a call of a plugin's export. If `written` names none, it reads nothing and gives undefined. An operator's
 * operands are its streams and then the inputs of each, until planning turns the call into a stage.
 */
export function parsePluginCall(context: ParseContext, written: string, at: QueryLocation): Expr | undefined {
  const [manifest, spec] = resolve(context, written, at) ?? [];
  if (!manifest || !spec) return undefined;
  const given = parseArguments(context, spec);
  const lacks = (what: string): never =>
    context.scanner.fail(`ext:${spec.name}(${namesOf(spec).join(', ')}) of ${labelOf(manifest)} needs ${what}.`, at);
  const parameters = parametersOf(spec.parameters, given, lacks);
  const call = { kind: 'plugin', use: useOf(manifest, spec, parameters), at } as const;
  if (spec.kind !== 'operator') {
    const operandOf = ({ name, optional }: FieldSpec): Expr =>
      given.get(name)?.expr ?? (optional ? EMPTY : lacks(`its input "${name}"`));
    return { ...call, operands: spec.streams[0].inputs.map(operandOf) };
  }
  const streams = spec.streams.map(({ name }, index) => {
    const { expr = EMPTY } = given.get(`#${index}`) ?? {};
    return findStream(expr) ? expr : lacks(`a stream as "${name}", such as stream("name")`);
  });
  const inputOf = (stream: string, input: FieldSpec): Expr =>
    (given.get(`${stream}.${input.name}`) ?? given.get(input.name))?.expr ?? defaultOperand(input, at);
  const inputs = spec.streams.flatMap((stream) => stream.inputs.map((input) => inputOf(stream.name, input)));
  return { ...call, operands: [...streams, ...inputs] };
}
