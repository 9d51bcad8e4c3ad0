import { suggest } from '#common';
import { operandsOf, QueryError, usesIn, type Expr, type ExprOf } from '#plan';
import { QUERY_LIMITS } from '../limits.js';

/** These kinds count towards a call's depth, since the engine evaluates each anew to gather the calls inside it. */
const DECIDING = new Set<Expr['kind']>(['plugin', 'if', 'and', 'or', 'for', 'some', 'sort', 'select', 'path']);

function checkOutput({ use }: ExprOf<'plugin'>, { steps: [step] }: ExprOf<'path'>): void {
  const { name, outputs } = use.signature;
  const names = outputs.map((output) => output.name);
  if (names.length === 1)
    throw new QueryError(`ext:${name}() has one output, and gives it as a value. Leave this step out.`, step.at);
  if (step.name !== undefined && !names.includes(step.name))
    throw new QueryError(`ext:${name}() has no output "${step.name}".${suggest(step.name, names)}`, step.at);
}

export function checkPluginCalls(expressions: readonly Expr[]): void {
  const { pluginCalls, pluginNesting } = QUERY_LIMITS;
  let calls = 0;
  const check = (expr: Expr, depth: number): void => {
    if (usesIn(expr).length === 0) return;
    if (expr.kind === 'plugin' && ++calls > pluginCalls)
      throw new QueryError(
        `With its variables written out, the query has more than ${pluginCalls} calls of plugins.`,
        expr.at,
      );
    if (expr.kind === 'plugin' && depth > pluginNesting)
      throw new QueryError(`This call is inside more than ${pluginNesting} calls, conditions and loops.`, expr.at);
    if (expr.kind === 'path' && expr.input.kind === 'plugin') checkOutput(expr.input, expr);
    for (const operand of operandsOf(expr)) check(operand, depth + Number(DECIDING.has(expr.kind)));
  };
  for (const expr of expressions) check(expr, 0);
}
