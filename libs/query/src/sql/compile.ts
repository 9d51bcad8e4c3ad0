import { suggest } from '#common';
import {
  DEFAULT_ROOT,
  defaultTargets,
  EMPTY,
  ITEM,
  QueryError,
  resultColumnsOf,
  substitute,
  type Apply,
  type Construct,
  type Expr,
  type FieldSpec,
  type Query,
} from '#plan';
import { finishQuery } from '../passes/finish-query.js';
import { indexCatalogs } from '../passes/index-catalogs.js';
import type { PluginLibrary } from '../plugins/library.js';
import type { QueryTable } from '../tables.js';
import { NameScope, pathInto, rowOf } from './names.js';
import { parseStatement } from './parse-statements.js';
import { SelectPlanner } from './plan-select.js';
import { bindExport, findExportOf, pluginFunctionsOf } from './plugin-calls.js';
import type { Name, RuleClauses, Select, TermOf } from './syntax.js';
import { Tokens } from './tokens.js';

/** Checks that the streams after ON are exactly those that the rule's SELECT reads. */
function checkStreams({ on }: RuleClauses, { from, views }: Select, planner: SelectPlanner): void {
  const names = from.flatMap(({ table }) => ('text' in table ? [table] : []));
  if (views.length > 0 || names.length < from.length) return;
  const read = names.filter((name) => planner.tableOf(name).kind === 'stream');
  const requireAmong = (own: readonly Name[], others: readonly Name[], fault: string): void => {
    const streamOf = (name: Name): string => planner.tableOf(name).name;
    const stray = own.find((name) => !others.some((other) => streamOf(other) === streamOf(name)));
    if (stray) throw new QueryError(`The rule's stream "${stray.text}" ${fault}.`, stray.at);
  };
  requireAmong(on, names, 'is not in FROM');
  requireAmong(read, on, 'is not listed after ON');
}

/** Plans a rule's action. Its arguments, and the inputs that have no argument, are fields of the selected events. */
function planAction(selected: Construct, action: TermOf<'call'>, planner: SelectPlanner): Construct {
  const { plugins } = planner;
  const { name, at } = action;
  const found = findExportOf(action, plugins);
  if (!found) throw new QueryError(`No plugin has the action ${name}.${suggest(name, pluginFunctionsOf(plugins))}`, at);
  const [, { kind, streams, outputs }] = found;
  if (kind === 'aggregate' || streams.length > 1)
    throw new QueryError(`An action is a function, or an operator on one stream, and ${name} is neither.`, at);
  const event = planner.bindUnnamed(at);
  const columns = resultColumnsOf(selected.result);
  const fieldFor = ({ name: text, type, optional }: FieldSpec): Expr | undefined => {
    const isColumn = columns?.some((column) => column.toLowerCase() === text.toLowerCase());
    if (!isColumn && (optional || type === 'item')) return optional ? EMPTY : rowOf(event);
    return isColumn === false ? undefined : pathInto(rowOf(event), [{ text, isQuoted: false, at }]);
  };
  const { use, operands } = bindExport(found, action, planner.translatorFor(new NameScope([event])), fieldFor);
  const apply: Apply = {
    kind: 'apply',
    input: selected.result.kind === 'item' ? selected.input : selected,
    sides: [],
    use,
    operands: [operands.map((operand) => indexCatalogs(substitute(operand, event.variable, ITEM)))],
    targets: defaultTargets(outputs),
  };
  return { kind: 'construct', input: apply, result: ITEM };
}

/** Compiles a SELECT, or the query of a view or rule. */
export function compileSql(
  text: string,
  plugins: PluginLibrary,
  tables: readonly QueryTable[],
  firstLine: number,
): Query {
  const tokens = new Tokens(text, firstLine);
  const { at } = tokens.peek();
  const { select, rule } = parseStatement(tokens);
  if (!select || tokens.peek().kind !== 'end')
    throw new QueryError(
      'A query is one SELECT, view or rule. Send other statements with "starglobe sql".',
      select ? tokens.peek().at : at,
    );
  const planner = new SelectPlanner(plugins, tables);
  if (rule) checkStreams(rule, select, planner);
  const plan = planner.plan(select);
  return finishQuery(DEFAULT_ROOT, rule?.action ? planAction(plan, rule.action, planner) : plan);
}
