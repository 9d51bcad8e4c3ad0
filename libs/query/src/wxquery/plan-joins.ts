import {
  conjunctsOf,
  dependsOn,
  positionIn,
  QueryError,
  replaceItem,
  scanOf,
  stagesOf,
  type Expr,
  type ExprOf,
} from '#plan';
import { filtered, splitGuards } from '../expressions/build.js';
import { planJoin } from '../join/plan-join.js';
import type { JoinStream } from '../join/join-stream.js';
import type { Timing } from '../tables.js';
import { isAtItems, planRows } from './plan-rows.js';
import { findStream, STREAM, type PlannedStream } from './stream-calls.js';

type Loop = ExprOf<'for' | 'some'>;

function isOverStream(expr: Expr): expr is Loop {
  return expr.kind === 'for' && findStream(expr.input) !== undefined;
}

/** Plans one stream of a join. It also returns the tests in the stream's predicates that mention earlier streams. */
function joinStreamOf(
  { variable, body }: Loop,
  input: Expr,
  before: readonly JoinStream[],
  timingOf: (stream: string) => Timing,
): [JoinStream, Expr[]] {
  const { plan, each } = planRows(input) ?? {};
  const at = findStream(input)?.at;
  if (!plan || each?.kind !== 'item' || positionIn(body, variable))
    throw new QueryError('A join takes paths that start at stream(...), without windows or positions.', at);
  const tests = plan.kind === 'filter' ? conjunctsOf(plan.predicate) : [];
  const crossing = tests.filter((test) => before.some((other) => dependsOn(test, other.variable)));
  const own = plan.kind === 'filter' ? filtered(plan.input, ...tests.filter((test) => !crossing.includes(test))) : plan;
  const { stream } = scanOf(plan);
  const isOnItems = stagesOf(own).every((stage) =>
    stage.kind === 'descend' ? stage.steps.every(({ leading }) => leading) : isAtItems(stage),
  );
  const name = before.some((other) => other.name === stream) ? `${stream}#${before.length + 1}` : stream;
  const joined = { variable, name, plan: own, timing: timingOf(isOnItems ? stream : ''), at };
  return [joined, crossing.map((test) => replaceItem(test, { kind: 'variable', variable }))];
}

/** Turns nested loops over several streams into one loop over their join. `inside` plans each loop's input. */
export function planJoins(
  outer: Expr,
  inside: (part: Expr) => Expr,
  timingOf: (stream: string) => Timing,
): Expr | undefined {
  if (!isOverStream(outer) || !isOverStream(splitGuards(outer.body)[1])) return undefined;
  const streams: JoinStream[] = [];
  const tests: Expr[] = [];
  let rest: Expr = outer;
  while (isOverStream(rest)) {
    const [joined, crossing] = joinStreamOf(rest, inside(rest.input), streams, timingOf);
    const [guards, body]: [Expr[], Expr] = splitGuards(rest.body);
    streams.push(joined);
    tests.push(...crossing, ...guards);
    rest = body;
  }
  const { plan, bind } = planJoin(streams, tests, [rest]);
  const input: PlannedStream = { kind: 'call', name: STREAM, operands: [], at: streams[0].at, plan };
  const { variable } = outer;
  return { kind: 'for', variable, input, body: replaceItem(bind(rest), { kind: 'variable', variable }) };
}
