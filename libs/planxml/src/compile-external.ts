import { parseNumeric } from '#batch';
import { suggest } from '#common';
import {
  defaultTargets,
  faultOf,
  QueryError,
  useOf,
  type Apply,
  type ParameterConstant,
  type ExportSpec,
  type Expr,
  type FieldSpec,
  type FieldType,
  type LogicalPlan,
  type Manifest,
  type ParameterValue,
  type OutputTarget,
} from '#plan';
import { compileItemPath, defaultOperand, findExport } from '#query';
import { failAt, type Action, type Mapping, type FieldName, type PlanStep } from './blueprint.js';

type External = Action & { kind: 'external' };

const NUMBERS: readonly FieldType[] = ['number', 'integer', 'long'];
/** The Java types of the thesis, and the inputs that each can fill. */
const JAVA_TYPES = new Map<string, readonly FieldType[]>([
  ...['Double', 'Float'].map((name): [string, FieldType[]] => [name, ['number']]),
  ...['Long', 'Integer', 'Short', 'Byte'].map((name): [string, readonly FieldType[]] => [name, NUMBERS]),
  ...['String', 'Character'].map((name): [string, FieldType[]] => [name, ['string', 'item']]),
  ['Boolean', ['boolean']],
]);
const TARGET = /^(?:\.\/)?((?:[\p{L}_][\p{L}\p{N}_.-]*\/){0,20}@?[\p{L}_][\p{L}\p{N}_.-]*)$/u;

/** Groups the entries by field, in the order of their members. A list is given whole, or member by member from 0. */
function byField<Entry extends FieldName>(
  entries: readonly Entry[],
  fields: readonly FieldSpec[],
  what: string,
): Entry[][] {
  for (const entry of entries) fieldIndexOf(entry, fields, what);
  return fields.map((field) => {
    const own = entries.filter(({ name }) => name === field.name).sort((a, b) => (a.member ?? -1) - (b.member ?? -1));
    const stray = own.at(0)?.member === undefined ? own.at(1) : own.find(({ member }, i) => member !== i);
    if (stray)
      failAt(stray, `"${field.name}" must be given once${field.list ? ', or once for each member from [0] on' : ''}.`);
    return own;
  });
}

function fieldIndexOf(entry: FieldName, fields: readonly FieldSpec[], what: string): number {
  const names = fields.map(({ name }) => name);
  const index = names.indexOf(entry.name);
  if (index < 0) failAt(entry, `the operator has no ${what} "${entry.name}".${suggest(entry.name, names)}`);
  if (entry.member !== undefined && !fields[index].list) failAt(entry, `"${entry.name}" is no list.`);
  return index;
}

function constantOf(text: string, { type }: FieldSpec): ParameterConstant {
  if (type === 'boolean') return /^(?:true|false)$/i.test(text) ? text.toLowerCase() === 'true' : text;
  const number = Number(parseNumeric(text));
  return type === 'string' || !Number.isFinite(number) ? text : number;
}

function parametersOf(step: PlanStep, { parameters }: External, spec: ExportSpec): ParameterValue[] {
  return byField(parameters, spec.parameters, 'parameter').map((given, i) => {
    const field = spec.parameters[i];
    if (given.length === 0) return field.default ?? failAt(step, `the operator needs the parameter "${field.name}".`);
    const members = given.map(({ value }) => constantOf(value, field));
    const value = field.list ? members : members[0];
    const fault = faultOf(field, value);
    return fault ? failAt(given[0], `the parameter "${field.name}" ${fault}.`) : value;
  });
}

/** Compiles a variable's `select`. Its locations are on the variable's line in the plan. */
function selected(mapping: Mapping, field: FieldSpec): Expr {
  const { type, select, position, line } = mapping;
  const fits = type === undefined ? undefined : JAVA_TYPES.get(type.replace(/^java\.lang\./, ''));
  if (type !== undefined && !fits) failAt(mapping, `there is no type "${type}".${suggest(type, JAVA_TYPES.keys())}`);
  if (fits && !fits.includes(field.type))
    failAt(mapping, `"${field.name}" is declared as ${field.type}, not as ${type}.`);
  try {
    const path = select === './' ? '.' : select;
    const all = compileItemPath(path, line);
    return position ? compileItemPath(`(${path})[${position === 'FIRST' ? '1' : 'last()'}]`, line) : all;
  } catch (error) {
    if (error instanceof QueryError) failAt(mapping, `select="${select}": ${error.message}`);
    throw error;
  }
}

function operandsOf(step: PlanStep, mappings: readonly Mapping[], inputs: readonly FieldSpec[]): Expr[] {
  return byField(mappings, inputs, 'input').map((given, i) => {
    const operands = given.map((mapping) => selected(mapping, inputs[i]));
    if (operands.length === 0) return defaultOperand(inputs[i], { line: step.line, column: 1 });
    // A sequence needs one value for each member, so that none takes another's place.
    return given[0].member === undefined ? operands[0] : { kind: 'sequence', operands };
  });
}

function targetsOf({ outputs }: External, spec: ExportSpec): OutputTarget[] {
  const [first] = spec.outputs;
  const isTest = spec.kind === 'function' && spec.outputs.length === 1 && first.type === 'boolean' && !first.list;
  if (outputs.length === 0) return isTest ? [] : defaultTargets(spec.outputs);
  const paths = outputs.map(
    (mapping) =>
      TARGET.exec(mapping.select)?.[1] ?? failAt(mapping, 'an output goes to a path of names, such as ./dist/pd.'),
  );
  return outputs.map((mapping, i) => {
    const output = fieldIndexOf(mapping, spec.outputs, 'output');
    const path = paths[i];
    const isAttribute = path.includes('@');
    if (paths.some((other) => other.startsWith(`${path}/`)) || (isAttribute && paths.indexOf(path) < i))
      failAt(mapping, `another output goes to "${path}" or into it.`);
    if (isAttribute && spec.outputs[output].list && mapping.member === undefined)
      failAt(mapping, "a list can't go into an attribute.");
    return { output, member: mapping.member, path: path.split('/'), isFirst: mapping.position === 'FIRST' };
  });
}

export function compileExternal(
  step: PlanStep,
  action: External,
  manifest: Manifest,
  [input, ...sides]: readonly LogicalPlan[],
): Apply {
  const spec = findExport(manifest, action.name, (message) => failAt(step, message));
  if (spec.kind === 'aggregate')
    failAt(step, `"${action.name}" is an aggregate. Call it in a query operator, over a window.`);
  const count = spec.streams.length;
  if (count !== step.dependencies.length)
    failAt(step, `"${action.name}" reads ${count} stream${count > 1 ? 's' : ''}, not ${step.dependencies.length}.`);
  return {
    kind: 'apply',
    input,
    sides,
    use: useOf(manifest, spec, parametersOf(step, action, spec)),
    operands: spec.streams.map(({ inputs }, i) => operandsOf(step, action.inputs[i], inputs)),
    targets: targetsOf(action, spec),
    enriches: action.enriches,
  };
}
