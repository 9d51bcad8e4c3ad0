import {
  findExpr,
  ITEM,
  windowFields,
  type Expr,
  type ExprOf,
  type LogicalPlan,
  type QueryLocation,
  type WindowSpec,
} from '#plan';

/* The parser leaves streams, windows and plugins' operators as calls. Planning turns all of these into stages. */

export const STREAM = 'stream';
const WINDOW = '|window|';
/** The field of a window's row that each of these functions gives. */
export const WINDOW_PROPERTIES: ReadonlyMap<string, string> = new Map([
  ['window:start', windowFields.start],
  ['window:end', windowFields.end],
  ['window:revision', windowFields.revision],
]);
/** These functions take a window's variable. */
export const WINDOW_FUNCTIONS = [...WINDOW_PROPERTIES.keys(), 'window:key'];

/** A call that stands for the output of a join or of a plugin's operator, which is read like a stream. */
export type PlannedStream = ExprOf<'call'> & { readonly plan?: LogicalPlan };

export interface WindowCall {
  readonly input: Expr;
  readonly window: WindowSpec;
  readonly keys: readonly Expr[];
}

export function isCall<Name extends string>(expr: Expr, name: Name): expr is ExprOf<'call'> & { name: Name } {
  return expr.kind === 'call' && expr.name === name;
}

export function findStream(expr: Expr): ExprOf<'call'> | undefined {
  return findExpr(expr, (candidate) => isCall(candidate, STREAM));
}

export function windowCall(
  input: Expr,
  { size, step, time, keys }: { size: number; step: number; time?: Expr; keys: Expr[] },
  at: QueryLocation,
): Expr {
  const extents = [time !== undefined, size, step].map((value): Expr => ({ kind: 'literal', value }));
  return { kind: 'call', name: WINDOW, operands: [input, ...extents, time ?? ITEM, ...keys], at };
}

export function asWindowCall(expr: Expr): WindowCall | undefined {
  if (!isCall(expr, WINDOW)) return undefined;
  const [input, ...rest] = expr.operands;
  const [overTime, size, step] = rest.slice(0, 3).map((operand) => Number((operand as ExprOf<'literal'>).value));
  const [time, ...keys] = rest.slice(3);
  const window: WindowSpec = overTime ? { over: 'time', size, step, time, lateness: 0 } : { over: 'count', size, step };
  return { input, keys, window };
}
