import { operandsOf, partsOf, usesIn, type Expr } from '#plan';
import { compiler } from '../expressions/compiler.js';
import type { RowScope } from '../expressions/scope.js';
import type { Operator } from '../core/operator.js';
import { compileAnswer } from '../expressions/plugins/call-site.js';

/** Asks for the plugin calls that an expression needs, going by the answers so far. Returns whether all are there. */
type Gather = (scope: RowScope) => boolean;

function allOf(gathers: readonly Gather[]): Gather {
  return (scope) => {
    let isReady = true;
    for (const gather of gathers) isReady = gather(scope) && isReady;
    return isReady;
  };
}

/** Gathering follows conditions and loops, so it makes no call that the query guards against. It builds no result. */
function compileGather(expr: Expr): Gather {
  if (usesIn(expr).length === 0) return () => true;
  switch (expr.kind) {
    case 'if': {
      const [condition, then, otherwise] = operandsOf(expr).map(compileGather);
      const holds = compiler.truth(expr.condition);
      return (scope) => condition(scope) && (holds(scope) ? then : otherwise)(scope);
    }
    case 'and':
    case 'or': {
      const operands = expr.operands.map((operand) => [compileGather(operand), compiler.truth(operand)] as const);
      return (scope) => {
        for (const [gather, holds] of operands) {
          if (!gather(scope)) return false;
          if (holds(scope) === (expr.kind === 'or')) break;
        }
        return true;
      };
    }
    case 'for':
    case 'some':
    case 'sort': {
      const [input, body] = operandsOf(expr).map(compileGather);
      const items = compiler.items(expr.input);
      const parts = partsOf(expr.body);
      const each = (scope: RowScope): boolean[] =>
        items(scope).map((_, index, all) => (scope.bind(expr.variable, all, index, parts), body(scope)));
      return (scope) => input(scope) && !each(scope).includes(false);
    }
    default:
      return compileUnguarded(expr);
  }
}

function compileUnguarded(expr: Expr): Gather {
  const hasPredicates = expr.kind === 'select' || (expr.kind === 'path' && operandsOf(expr).length > 1);
  const operands = allOf(
    operandsOf(expr)
      .slice(0, hasPredicates ? 1 : undefined)
      .filter((operand) => usesIn(operand).length > 0)
      .map(compileGather),
  );
  if (expr.kind !== 'plugin' && !hasPredicates) return operands;
  const evaluate = expr.kind === 'plugin' ? compileAnswer(expr, compiler) : compiler.items(expr);
  return (scope) => {
    const { waits } = scope.calls;
    return operands(scope) && (evaluate(scope), scope.calls.waits === waits);
  };
}

/** Whether one call's answer may decide another's inputs, or if it is made. */
function mayChain(expr: Expr): boolean {
  const calling = operandsOf(expr).filter((operand) => usesIn(operand).length > 0);
  const isOrdered = ['if', 'and', 'or', 'for', 'some', 'sort', 'select', 'path'].includes(expr.kind);
  return (expr.kind === 'plugin' && calling.length > 0) || (isOrdered && calling.length > 1) || calling.some(mayChain);
}

/**
 * Makes an operator that calls the plugins for the next stage, in rounds, since one answer may lead to the next call.
 * Rows on which a plugin throws go no further. Returns undefined if the stage calls no plugin.
 */
export function createGatherer(expressions: readonly Expr[], scope: RowScope): Operator | undefined {
  const calling = expressions.filter((expr) => usesIn(expr).length > 0);
  if (calling.length === 0) return undefined;
  const gather = allOf(calling.map(compileGather));
  const { calls } = scope;
  const parts = calling.reduce((sum, expr) => sum + partsOf(expr), 0);
  const isSingleRound = !calling.some(mayChain);
  return {
    async push({ batch, rows }) {
      const setAside = new Set<number>();
      for (let waiting = rows; waiting.length > 0;) {
        scope.work.spendOnBatch(waiting.length * parts);
        scope.batch = batch;
        calls.isGathering = true;
        waiting = waiting.filter((row) => {
          const { throws } = calls;
          scope.row = row;
          const isReady = gather(scope);
          if (calls.throws !== throws) setAside.add(row);
          return !isReady && calls.throws === throws;
        });
        calls.isGathering = false;
        if (!(await calls.makeWanted()) && isSingleRound) break;
      }
      return { batch, rows: setAside.size > 0 ? rows.filter((row) => !setAside.has(row)) : rows };
    },
  };
}
