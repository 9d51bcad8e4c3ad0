import {
  allStagesOf,
  COLLECT,
  conjunctsOf,
  expressionsOf,
  fieldStep,
  ITEM,
  operandsOf,
  partsOf,
  pathFrom,
  QueryError,
  substitute,
  type Construct,
  type Expr,
  type LogicalPlan,
  type QueryLocation,
  type Window,
} from '#plan';
import { compare, filtered } from '../expressions/build.js';
import { indexCatalogs } from '../passes/index-catalogs.js';
import { QUERY_LIMITS, TOO_DEEP, TOO_MANY_PARTS } from '../limits.js';
import type { PluginLibrary } from '../plugins/library.js';
import type { QueryTable } from '../tables.js';
import { bindTable } from './bind-table.js';
import { translateCall } from './calls.js';
import { conditionOf } from './conditions.js';
import { Grouping } from './grouping.js';
import { findTable, NameScope, pathInto, rowOf } from './names.js';
import { planFrom, type FromTable, type FromRows } from './plan-from.js';
import { resultRowOf } from './result-row.js';
import { meaningsOf, type Name, type Select, type FromItem } from './syntax.js';
import { Translator } from './translator.js';

/** Plans the window of a GROUP BY. With catalogues an item may give several rows, which are built before grouping. */
function planWindow(rows: FromRows, { window, keys, aggregates }: Grouping): Window {
  const content: Expr[] = [];
  const read = (value: Expr): Expr => {
    if (!rows.hasCatalogs) return rows.each(value);
    const name = `value${content.length + 1}`;
    content.push({ kind: 'column', name, value });
    return pathFrom(ITEM, [fieldStep(name)]);
  };
  const parts = {
    window: window.over === 'time' ? { ...window, time: read(window.time), ...rows.latenessOf(window.time) } : window,
    keys: keys.map(read),
    aggregates: aggregates.map(({ input, ...rest }) => ({
      ...rest,
      input: rest.name === COLLECT ? { kind: 'sequence' as const, operands: operandsOf(input).map(read) } : read(input),
    })),
  };
  const input: LogicalPlan = rows.hasCatalogs
    ? { kind: 'construct', input: rows.plan, result: rows.each({ kind: 'element', name: { name: 'row' }, content }) }
    : rows.plan;
  return { kind: 'window', input, ...parts, groupsMissing: keys.length > 0 || undefined };
}

/** Refuses a plan that is too large. Views can make it so, since they are written out wherever they are read. */
function requireSmall(plan: Construct, { at }: Select): Construct {
  const stages = allStagesOf(plan);
  if (stages.length > QUERY_LIMITS.nesting) throw new QueryError(TOO_DEEP, at);
  if (stages.flatMap(expressionsOf).reduce((sum, expr) => sum + partsOf(expr), 0) > QUERY_LIMITS.parts)
    throw new QueryError(TOO_MANY_PARTS, at);
  return plan;
}

/** Plans the SELECTs of one statement. */
export class SelectPlanner {
  #variables = 0;

  /** Without `tables`, each name is taken for a stream. */
  constructor(
    readonly plugins: PluginLibrary,
    private readonly tables: readonly QueryTable[],
  ) {}

