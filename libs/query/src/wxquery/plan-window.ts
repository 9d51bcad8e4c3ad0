import { AGGREGATORS } from '#functions';
import {
  COLLECT,
  containsExpr,
  fingerprint,
  ITEM,
  mapOperands,
  pathFrom,
  QueryError,
  stagesOf,
  windowFields,
  type Expr,
  type ExprOf,
  type LogicalPlan,
  type PathStep,
  type Window,
  type WindowAggregate,
} from '#plan';
import { filtered, windowValue } from '../expressions/build.js';
import { isAtItems, isPositional, markLeading, planRows, type RowPlan } from './plan-rows.js';
import {
  asWindowCall,
  findStream,
  isCall,
  STREAM,
  WINDOW_FUNCTIONS,
  WINDOW_PROPERTIES,
  type WindowCall,
} from './stream-calls.js';

/** A window, with the plan of the rows that go into it. */
interface Frame extends Pick<Window, 'input' | 'window' | 'keys'> {
  /** These names keep XML items of other kinds out of a window whose path goes on into the item. */
  readonly itemNames?: readonly string[];
}

/** What an aggregate's argument yields for each row of the frame. */
interface WindowContents {
  readonly frame: Frame;
  readonly each: Expr;
}

function fail(message: string, near: Expr): never {
  throw new QueryError(message, findStream(near)?.at);
}

function frameOf({ input, window, keys }: WindowCall): Frame {
  const planned = planRows(input);
  if (planned?.each.kind !== 'item') return fail('A window follows a path that starts at stream(...).', input);
  return { input: planned.plan, window, keys };
}

/** Splits the path in `avg(PATH/en |...|)`. The window holds the nodes at its last predicate, or else the items. */
function splitPath(call: WindowCall, needsValue: boolean): WindowContents {
  const { input } = call;
  if (isCall(input, 'data')) return splitPath({ ...call, input: input.operands[0] }, true);
  if (input.kind !== 'path') return { frame: frameOf(call), each: ITEM };
  const cut = input.steps.findLastIndex((step) => step.predicates.length > 0) + 1;
  const frame = frameOf({ ...call, input: pathFrom(input.input, input.steps.slice(0, cut)) });
  if (!isAtItems(frame.input)) return { frame, each: pathFrom(ITEM, input.steps.slice(cut)) };
  const steps = markLeading(input.steps, needsValue);
  const naming = steps.filter((step) => step.leading && !step.leading.needsValue);
  const isNamed = naming.length > 0 && naming.every((step) => step.axis === 'child' && step.name !== undefined);
  const itemNames = isNamed ? naming.map((step) => step.name ?? '') : undefined;
  return { frame: { ...frame, itemNames }, each: pathFrom(ITEM, steps) };
}

/** Whether a step from the window variable names the window's members, as `photon` does in `$w/photon/en`. */
function namesMembers(step: PathStep, members: LogicalPlan): boolean {
  if (step.axis !== 'child' || step.node !== 'element') return false;
  const last = stagesOf(members)
    .findLast((stage) => stage.kind === 'descend')
    ?.steps.at(-1);
  return step.name === undefined || step.name === last?.name;
}

/** Whether positions in a step from the window variable would count the window's members. */
function isOnMembers(step: PathStep, members: LogicalPlan): boolean {
  return isAtItems(members) || namesMembers(step, members);
}

function pathInWindow(members: LogicalPlan, steps: readonly PathStep[], needsValue: boolean): Expr {
  const [first, ...rest] = steps;
  if (!namesMembers(first, members))
    return pathFrom(ITEM, isAtItems(members) ? markLeading(steps, needsValue, 1) : steps);
  const selected = first.predicates.reduce<Expr>((input, predicate) => ({ kind: 'select', input, predicate }), ITEM);
  return pathFrom(selected, rest);
}

