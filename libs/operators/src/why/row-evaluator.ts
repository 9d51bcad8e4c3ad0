import type { Batch, Item } from '#batch';
import type { Expr, PluginHost } from '#plan';
import type { Datasets } from '../datasets/datasets.js';
import { createIndexer } from '../stages/catalog-indexer.js';
import { compiler } from '../expressions/compiler.js';
import { RowScope } from '../expressions/scope.js';
import { selectAll, type Operator, type RowSelection } from '../core/operator.js';
import { createGatherer } from '../stages/gather-calls.js';
import { Problems } from '../core/problems.js';

export interface TraceContext {
  readonly host?: PluginHost;
  readonly datasets?: () => Datasets;
}

/** Evaluates any part of a query on a batch of one row, as the engine would. */
export class RowEvaluator {
  readonly scope: RowScope;
  /** These problems are never shown, since the query itself may not evaluate the parts that have them. */
  readonly #problems = new Problems();
  /** A catalogue keeps an index only while its indexer is held. */
  readonly #indexers: Operator[] = [];

  constructor(context: TraceContext) {
    this.scope = new RowScope(this.#problems, context.datasets, context.host);
  }

  /** Builds the indexes and calls the plugins that an expression needs. The row is deselected if a plugin throws. */
  async prepare(expr: Expr, row: Batch): Promise<RowSelection> {
    this.scope.work.startBatch();
    const selection = selectAll(row);
    const indexer = createIndexer([expr], this.scope, this.#problems);
    if (indexer) this.#indexers.push(indexer);
    await indexer?.push(selection);
    return (await createGatherer([expr], this.scope)?.push(selection)) ?? selection;
  }

  async items(expr: Expr, row: Batch): Promise<readonly Item[]> {
    if ((await this.prepare(expr, row)).rows.length === 0) return [];
    this.scope.batch = row;
    this.scope.row = 0;
    return compiler.items(expr)(this.scope);
  }

  async holds(test: Expr, row: Batch): Promise<boolean> {
    return (await this.items(asTruth(test), row))[0] === true;
  }
}

export function asTruth(test: Expr): Expr {
  return { kind: 'and', operands: [test] };
}
