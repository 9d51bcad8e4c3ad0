import {
  DEFAULT_ROOT,
  defaultTargets,
  expressionsOf,
  findExpr,
  operandsOf,
  partsOf,
  QueryError,
  allStagesOf,
  mapOperands,
  substitute,
  variablesBoundBy,
  type Apply,
  type LogicalPlan,
  type Construct,
  type Expr,
  type ExprOf,
  type Query,
  type ResultRoot,
} from '#plan';
import { finishQuery } from '../passes/finish-query.js';
import { indexCatalogs } from '../passes/index-catalogs.js';
import { QUERY_LIMITS, TOO_MANY_PARTS } from '../limits.js';
import type { Timing } from '../tables.js';
import { textOfLiteral } from './parse-constructor.js';
import { planJoins } from './plan-joins.js';
import { liftConditions, planRows, type RowPlan } from './plan-rows.js';
import { planWindow } from './plan-window.js';
import { asWindowCall, findStream, isCall, STREAM, WINDOW_FUNCTIONS, type PlannedStream } from './stream-calls.js';

/** If an outer element has fixed attributes and one enclosed expression, it is the root and that is the query. */
function splitRoot(element: ExprOf<'element' | 'attribute'>): [ResultRoot, Expr] {
  const fixed = element.content.filter(
    (part): part is ExprOf<'attribute'> =>
      part.kind === 'attribute' && part.content.every((text) => textOfLiteral(text) !== undefined),
  );
  if (element.content.length !== fixed.length + 1 || element.content[fixed.length].kind === 'attribute')
    return [DEFAULT_ROOT, element];
  const attributes = fixed.map(({ name, content }) => ({ ...name, value: content.map(textOfLiteral).join('') }));
  return [{ ...element.name, attributes }, element.content[fixed.length]];
}

function checkVariables(expr: Expr, bound: Set<number>): void {
  if ((expr.kind === 'variable' || expr.kind === 'position' || expr.kind === 'last') && !bound.has(expr.variable)) {
    throw new QueryError(
      "This value can't be used here: a window's positions, and variables from outside a window, are unknown while it fills.",
      expr.at,
    );
  }
  if (operandsOf(expr).length === 0) return;
  const own = variablesBoundBy(expr).filter((variable) => !bound.has(variable));
  for (const variable of own) bound.add(variable);
  for (const operand of operandsOf(expr)) checkVariables(operand, bound);
  for (const variable of own) bound.delete(variable);
}

function checkSelfContained(plan: Construct): void {
  for (const expr of allStagesOf(plan).flatMap(expressionsOf)) {
    const stream = findStream(expr);
    if (stream)
      throw new QueryError(
        'A stream can\'t be read here. To join streams, bind them one after another, as in: for $a in stream("a"), $b in stream("b") where ...',
        stream.at,
      );
    const isProperty = (part: Expr): part is ExprOf<'call'> => WINDOW_FUNCTIONS.some((name) => isCall(part, name));
    const property = findExpr(expr, isProperty);
    if (property) throw new QueryError(`${property.name}() takes a window's variable.`, property.at);
    checkVariables(expr, new Set());
  }
}

/** Gives the body of a `for` over a window, with the window in place of its variable. */
function inlineWindow({ variable, input, body }: ExprOf<'for' | 'some'>): Expr {
  const inlined = substitute(body, variable, input);
  if (partsOf(inlined) > QUERY_LIMITS.parts) throw new QueryError(TOO_MANY_PARTS, findStream(input)?.at);
  return inlined;
}

function planBody(body: Expr): RowPlan {
  const window = body.kind === 'for' ? asWindowCall(body.input) : undefined;
  const planned =
    body.kind === 'for' && window ? planWindow(inlineWindow(body), window) : (planRows(body) ?? planWindow(body));
  if (planned) return liftConditions(planned);
  const stream = findStream(body);
  if (!stream) throw new QueryError('The query reads no stream. Start it like this: for $p in stream("name")');
  throw new QueryError(
    'A stream can only be read by the query\'s first "for" or by an aggregate, inside at most one outer element.',
    stream.at,
  );
}

/** Replaces each join and each call of a plugin's operator by a stream that holds its plan. */
function planStreams(outer: Expr, timingOf: (stream: string) => Timing): Expr {
  if (!findStream(outer)) return outer;
  const inside = (operand: Expr): Expr => planStreams(operand, timingOf);
  const expr = planJoins(outer, inside, timingOf) ?? mapOperands(outer, inside);
  if (expr.kind !== 'plugin' || expr.use.signature.kind !== 'operator') return expr;
  const { use, at } = expr;
  const { streams, outputs } = use.signature;
  const [input, ...sides] = expr.operands
    .slice(0, streams.length)
    .map(planBody)
    .map(({ plan, each }): LogicalPlan =>
      each.kind === 'item' ? plan : { kind: 'construct', input: plan, result: each },
    );
  const rest = expr.operands.slice(streams.length);
  const operands = streams.map(({ inputs }) => rest.splice(0, inputs.length));
  const plan: Apply = { kind: 'apply', input, sides, use, operands, targets: defaultTargets(outputs) };
  const planned: PlannedStream = { kind: 'call', name: STREAM, operands: [], at, plan };
  return planned;
}

/** Plans a parsed query. `hasOuterElement` says that its text starts with a constructor, not with a `let`. */
export function planQuery(expr: Expr, hasOuterElement: boolean, timingOf: (stream: string) => Timing): Query {
  const [root, body] = hasOuterElement && expr.kind === 'element' ? splitRoot(expr) : [DEFAULT_ROOT, expr];
  const { plan: input, each: result } = planBody(planStreams(indexCatalogs(body), timingOf));
  const plan: Construct = { kind: 'construct', input, result };
  checkSelfContained(plan);
  return finishQuery(root, plan);
}
