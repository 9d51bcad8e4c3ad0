import type { ArithmeticOperator, ComparisonOperator, Expr } from '#plan';
import { arithmetic, literal } from '../expressions/build.js';
import type { ParseContext } from './parse-context.js';
import { parsePath } from './parse-path.js';

const WORD_COMPARISONS = new Map<string, ComparisonOperator>(
  Object.entries({ eq: '=', ne: '!=', lt: '<', le: '<=', gt: '>', ge: '>=' } as const),
);

function parseUnary(context: ParseContext): Expr {
  const sign = context.scanner.take(/[-+]/y);
  if (sign === undefined) return parsePath(context);
  const operand = context.nested(() => parseUnary(context));
  return arithmetic('*', literal(sign === '-' ? -1 : 1), operand);
}

function parseChain(context: ParseContext, operators: RegExp, parseOperand: (context: ParseContext) => Expr): Expr {
  let expr = parseOperand(context);
  for (let operator; (operator = context.scanner.take(operators));) {
    expr = context.bounded(arithmetic(operator as ArithmeticOperator, expr, parseOperand(context)));
  }
  return expr;
}

function parseConcatenation(context: ParseContext): Expr {
  const parseProduct = (): Expr => parseChain(context, /\*|(?:div|idiv|mod)(?![\w-])/y, parseUnary);
  const operands: Expr[] = [];
  do operands.push(parseChain(context, /[-+]/y, parseProduct));
  while (context.scanner.take('||'));
  return operands.length === 1 ? operands[0] : { kind: 'call', name: 'concat', operands };
}

function parseComparison(context: ParseContext): Expr {
  const { scanner } = context;
  const left = parseConcatenation(context);
  if (scanner.sees(/to(?![\w-])/y)) scanner.fail('There are no ranges. List the numbers, as in (1, 2, 3).');
  if (scanner.sees(/==|<>|&&/y)) scanner.fail('WXQuery writes "=", "!=", "and" and "or".');
  const written = scanner.take(/!=|<=|>=|=|<(?!\/)|>|(?:eq|ne|lt|le|gt|ge)(?![\w-])/y);
  if (written === undefined) return left;
  const operator = WORD_COMPARISONS.get(written) ?? (written as ComparisonOperator);
  const right = parseConcatenation(context);
  if (scanner.sees(/[<>]=?\s/y)) scanner.fail('Comparisons can\'t be chained; join two with "and".');
  return { kind: 'compare', operator, left, right };
}

function parseLogic(context: ParseContext, kind: 'and' | 'or', parseOperand: () => Expr): Expr {
  const operands: Expr[] = [];
  do operands.push(parseOperand());
  while (context.scanner.takeKeyword(kind));
  return operands.length === 1 ? operands[0] : { kind, operands };
}

/** Parses XQuery's OrExpr, and with it all operators that bind more tightly. */
export function parseOperators(context: ParseContext): Expr {
  return parseLogic(context, 'or', () => parseLogic(context, 'and', () => parseComparison(context)));
}
