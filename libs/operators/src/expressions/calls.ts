import { textOf, type Item } from '#batch';
import { ConstantSet, decodeConstants, FUNCTIONS, ValueError, type AngleRole, type ParameterType } from '#functions';
import type { Expr, ExprOf } from '#plan';
import { compileAngles, compileDegrees } from './angles.js';
import type { Compiler, Evaluate } from './scope.js';
import { compileNumeric, compileValue, compileValues, failure, valueFrom } from './values.js';

function compileArgument(expr: Expr, type: ParameterType, compiler: Compiler): Evaluate<unknown> {
  switch (type) {
    case 'numeric':
      return compileNumeric(expr, compiler);
    case 'number': {
      const numeric = compileNumeric(expr, compiler);
      return (scope) => Number(numeric(scope));
    }
    case 'string': {
      const value = compileValue(expr, compiler);
      return (scope) => textOf(value(scope));
    }
    case 'boolean':
      return compiler.truth(expr);
    case 'value':
      return compileValue(expr, compiler);
    case 'values':
      return compileValues(expr, compiler);
    case 'items':
      return compiler.items(expr);
    case 'constants': {
      if (expr.kind === 'parameter') return (scope) => scope.constants.setAt(expr.index);
      const constants = new ConstantSet(decodeConstants(String((expr as ExprOf<'literal'>).value)));
      return () => constants;
    }
    case 'region': {
      const label = String((expr as ExprOf<'literal'>).value);
      return (scope) => scope.datasets().region(label);
    }
  }
}

function compileAngleArgument(expr: Expr, type: ParameterType, role: AngleRole, compiler: Compiler): Evaluate<unknown> {
  if (type === 'number') return compileDegrees(expr, role, compiler);
  const angles = compileAngles(expr, role, compiler);
  return type === 'values' ? angles : valueFrom(expr, angles);
}

export function asItems(result: Item | undefined | readonly Item[]): readonly Item[] {
  if (result === undefined || Number.isNaN(result)) return [];
  return Array.isArray(result) ? (result as readonly Item[]) : [result as Item];
}

export function compileCall(expr: ExprOf<'call'>, compiler: Compiler): ReturnType<Compiler['call']> {
  const definition = FUNCTIONS.get(expr.name);
  if (!definition) throw new Error(`the plan calls ${expr.name}(), which this release doesn't have`);
  const { parameters, angles, call, effort } = definition;
  const operands = expr.operands.map((operand, index) => {
    const parameter = Math.min(index, parameters.length - 1);
    const role = angles?.[parameter];
    return role
      ? compileAngleArgument(operand, parameters[parameter], role, compiler)
      : compileArgument(operand, parameters[parameter], compiler);
  });
  const failed = failure(expr, 'failed and counts as missing');
  return (scope) => {
    const values = new Array<unknown>(operands.length);
    let lacksNumber = false;
    for (let i = 0; i < values.length; i++) if (Number.isNaN((values[i] = operands[i](scope)))) lacksNumber = true;
    if (lacksNumber) return undefined;
    try {
      if (effort) scope.work.spendOnText(effort(...values));
      return call.apply(scope.work, values);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return failed(scope, error);
    }
  };
}
