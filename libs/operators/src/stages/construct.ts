import { IntList, type Batch } from '#batch';
import { oncePerObject } from '#common';
import { occurrencesOf, partsOf, type Expr } from '#plan';
import { readsCatalog } from '../datasets/datasets.js';
import { forEachYielding } from './yielding.js';
import { compiler } from '../expressions/compiler.js';
import { compileEmit } from '../expressions/construction.js';
import type { RowScope } from '../expressions/scope.js';
import { TreeWriter } from '../expressions/tree-writer.js';
import { NO_ROWS, selectAll, type Operator } from '../core/operator.js';
import { compileProjection } from './projection.js';
import { ResultSize } from '../core/result-size.js';
import { compileResultTypes, type DeclareResults } from '../types/result-types.js';

/** Collects a batch's results. `add` takes those of the scope's row. */
interface Collector {
  add(): void;
  finish(): Batch;
}

function compileBuilding(result: Expr, scope: RowScope, declare: DeclareResults): () => Collector {
  const emit = compileEmit(result, compiler);
  return () => {
    const { batch } = scope;
    const out = new TreeWriter(scope);
    const origins = new IntList();
    return {
      add() {
        emit(scope, out);
        while (origins.length < out.rowCount) origins.push(scope.row);
      },
      finish() {
        const results = out.toBatch(() => 'a result');
        return declare(results, batch, origins.view());
      },
    };
  };
}

/** Collects results that are the items themselves. They are picked and not copied, so they stay whole packets. */
function compilePicking(occurrences: Expr, scope: RowScope): () => Collector {
  const valuesOf = compiler.items(occurrences);
  return () => {
    const { batch } = scope;
    const rows = new IntList();
    const repeats = new ResultSize();
    const add = (): void => {
      const { length } = valuesOf(scope);
      if (length > 1) repeats.addBytes(length * (batch.packet(scope.row)?.bytes.length ?? 0));
      for (let i = 0; i < length; i++) rows.push(scope.row);
    };
    return { add, finish: () => batch.pick(rows.view()) };
  };
}

/** What can be worked out from a result's expression alone, and so serves every query that has it. */
const analysisOf = oncePerObject((result: Expr) => ({
  project: compileProjection(result),
  occurrences: occurrencesOf(result),
  parts: partsOf(result),
  yields: readsCatalog(result),
}));

/** Makes the operator that builds a query's results, each as one row. */
export function createConstruct(result: Expr, scope: RowScope): Operator {
  const { project, occurrences, parts, yields } = analysisOf(result);
  const declare = compileResultTypes(result, scope);
  let build = project ? undefined : compileBuilding(result, scope, declare);
  const pick = occurrences && compilePicking(occurrences, scope);
  return {
    push({ batch, rows }) {
      if (rows.length === 0) return selectAll(NO_ROWS);
      scope.work.spendOnBatch(rows.length * parts);
      const isPicked = pick && batch.origin;
      const projected = isPicked ? undefined : project?.({ batch, rows });
      if (projected) return selectAll(declare(projected, batch, rows));
      scope.batch = batch;
      const collector = isPicked ? pick() : (build ??= compileBuilding(result, scope, declare))();
      const collect = (some: Int32Array): void => {
        for (let i = 0; i < some.length; i++) {
          scope.row = some[i];
          collector.add();
        }
      };
      if (yields) return forEachYielding(rows, scope, collect).then(() => selectAll(collector.finish()));
      collect(rows);
      return selectAll(collector.finish());
    },
  };
}
