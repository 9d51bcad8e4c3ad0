import type { Field } from '#batch';
import { resultColumnsOf, scanOf, stagesOf, type Construct } from '#plan';
import { timingOf, type QueryTable } from '../tables.js';
import { compileItemPath } from '../wxquery/compile.js';
import type { FromTable } from './plan-from.js';

/** Finds the stream under a view that only filters. Such a view keeps that stream's fields and times. */
function streamBelow(view: Construct, tables: readonly QueryTable[]): QueryTable | undefined {
  const onlySelects =
    view.result.kind === 'item' && stagesOf(view.input).every(({ kind }) => kind === 'scan' || kind === 'filter');
  return onlySelects ? tables.find(({ kind, name }) => kind === 'stream' && name === scanOf(view).stream) : undefined;
}

export function bindTable(
  table: QueryTable,
  use: Pick<FromTable, 'alias' | 'at' | 'merged' | 'variable'>,
  tables: readonly QueryTable[],
): FromTable {
  const view = table.view?.();
  const below = view && streamBelow(view, tables);
  const columns = view && resultColumnsOf(view.result);
  const children =
    columns?.map((name): Field => ({ kind: 'element', name, children: [] })) ??
    ((below ?? table).fields?.() ?? []).flatMap((item) => item.children);
  return {
    ...use,
    table,
    children,
    hasNoOthers: columns !== undefined,
    timing: timingOf(below ?? table, compileItemPath),
    plan: (below ? view?.input : view) ?? { kind: 'scan', stream: table.name, at: use.at },
  };
}
