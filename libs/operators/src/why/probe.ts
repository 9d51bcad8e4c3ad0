import type { Batch, Item } from '#batch';
import type { Expr, PluginHost } from '#plan';
import type { Datasets } from '../datasets/datasets.js';
import { createIndexer } from '../datasets/indexer.js';
import { compiler } from '../expressions/compiler.js';
import { Scope } from '../expressions/scope.js';
import { selectAll, type Operator, type Selection } from '../operator.js';
import { createGatherer } from '../plugins/gather.js';
import { Problems } from '../problems.js';

export interface Surroundings {
  readonly host?: PluginHost;
  readonly datasets?: () => Datasets;
}

/** Evaluates any part of a query on a batch of one row, as the engine would. */
export class Probe {
  readonly scope: Scope;
  /** They are dropped, since the query itself may never evaluate these parts. */
  readonly #problems = new Problems();
  /** A catalogue keeps an index only while its indexer is held. */
  readonly #indexers: Operator[] = [];

  constructor(context: Surroundings) {
    this.scope = new Scope(this.#problems, context.datasets, context.host);
  }

  /** Has the indexes and the plugins' answers ready. The row is no longer selected if a plugin has thrown on it. */
  async prepare(expr: Expr, row: Batch): Promise<Selection> {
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
