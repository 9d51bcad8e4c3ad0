import { suggest } from '#common';
import { AGGREGATORS, FUNCTIONS } from '#functions';
import type { Expr } from '#plan';
import { arityOf, checkArity, checkedCall, type Arity } from '../expressions/build.js';
import type { ParseContext } from './parse-context.js';
import { parsePluginCall } from './parse-plugin-call.js';
import { STREAM, WINDOW_FUNCTIONS } from './stream-calls.js';

const isCallable = (name: string): boolean => !name.startsWith('sql:') && !name.startsWith('angle:');
const AGGREGATES = [...AGGREGATORS]
  .filter(([name, { takes }]) => takes !== 'heads' && isCallable(name))
  .map(([name]) => name);
const KNOWN = [
  ...[...FUNCTIONS.keys()].filter(isCallable),
  ...AGGREGATES,
  ...WINDOW_FUNCTIONS,
  STREAM,
  'catalog',
  'display',
  'position',
  'last',
];

function arityOfSpecial(name: string): Arity {
  if (name === 'position' || name === 'last') return [0, 0];
  return [1, name === 'window:key' ? 2 : 1];
}

function parseOperands(context: ParseContext): Expr[] {
  const { scanner } = context;
  scanner.expect('(');
  if (scanner.take(')')) return [];
  const operands = scanner.list(() => context.single());
  if (!scanner.take(')')) scanner.expected('"," or ")"');
  return operands;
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
  const hint = AGGREGATES.includes(name) && operands.length > 1 ? ` Write a list as ${name}((a, b)).` : '';
  checkArity(name, operands.length, definition ? arityOf(definition) : arityOfSpecial(name), at, hint);
  if (definition) return checkedCall(name, operands, at);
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
