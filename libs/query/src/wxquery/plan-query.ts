import {
  findExpr,
  mapOperands,
  PLAN_VERSION,
  QueryError,
  stagesOf,
  substitute,
  type Construct,
  type Expr,
  type ExprOf,
  type LogicalPlan,
  type Query,
  type ResultRoot,
} from '#plan';
import { textOfLiteral } from './parse-constructor.js';
import { liftConditions, planSource, type Source } from './plan-source.js';
import { planWindow } from './plan-window.js';
import { asWindowCall, findStream, WINDOW_FUNCTIONS } from './stream-calls.js';

const DEFAULT_ROOT: ResultRoot = { name: 'results', attributes: [] };

/** An outer element with fixed attributes around one enclosed expression is the root; that expression is the query. */
function splitRoot(element: ExprOf<'element' | 'attribute'>): [ResultRoot, Expr] {
  const fixed = element.content.filter(
    (part): part is ExprOf<'attribute'> =>
      part.kind === 'attribute' && part.content.every((text) => textOfLiteral(text) !== undefined),
  );
  if (element.content.length !== fixed.length + 1) return [DEFAULT_ROOT, element];
  const attributes = fixed.map(({ name, content }) => ({ ...name, value: content.map(textOfLiteral).join('') }));
  return [{ ...element.name, attributes }, element.content[fixed.length]];
}

function expressionsOf(stage: LogicalPlan): Expr[] {
  switch (stage.kind) {
    case 'scan':
    case 'descend':
      return [];
    case 'filter':
      return [stage.predicate];
    case 'window':
      return [
        ...stage.keys,
        ...stage.aggregates.map(({ input }) => input),
        ...(stage.window.over === 'time' ? [stage.window.time] : []),
      ];
    case 'construct':
      return [stage.result];
  }
}

function checkVariables(expr: Expr, bound: ReadonlySet<number>): void {
  if ((expr.kind === 'variable' || expr.kind === 'position' || expr.kind === 'last') && !bound.has(expr.variable)) {
    throw new QueryError(
      "This value can't be used here: a window's positions, and variables from outside a window, are unknown while it fills.",
      expr.at,
    );
  }
  const inner = new Set(bound);
  if (expr.kind === 'for' || expr.kind === 'some') inner.add(expr.variable);
  if (expr.kind === 'select') inner.add(expr.predicate.variable);
  if (expr.kind === 'path')
    for (const { variable } of expr.steps.flatMap((step) => step.predicates)) inner.add(variable);
  mapOperands(expr, (operand) => {
    checkVariables(operand, inner);
    return operand;
  });
}

function checkSelfContained(plan: Construct): void {
  for (const expr of stagesOf(plan).flatMap(expressionsOf)) {
    const stream = findStream(expr);
    if (stream)
      throw new QueryError('A query reads one stream, once. Joins between streams are not supported.', stream.at);
    const property = findExpr(
      expr,
      (part): part is ExprOf<'call'> => part.kind === 'call' && WINDOW_FUNCTIONS.includes(part.name),
    );
    if (property) throw new QueryError(`${property.name}() takes a window's variable.`, property.at);
    checkVariables(expr, new Set());
  }
}

function planBody(body: Expr): Source {
  const window = body.kind === 'for' ? asWindowCall(body.input) : undefined;
  const source =
    body.kind === 'for' && window
      ? planWindow(substitute(body.body, body.variable, body.input), window)
      : (planSource(body) ?? planWindow(body));
  if (source) return liftConditions(source);
  const stream = findStream(body);
  if (!stream) throw new QueryError('The query reads no stream. Start it like this: for $p in stream("name")');
  throw new QueryError(
    'A stream can only be read by the query\'s first "for" or by an aggregate, inside at most one outer element.',
    stream.at,
  );
}

/** `hasOuterElement`: the text starts with a constructor, rather than with a `let` that returns one. */
export function planQuery(expr: Expr, hasOuterElement: boolean): Query {
  const [root, body] = hasOuterElement && expr.kind === 'element' ? splitRoot(expr) : [DEFAULT_ROOT, expr];
  const { plan: input, each: result } = planBody(body);
  const plan: Construct = { kind: 'construct', input, result };
  checkSelfContained(plan);
  return { version: PLAN_VERSION, root, plan };
}
