import { columnsOf, joinColumns } from '#containment';
import {
  expressionsOfMember,
  ITEM,
  JOIN_ITEMS_DEFAULT,
  memberStep,
  partsOf,
  pathFrom,
  QueryError,
  substitute,
  usesIn,
  type Expr,
  type Join,
  type JoinLink,
  type JoinMember,
  type LogicalPlan,
} from '#plan';
import { filtered } from '../expressions/build.js';
import { distanceBoundOf } from '../expressions/distance-bound.js';
import { QUERY_LIMITS } from '../limits.js';
import { chooseTimes, isDeclared, type JoinTimes } from './choose-times.js';
import { linearSumOf } from './linear-sum.js';
import { membersIn, ownerOf, type JoinStream } from './join-stream.js';

/** Only this many tests, of at most this size, are searched for links. The filter after the join runs all tests. */
const ANALYSED = { tests: 100, parts: 200 };

interface PlannedJoin {
  readonly join: Join;
  /** The join, and the filter after it. */
  readonly plan: LogicalPlan;
  /** Rewrites an expression over the streams' variables as one over the joined row. */
  readonly bind: (expr: Expr) => Expr;
}

function equalLinkOf(test: Expr, streams: readonly JoinStream[]): JoinLink | undefined {
  if (test.kind !== 'compare' || test.operator !== '=') return undefined;
  const [left, right] = [test.left, test.right].map((side) => ownerOf(side, streams));
  return left && right && { kind: 'equal', from: left[0], to: right[0], values: [left[1], right[1]] };
}

function nearLinkOf(test: Expr, streams: readonly JoinStream[]): JoinLink | undefined {
  const [operands, bound] = distanceBoundOf(test) ?? [];
  if (!operands || !bound) return undefined;
  const { terms, constant: radius } = linearSumOf(bound);
  const [ra1, dec1, ra2, dec2] = operands.map((angle) => ownerOf(angle, streams));
  const isFixed = terms.length === 0 && radius >= 0 && radius < 180;
  if (!isFixed || !ra1 || !ra2 || ra1[0] !== dec1?.[0] || ra2[0] !== dec2?.[0] || ra1[0] === ra2[0]) return undefined;
  const first = [ra1[1], dec1[1]] as const;
  const second = [ra2[1], dec2[1]] as const;
  return { kind: 'near', from: ra1[0], to: ra2[0], places: [first, second], radius };
}

/** A stream's lateness is in the unit of its time path, so a member that is joined by another time doesn't get it. */
function memberOf(stream: JoinStream, { times, intervals }: JoinTimes, member: number): JoinMember {
  const { name, timing } = stream;
  const time = times[member];
  const declared = !timing.time || isDeclared(time, stream) ? timing.lateness : undefined;
  return {
    name,
    time: time.expr,
    lateness: (declared ?? 0) * Math.abs(time.terms[0][0]),
    ...(declared !== undefined && { isLatenessDeclared: true }),
    idleSeconds: timing.idleSeconds,
    columns: [],
    interval: intervals[member] ? { key: timing.key } : undefined,
  };
}

function steering(plan: LogicalPlan): LogicalPlan {
  return plan.kind === 'scan' ? { ...plan, steers: true } : { ...plan, input: steering(plan.input) };
}

/**
 * Plans a join. A test on one stream goes below the join, unless it calls a plugin, which should get only the rows that
 * match. `reads` are the expressions that are evaluated on the join's rows.
 */
export function planJoin(streams: readonly JoinStream[], tests: readonly Expr[], reads: readonly Expr[]): PlannedJoin {
  if (streams.length > QUERY_LIMITS.joinedStreams)
    throw new QueryError(`A join can have at most ${QUERY_LIMITS.joinedStreams} streams.`, streams.at(-1)?.at);
  const owners = tests.map((test) => (usesIn(test).length === 0 ? membersIn(test, streams) : []));
  const above = tests.filter((_, i) => owners[i].length !== 1);
  const analysed = tests
    .filter((test, i) => owners[i].length > 1 && partsOf(test) <= ANALYSED.parts)
    .slice(0, ANALYSED.tests);
  const times = chooseTimes(streams, analysed);
  const valueLinks = analysed.flatMap((test) => equalLinkOf(test, streams) ?? nearLinkOf(test, streams) ?? []);
  const links = [...times.links, ...valueLinks];
  const bare = streams.map((stream, member) => memberOf(stream, times, member));
  const members = streams.map(({ variable }, member) => {
    const later = [...above, ...times.tests, ...reads].map((expr) => substitute(expr, variable, ITEM));
    const own = expressionsOfMember({ members: bare, links }, member);
    return { ...bare[member], columns: joinColumns([], columnsOf([...own, ...later])) };
  });
  const [input, ...sides] = streams.map(({ plan, variable }, member) => {
    const own = tests.filter((_, i) => owners[i].length === 1 && owners[i][0] === member);
    const items = times.intervals[member] ? steering(plan) : plan;
    return filtered(items, ...own.map((test) => substitute(test, variable, ITEM)));
  });
  const bind = (expr: Expr): Expr =>
    streams.reduce(
      (bound, { variable, name }, member) => substitute(bound, variable, pathFrom(ITEM, [memberStep(member, name)])),
      expr,
    );
  const join: Join = { kind: 'join', input, sides, members, links, capacity: JOIN_ITEMS_DEFAULT };
  return { join, plan: filtered(join, ...[...times.tests, ...above].map(bind)), bind };
}
