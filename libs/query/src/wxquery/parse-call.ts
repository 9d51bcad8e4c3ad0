import { AGGREGATORS, FUNCTIONS, ValueError, type FunctionDefinition } from '#functions';
import { suggest, type Expr, type Place } from '#plan';
import type { ParseContext } from './parse-context.js';
import { parsePluginCall } from './parse-plugin-call.js';
import { STREAM, WINDOW_FUNCTIONS } from './stream-calls.js';

const AGGREGATES = [...AGGREGATORS].filter(([, { takes }]) => takes !== 'heads').map(([name]) => name);
const KNOWN = [
  ...FUNCTIONS.keys(),
  ...AGGREGATES,
  ...WINDOW_FUNCTIONS,
  STREAM,
  'catalog',
  'display',
  'position',
  'last',
];

function arityOf(name: string, definition: FunctionDefinition | undefined): [least: number, most: number] {
  if (definition) {
    const { parameters, optional = 0, variadic } = definition;
    return [parameters.length - optional, variadic ? Infinity : parameters.length];
  }
  if (name === 'position' || name === 'last') return [0, 0];
  return [1, name === 'window:key' ? 2 : 1];
}

function parseOperands(context: ParseContext): Expr[] {
  const { scanner } = context;
  const operands: Expr[] = [];
  scanner.expect('(');
  if (scanner.take(')')) return operands;
  do operands.push(context.single());
  while (scanner.take(','));
  if (!scanner.take(')')) scanner.expected('"," or ")"');
  return operands;
}

function checkLiterals(context: ParseContext, definition: FunctionDefinition, operands: Expr[], at: Place): void {
  try {
    definition.check?.(operands.map((operand) => (operand.kind === 'literal' ? String(operand.value) : undefined)));
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    context.scanner.fail(`This call can't work: ${error.message}.`, at);
  }
}

/** Works out a call such as sky:ra("08:35:20"), so that the planner knows the cone around it. */
function constantCall({ parameters, returns, call }: FunctionDefinition, operands: readonly Expr[]): Expr | undefined {
  const values = operands.map((operand) => (operand.kind === 'literal' ? operand.value : undefined));
  const fits = values.every((value, i) => typeof value === (parameters[i] === 'value' ? 'string' : parameters[i]));
  try {
    return fits && returns === 'number' ? { kind: 'literal', value: Number(call(...values)) + 0 } : undefined;
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}

export function parseCall(context: ParseContext): Expr {
  const { scanner, focus } = context;
  const at = scanner.place();
  const name = scanner.name('a function').replace(/^fn:/, '');
  const ofPlugin = parsePluginCall(context, name, at);
  if (ofPlugin) return ofPlugin;
  if (!KNOWN.includes(name)) {
    const prefixed = KNOWN.find((known) => known.endsWith(`:${name}`));
    const hint = prefixed ? ` Did you mean "${prefixed}"?` : suggest(name, KNOWN);
    scanner.fail(`There is no function ${name}().${hint}`, at);
  }
  const definition = FUNCTIONS.get(name);
  const operands = parseOperands(context);
  if (definition?.usesContext && focus && operands.length === 0) operands.push(focus);
  const [least, most] = arityOf(name, definition);
  if (operands.length < least || operands.length > most) {
    const range = least === most ? least : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
    const hint = AGGREGATES.includes(name) && operands.length > 1 ? ` Write a list as ${name}((a, b)).` : '';
    scanner.fail(`${name}() takes ${range} argument${most === 1 ? '' : 's'}, not ${operands.length}.${hint}`, at);
  }
  if (definition) checkLiterals(context, definition, operands, at);

  const constant = definition && /^(?:sky|time):/.test(name) ? constantCall(definition, operands) : undefined;
  if (constant) return constant;

  if (name === 'display') return operands[0];
  if (name === 'catalog') {
    const [label] = operands;
    if (label.kind === 'literal' && typeof label.value === 'string') return { kind: name, label: label.value, at };
    scanner.fail('catalog() takes a name in quotes, as in catalog("watchlist").', at);
  }
  if (AGGREGATES.includes(name)) return { kind: 'aggregate', name, input: operands[0] };
  if (name !== 'position' && name !== 'last') return { kind: 'call', name, operands, at };
  if (focus?.kind !== 'variable') return scanner.fail(`${name}() works only inside a predicate.`, at);
  return { kind: name, variable: focus.variable, at };
}