/** Plans an expression that goes through a window member by member. Gives undefined for any other. */
function contentsOf(expr: Expr, needsValue: boolean): WindowContents | undefined {
  const call = asWindowCall(expr);
  if (call) return { frame: frameOf(call), each: ITEM };
  if (isCall(expr, 'data')) {
    const inner = contentsOf(expr.operands[0], true);
    return inner && { ...inner, each: { ...expr, operands: [inner.each] } };
  }
  if (expr.kind !== 'path' && expr.kind !== 'select' && expr.kind !== 'for') return undefined;
  const inner = contentsOf(expr.input, false);
  if (!inner) return undefined;
  const { frame } = inner;
  if (expr.kind === 'path' && asWindowCall(expr.input)) {
    return isOnMembers(expr.steps[0], frame.input) && expr.steps[0].predicates.some(isPositional)
      ? undefined
      : { frame, each: pathInWindow(frame.input, expr.steps, needsValue) };
  }
  const usesPosition = (variable: number): boolean =>
    containsExpr(expr, (part) => part.kind === 'position' && part.variable === variable);
  if (expr.kind === 'select' ? isPositional(expr.predicate) : expr.kind === 'for' && usesPosition(expr.variable))
    return undefined;
  return { frame, each: expr.kind === 'path' ? pathFrom(inner.each, expr.steps) : { ...expr, input: inner.each } };
}

function aggregatedContents(input: Expr, needsValue: boolean): WindowContents | undefined {
  const planned = planRows(input, needsValue);
  if (!planned) return contentsOf(input, needsValue);
  // Steps after the last filter move into the aggregate, so that aggregates of different fields share one frame.
  const { plan, each } = planned;
  const [rows, steps] = plan.kind === 'descend' && each.kind === 'item' ? [plan.input, plan.steps] : [plan, []];
  return { frame: { input: rows, window: { over: 'stream' }, keys: [] }, each: pathFrom(each, steps) };
}

function edgeOf(step: PathStep): 'first' | 'last' | undefined {
  if (step.predicates.length !== 1) return undefined;
  const [{ test }] = step.predicates;
  if (test.kind === 'last') return 'last';
  return test.kind === 'literal' && test.value === 1 ? 'first' : undefined;
}

/** Replaces each use of a window in an expression by a field of the window operator's rows. */
class WindowPlanner {
  readonly #aggregates: WindowAggregate[] = [];
  readonly #indexByFingerprint = new Map<string, number>();
  #frame: Frame | undefined;

  /** `bound` is the call that the query's `for` iterates over, if it is written that way. */
  constructor(private readonly bound?: WindowCall) {
    this.#frame = bound && frameOf(bound);
  }

