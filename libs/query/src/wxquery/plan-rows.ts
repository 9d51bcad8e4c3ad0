import { FUNCTIONS } from '#functions';
import {
  containsExpr,
  isEmpty,
  ITEM,
  pathFrom,
  positionIn,
  QueryError,
  substitute,
  type Expr,
  type ExprOf,
  type LogicalPlan,
  type QueryLocation,
  type Predicate,
  type PathStep,
} from '#plan';
import { filtered } from '../expressions/build.js';
import { findStream, isCall, STREAM, type PlannedStream } from './stream-calls.js';

/** An expression over a stream, split into a plan of rows and what `each` yields for every one of those rows. */
export interface RowPlan {
  readonly plan: LogicalPlan;
  readonly each: Expr;
}

const LEADING_STEPS_MAX = 2;

/** Whether a predicate reads the value of its candidates, as `[. > 1]` does. */
function readsValue({ variable, test }: Predicate): boolean {
  const isCandidate = (expr: Expr): boolean => expr.kind === 'variable' && expr.variable === variable;
  const reads = (expr: Expr): boolean =>
    (expr.kind === 'compare' || expr.kind === 'arithmetic') && (isCandidate(expr.left) || isCandidate(expr.right));
  return containsExpr(test, reads);
}

/** Flags the steps that may stand for the root and the item. */
export function markLeading(steps: readonly PathStep[], lastNeedsValue: boolean, most = LEADING_STEPS_MAX): PathStep[] {
  // Only an item can pass or fail a predicate, so the steps after one are inside the item.
  const firstOther = steps.findIndex(
    (step, index) => step.node !== 'element' || steps[index - 1]?.predicates.length > 0,
  );
  return steps.map((step, index) => {
    if (index >= most || (firstOther >= 0 && index >= firstOther)) return step;
    const needsValue = (lastNeedsValue && index === steps.length - 1) || step.predicates.some(readsValue) || undefined;
    return { ...step, leading: { after: steps[index - 1]?.name, needsValue } };
  });
}

function givesNumber({ use: { signature } }: ExprOf<'plugin'>): boolean {
  return signature.outputs.length === 1 && ['number', 'integer', 'long'].includes(signature.outputs[0].type);
}

export function isPositional({ test, variable }: Predicate): boolean {
  const isNumber =
    (test.kind === 'literal' && typeof test.value === 'number') ||
    (test.kind === 'call' && FUNCTIONS.get(test.name)?.returns === 'number') ||
    (test.kind === 'plugin' && givesNumber(test)) ||
    ['long', 'arithmetic', 'aggregate'].includes(test.kind);
  return isNumber || positionIn(test, variable) !== undefined;
}

function refusePosition(at: QueryLocation | undefined): never {
  throw new QueryError(
    'Positions work only inside an item. Bind the item first, as in: for $a in stream("s") return $a/points[1]',
    at,
  );
}

function select(plan: LogicalPlan, predicate: Predicate, at: QueryLocation | undefined): LogicalPlan {
  if (isPositional(predicate)) refusePosition(at);
  return filtered(plan, substitute(predicate.test, predicate.variable, ITEM));
}

function descend(plan: LogicalPlan, step: PathStep): LogicalPlan {
  const plain = { ...step, predicates: [] };
  const below: LogicalPlan =
    plan.kind === 'descend'
      ? { ...plan, steps: [...plan.steps, plain] }
      : { kind: 'descend', input: plan, steps: [plain] };
  return step.predicates.reduce<LogicalPlan>((input, predicate) => select(input, predicate, step.at), below);
}

export function isAtItems(plan: LogicalPlan): boolean {
  return plan.kind === 'scan' || plan.kind === 'apply' || (plan.kind === 'filter' && isAtItems(plan.input));
}

/** Moves conditions that guard all of `each` into the plan, where they run on whole columns. */
export function liftConditions({ plan, each }: RowPlan): RowPlan {
  if (each.kind !== 'if' || !isEmpty(each.otherwise)) return { plan, each };
  return liftConditions({ plan: filtered(plan, each.condition), each: each.then });
}

function scan({ operands: [name], at, plan }: PlannedStream): LogicalPlan {
  if (plan) return plan;
  if (name.kind !== 'literal' || typeof name.value !== 'string')
    throw new QueryError('stream() takes a name in quotes, as in stream("photons").', at);
  return { kind: 'scan', stream: name.value, at };
}

/** Plans an expression if it goes through a stream item by item. `needsValue` says that its values are aggregated. */
export function planRows(expr: Expr, needsValue = false): RowPlan | undefined {
  if (isCall(expr, STREAM)) return { plan: scan(expr), each: ITEM };
  if (isCall(expr, 'data')) {
    const planned = planRows(expr.operands[0], true);
    return planned && { ...planned, each: { ...expr, operands: [planned.each] } };
  }
  if (expr.kind !== 'path' && expr.kind !== 'select' && expr.kind !== 'for') return undefined;
  const planned = planRows(expr.input);
  if (!planned) return undefined;
  const { plan, each } = planned;

  if (expr.kind === 'path') {
    if (each.kind !== 'item') return { plan, each: pathFrom(each, expr.steps) };
    const steps = isAtItems(plan) ? markLeading(expr.steps, needsValue) : expr.steps;
    return { plan: steps.reduce(descend, plan), each };
  }
  if (expr.kind === 'select') {
    const at = findStream(expr)?.at;
    if (isPositional(expr.predicate)) refusePosition(at);
    return each.kind === 'item'
      ? { plan: select(plan, expr.predicate, at), each }
      : { plan, each: { ...expr, input: each } };
  }
  const position = positionIn(expr.body, expr.variable);
  if (position) refusePosition(position.at);
  const body = each.kind === 'item' ? substitute(expr.body, expr.variable, ITEM) : { ...expr, input: each };
  return liftConditions({ plan, each: body });
}
