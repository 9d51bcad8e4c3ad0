import { partsOf, type Expr } from '#plan';
import { inTurns, readsCatalog } from './datasets/turns.js';
import { compiler } from './expressions/compiler.js';
import { compileEmit } from './expressions/construction.js';
import { NO_ROWS, type Scope } from './expressions/scope.js';
import { TreeWriter } from './expressions/tree-writer.js';
import { selectAll, type Operator, type Selection } from './operator.js';
import { compileProjection } from './projection.js';

/** Builds the results, a row each. */
export function createConstruct(result: Expr, scope: Scope): Operator {
  const emit = compileEmit(result, compiler);
  const project = compileProjection(result);
  const takesTurns = readsCatalog(result);
  return {
    push({ batch, rows }) {
      if (rows.length === 0) return selectAll(NO_ROWS);
      scope.work.spendOnBatch(rows.length * partsOf(result));
      const projected = project?.({ batch, rows });
      if (projected) return selectAll(projected);
      const out = new TreeWriter(scope);
      scope.batch = batch;
      const write = (some: Int32Array): void => {
        for (let i = 0; i < some.length; i++) {
          scope.row = some[i];
          emit(scope, out);
        }
      };
      const finish = (): Selection => selectAll(out.toBatch(() => 'a result'));
      if (takesTurns) return inTurns(rows, scope, write).then(finish);
      write(rows);
      return finish();
    },
  };
}
