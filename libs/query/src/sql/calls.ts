import { suggest } from '#common';
import { COLLECT, EMPTY, QueryError, type Expr, type WindowAggregate } from '#plan';
import { arithmetic, call, checkArity, guarded, literal } from '../expressions/build.js';
import { plainName, SQL_FUNCTIONS } from './functions.js';
import { GEOMETRY_FUNCTIONS, geometryValue } from './geometry.js';
import { bindExport, findExportOf, pluginFunctionsOf } from './plugin-calls.js';
import type { TermOf } from './syntax.js';
import { anyPasses, type Translator } from './translator.js';

/** Builds one of SQL's aggregates. `of` adds one of the engine's aggregates to the window, and gives its value. */
type BuildAggregate = (of: (name: string, input: Expr) => Expr, input: Expr) => Expr;

const AGGREGATES = new Map<string, BuildAggregate>(
  Object.entries({
    count: (of, input) => of('count', input),
    sum: (of, input) => of('sql:sum', input),
    avg: (of, input) => of('avg', input),
    min: (of, input) => of('min', call('sql:typed', input)),
    max: (of, input) => of('max', call('sql:typed', input)),
    stddev: (of, input) => of('stddev', input),
    stddev_samp: (of, input) => of('stddev', input),
    stddev_pop: (of, input) => of('stddev-pop', input),
    variance: (of, input) => squared(of('stddev', input)),
    var_samp: (of, input) => squared(of('stddev', input)),
    var_pop: (of, input) => squared(of('stddev-pop', input)),
    first: (of, input) => of('first', input),
    last: (of, input) => of('last', input),
  } satisfies Record<string, BuildAggregate>),
);
const BY_PLAIN_NAME = new Map(Object.entries(SQL_FUNCTIONS).map(([name, own]) => [plainName(name), own]));
const WINDOWS = ['tumble', 'hop'];

function squared(value: Expr): Expr {
  return arithmetic('*', value, value);
}

export function isWindow({ name }: TermOf<'call'>): boolean {
  return WINDOWS.includes(name.toLowerCase());
}

function addAggregate({ name, at }: TermOf<'call'>, { context }: Translator, aggregate: WindowAggregate): Expr {
  if (context.groups) return context.groups.aggregate(aggregate);
  throw new QueryError(
    `The aggregate ${name}() can only stand in the outermost SELECT list and in HAVING, and not inside another.`,
    at,
  );
}

function aggregateCall(term: TermOf<'call'>, build: BuildAggregate, translator: Translator): Expr {
  const { name, operands, filter, at } = term;
  checkArity(name, operands.length, [1, 1], at);
  const { value } = operands[0];
  const inner = translator.with({ groups: undefined });
  if (value.kind === 'all' && plainName(name) !== 'count') throw new QueryError('Only COUNT takes *.', value.at);
  if (filter && ['first', 'last'].includes(plainName(name))) throw new QueryError(`${name}() takes no FILTER.`, at);
  const input = guarded(filter ? [inner.test(filter)] : [], value.kind === 'all' ? literal(true) : inner.value(value));
  return build((own, values) => addAggregate(term, translator, { name: own, input: values }), input);
}

function pluginCall(term: TermOf<'call'>, translator: Translator): Expr {
  const { name, at } = term;
  const { plugins } = translator.context;
  const found = findExportOf(term, plugins);
  if (!found) {
    const builtIn = [...Object.keys(SQL_FUNCTIONS), ...AGGREGATES.keys(), ...GEOMETRY_FUNCTIONS];
    const known = [...builtIn, ...pluginFunctionsOf(plugins)];
    throw new QueryError(`There is no function ${name}().${suggest(name, known)}`, at);
  }
  const [, { kind }] = found;
  if (kind === 'operator')
    throw new QueryError(`${name} is an operator on streams, which a rule runs: CREATE RULE ... THEN FUNC ${name}`, at);
  const inner = kind === 'function' ? translator : translator.with({ groups: undefined });
  const { use, operands } = bindExport(found, term, inner, ({ optional }) => (optional ? EMPTY : undefined));
  if (kind === 'function') return { kind: 'plugin', use, operands, at };
  const columns = use.signature.streams[0].inputs;
  const collected = addAggregate(term, translator, { name: COLLECT, columns, input: { kind: 'sequence', operands } });
  return { kind: 'plugin', use, operands: [collected], isCollected: true, at };
}

/** Translates a call. A built-in function wins over a plugin's of the same name, which `ext:` still reaches. */
export function translateCall(term: TermOf<'call'>, translator: Translator): Expr {
  const { name, operands, filter, at } = term;
  const plain = plainName(name);
  const aggregate = AGGREGATES.get(plain);
  const scalar = BY_PLAIN_NAME.get(plain);
  if (aggregate) return aggregateCall(term, aggregate, translator);
  if (filter) throw new QueryError('Only a built-in aggregate takes a FILTER.', at);
  if (isWindow(term))
    throw new QueryError(`${name}() stands in GROUP BY. The window's bounds are window_start and window_end.`, at);
  if (!scalar && !GEOMETRY_FUNCTIONS.includes(plain)) return pluginCall(term, translator);
  const named = operands.find((operand) => operand.name)?.name;
  if (named) throw new QueryError("Only a plugin's function takes arguments by name.", named.at);
  if (!scalar) return geometryValue(term, translator);
  checkArity(name, operands.length, scalar.arity, at);
  const values = operands.map(({ value }) => translator.value(value));
  if (scalar.takesArrays) return scalar.build(values, at);
  const result = translator.memberwise(values, (own) => scalar.build(own, at));
  return scalar.isCondition ? anyPasses(result) : result;
}