  /** Plans one SELECT. `outerViews` are the views of the WITH clauses around it. */
  plan(select: Select, outerViews: readonly QueryTable[] = []): Construct {
    let views = outerViews;
    for (const [name, own] of select.views) views = [this.#viewOf(name.text, own, views), ...views];
    const bindings = this.#bindAll(select.from, views);
    const translator = this.translatorFor(new NameScope(bindings), views);
    const conditions = select.from.map((item, i) => this.#conditionsOf(item, bindings.slice(0, i + 1), views));
    const tables = bindings.map((own, i) => ({ ...own, leftOn: select.from[i].isLeft ? conditions[i] : undefined }));
    const tests = [
      ...conditions.filter((_, i) => !select.from[i].isLeft).flat(),
      ...(select.where ? conjunctsOf(translator.test(select.where)) : []),
    ];
    const grouping = new Grouping(select, translator);
    const row = resultRowOf(select.selected, grouping.translator, select.eventType?.text);
    const having = grouping.having();
    if ([row, ...tests].reduce((sum, expr) => sum + partsOf(expr), 0) > QUERY_LIMITS.parts)
      throw new QueryError(TOO_MANY_PARTS, select.at);
    if (!grouping.isUsed) {
      const { plan, each } = planFrom(tables, tests, [row]);
      return requireSmall({ kind: 'construct', input: plan, result: each(row) }, select);
    }
    const { window, keys, aggregates, variable } = grouping;
    const reads = [...(window.over === 'time' ? [window.time] : []), ...keys, ...aggregates.map(({ input }) => input)];
    const ofWindow = (expr: Expr): Expr => indexCatalogs(substitute(grouping.overKeys(expr), variable, ITEM));
    const input = filtered(planWindow(planFrom(tables, tests, reads), grouping), ...(having ? [ofWindow(having)] : []));
    return requireSmall({ kind: 'construct', input, result: ofWindow(row) }, select);
  }

  /** Binds a row whose fields are named without a table, such as an array's member or a rule's event. */
  bindUnnamed(at: QueryLocation): FromTable {
    const use = { alias: { text: '', isQuoted: true, at }, at, merged: [], variable: ++this.#variables };
    return bindTable({ kind: 'stream', name: '' }, use, []);
  }

  translatorFor(names: NameScope, views: readonly QueryTable[] = []): Translator {
    const enter = (select: Select): NameScope => {
      const bindings = this.#bindAll(select.from, views);
      if (bindings.length > 1 || bindings[0].table.kind !== 'catalog' || select.groups.length > 0 || select.having)
        throw new QueryError(
          'A SELECT in a condition reads one catalogue, without groups. To combine streams, join them.',
          select.at,
        );
      return new NameScope(bindings, names);
    };
    const enterMember = (at: QueryLocation): NameScope => new NameScope([this.bindUnnamed(at)], names);
    const context = { names, plugins: this.plugins, newVariable: () => ++this.#variables, enter, enterMember };
    return new Translator(context, { condition: conditionOf, call: translateCall });
  }

  tableOf(name: Name, views: readonly QueryTable[] = []): QueryTable {
    const view = meaningsOf(name, views, (own) => own.name).at(0);
    return view ?? (this.tables.length > 0 ? findTable(name, this.tables) : { kind: 'stream', name: name.text });
  }

  #viewOf(name: string, select: Select, views: readonly QueryTable[]): QueryTable {
    const plan = this.plan(select, views);
    return { kind: 'stream', name, view: () => plan };
  }

  #bindAll(items: readonly FromItem[], views: readonly QueryTable[]): FromTable[] {
    if (items.length > QUERY_LIMITS.tables)
      throw new QueryError(`FROM can have at most ${QUERY_LIMITS.tables} tables.`, items[0].at);
    const taken: Name[] = [];
    return items.map(({ table, alias: given, using, at }) => {
      const alias = given ?? ('text' in table ? table : { text: `subquery${taken.length + 1}`, isQuoted: false, at });
      if (meaningsOf(alias, taken, ({ text }) => text).length > 0)
        throw new QueryError(`FROM has "${alias.text}" twice. Give each an alias, as in ${alias.text} AS a.`, alias.at);
      taken.push(alias);
      const found = 'text' in table ? this.tableOf(table, views) : this.#viewOf(alias.text, table, views);
      return bindTable(found, { alias, at, merged: using ?? [], variable: ++this.#variables }, this.tables);
    });
  }

  /** Translates the ON or USING of a table, which is the last of `bindings`. */
  #conditionsOf({ on, using = [] }: FromItem, bindings: readonly FromTable[], views: readonly QueryTable[]): Expr[] {
    if (on) return conjunctsOf(this.translatorFor(new NameScope(bindings), views).test(on));
    const before = new NameScope(bindings.slice(0, -1));
    const own = bindings[bindings.length - 1];
    return using.map((name) => compare('=', before.column([name]), pathInto(rowOf(own), [name], own.children)));
  }
}
