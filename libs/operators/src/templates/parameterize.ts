import { FUNCTIONS } from '#functions';
import { mapOperands, mapStages, type Expr, type Query } from '#plan';
import { signedOperandOf } from '../expressions/precision.js';
import { Constants, type TemplateConstant } from '../expressions/constants.js';

/** Replaces an expression's constants by parameters, and appends their values to `values`. */
function liftConstants(expr: Expr, values: TemplateConstant[]): Expr {
  const lift = (operand: Expr): Expr => liftConstants(operand, values);
  const parameterFor = (value: TemplateConstant): Expr => ({
    kind: 'parameter',
    index: values.push(value) - 1,
    isNumber: typeof value === 'number',
  });
  if (expr.kind === 'long') return parameterFor(BigInt(expr.digits));
  if (expr.kind === 'literal') return typeof expr.value === 'boolean' ? expr : parameterFor(expr.value);
  // A sign is a factor of 1 or -1. Unlike other factors it keeps a number's precision, so it stays in the template.
  if (expr.kind === 'arithmetic' && signedOperandOf(expr)) return { ...expr, right: lift(expr.right) };
  if (expr.kind !== 'call') return mapOperands(expr, lift);
  const types = FUNCTIONS.get(expr.name)?.parameters ?? [];
  return { ...expr, operands: expr.operands.map((operand, i) => (types[i] === 'region' ? operand : lift(operand))) };
}

/**
 * Splits a query into a plan whose filters have parameters, and the constants for those. Constants in the result stay,
 * since the types of its columns depend on them.
 */
export function parameterize(query: Query): { generic: Query; constants: Constants } {
  const values: TemplateConstant[] = [];
  const generic = mapStages(query, (stage) =>
    stage.kind === 'filter' ? { ...stage, predicate: liftConstants(stage.predicate, values) } : stage,
  );
  return { generic, constants: new Constants(values) };
}