  plan(expr: Expr): RowPlan | undefined {
    const each = this.#rewrite(expr);
    if (!this.#frame) return undefined;
    const { input, itemNames, window, keys } = this.#frame;
    const rows = itemNames ? filtered(input, { kind: 'item-named', names: itemNames }) : input;
    return { plan: { kind: 'window', input: rows, window, keys, aggregates: this.#aggregates }, each };
  }

  #rewrite(expr: Expr): Expr {
    if (expr.kind === 'aggregate') {
      const contents = this.#contentsOf(expr.input, AGGREGATORS.get(expr.name)?.takes !== 'items');
      if (contents) return this.#aggregate({ name: expr.name }, contents, expr);
    }
    if (expr.kind === 'plugin' && expr.use.signature.kind === 'aggregate') {
      const collected = this.#collect(expr);
      if (collected) return { ...expr, operands: [collected], isCollected: true };
    }
    if (expr.kind === 'call' && WINDOW_FUNCTIONS.includes(expr.name)) return this.#property(expr);
    if (expr.kind === 'path') {
      const call = asWindowCall(expr.input);
      const edge = edgeOf(expr.steps[0]);
      if (call && edge && expr.steps.length > 1 && isOnMembers(expr.steps[0], frameOf(call).input))
        return this.#edgeValue(edge, frameOf(call), expr);
    }
    if (asWindowCall(expr)) {
      fail(
        "A window's contents can only be aggregated, as in avg($w/photon/en), or read at its ends, as in $w/photon[1]/en and $w/photon[last()]/en.",
        expr,
      );
    }
    return isCall(expr, STREAM) ? expr : mapOperands(expr, (operand) => this.#rewrite(operand));
  }

  #contentsOf(input: Expr, needsValue: boolean): WindowContents | undefined {
    const call = this.bound ? undefined : asWindowCall(input);
    return call ? splitPath(call, needsValue) : aggregatedContents(input, needsValue);
  }

  /** Has the window collect the inputs of a plugin's aggregate. Gives undefined if it aggregates within one item. */
  #collect(call: ExprOf<'plugin'>): Expr | undefined {
    const { name, streams } = call.use.signature;
    const columns = streams[0].inputs;
    const all = call.operands.map((operand, i) => this.#contentsOf(operand, columns[i].type !== 'item'));
    if (all.every((contents) => contents === undefined)) return undefined;
    if (!all.every((contents) => contents !== undefined))
      throw new QueryError(
        `Each input of ext:${name}() must be a path into the window, or a loop such as: for $i in $w return $i/en * 2`,
        call.at,
      );
    for (const { frame } of all) this.#use(frame, call);
    const each: Expr = { kind: 'sequence', operands: all.map((contents) => contents.each) };
    return this.#aggregate({ name: COLLECT, columns }, { frame: all[0].frame, each }, call);
  }

  #use(frame: Frame, near: Expr): void {
    const identity = ({ input, window, keys }: Frame): string => fingerprint([input, window, keys]);
    if (this.#frame && identity(this.#frame) !== identity(frame)) {
      fail(
        'A query has one window. Its aggregates need the same path, predicates and window; for others, write another query.',
        near,
      );
    }
    this.#frame ??= frame;
  }

  #aggregate(kind: Omit<WindowAggregate, 'input'>, { frame, each }: WindowContents, near: Expr): Expr {
    this.#use(frame, near);
    if (findStream(each)) fail("An aggregate over a window can't contain another one.", each);
    const aggregate = { ...kind, input: each };
    const key = fingerprint(aggregate);
    const index = this.#indexByFingerprint.get(key) ?? this.#aggregates.push(aggregate) - 1;
    this.#indexByFingerprint.set(key, index);
    return windowValue(windowFields.aggregate(index));
  }

  #edgeValue(edge: string, frame: Frame, path: ExprOf<'path'>): Expr {
    const [first, ...rest] = path.steps;
    const each = pathInWindow(frame.input, [{ ...first, predicates: [] }, ...rest], true);
    const value = this.#aggregate({ name: edge }, { frame, each }, path);
    const { node, name } = rest[rest.length - 1];
    return node === 'text' || name === undefined ? value : { kind: node, name: { name }, content: [value] };
  }

  #property({ name, operands: [target, ordinal], at }: ExprOf<'call'>): Expr {
    const call = asWindowCall(target);
    if (!call) throw new QueryError(`${name}() takes a window's variable.`, at);
    this.#use(frameOf(call), target);
    const field = WINDOW_PROPERTIES.get(name);
    if (field !== undefined) return windowValue(field);
    const index = ordinal === undefined ? 0 : ordinal.kind === 'literal' ? Number(ordinal.value) - 1 : NaN;
    if (call.keys[index] === undefined)
      throw new QueryError('The window has no such key. Keys are given as in |count 10 by objectId|.', at);
    return windowValue(windowFields.key(index));
  }
}

/** Plans an expression's window. Gives undefined if it uses no window and aggregates no stream. */
export function planWindow(expr: Expr, bound?: WindowCall): RowPlan | undefined {
  return new WindowPlanner(bound).plan(expr);
}
