import {
  containsExpr,
  isSameValue,
  printExpr,
  QueryError,
  reachesOf,
  replaceItem,
  type Expr,
  type JoinLink,
} from '#plan';
import { arithmetic, call, compare, literal } from '../expressions/build.js';
import { membersIn, type JoinStream } from './join-stream.js';
import { boundsOf, type TimeBound, type Quantity } from './time-bounds.js';

/** How a join's members are tied together in time. */
export interface JoinTimes {
  /** The time of each member. */
  readonly times: readonly Quantity[];
  readonly intervals: readonly boolean[];
  readonly links: readonly JoinLink[];
  /** The conditions that an implicit join adds to those of the query. */
  readonly tests: readonly Expr[];
}

const TIME_NAME = /time|jd|epoch|date|start|stop|(?<![a-z])(?:t|ts|t0|met|tai|utc|gps|end)(?![a-z])/i;
const OTHER_NAME = /mag|flux|energy|(?<![a-z])(?:ra|dec?|raj|dej|g?lon|g?lat|en|x|y|z)(?![a-z])/i;

function mentions(expr: Expr, part: Expr | undefined): boolean {
  return part !== undefined && containsExpr(expr, (candidate) => isSameValue(candidate, part));
}

function isSame(a: Quantity, b: Quantity | undefined): boolean {
  return a.member === b?.member && isSameValue(a.expr, b.expr);
}

export function isDeclared({ terms }: Quantity, { timing }: JoinStream): boolean {
  return terms.length === 1 && mentions(terms[0][1], timing.time);
}

/**
 * Rates how sure it is that a bound is on the time of its `to` member, or gives 0 if it isn't. For a stream that
 * declares no time, this is a guess from the condition. A wrong guess shows as late items, never as wrong results.
 */
function confidenceIn(bound: TimeBound, bounds: readonly TimeBound[], stream: JoinStream): number {
  const { to, from, isEquality } = bound;
  const name = printExpr(to.expr);
  const { time, isInterval } = stream.timing;
  const isBand = !isEquality && bounds.some((other) => isSame(other.to, from) && isSame(other.from, to));
  if (isDeclared(to, stream)) return 4;
  if (time) return !isInterval && isBand && TIME_NAME.test(name) ? 3 : 0;
  // A sum such as t - duration is out of order even if its stream isn't.
  if (TIME_NAME.test(name)) return isBand ? 3 : to.terms.length === 1 ? 2 : 0;
  return isBand && !OTHER_NAME.test(name) ? 1 : 0;
}

function boundedTimeOf(member: number, bounds: readonly TimeBound[], stream: JoinStream): Quantity | undefined {
  const ranked = bounds
    .filter(({ to }) => to.member === member)
    .map((bound) => [confidenceIn(bound, bounds, stream), bound.to] as const)
    .sort(([a], [b]) => b - a);
  return ranked.find(([confidence]) => confidence > 0)?.[1];
}

function linksBetween(times: readonly (Quantity | undefined)[], bounds: readonly TimeBound[]): JoinLink[] {
  return bounds
    .filter(({ to, from }) => isSame(to, times[to.member]) && times[from.member])
    .map(({ to, from, most }): JoinLink => {
      const ends = { from: from.member, to: to.member };
      if (isSame(from, times[from.member])) return { kind: 'band', ...ends, most };
      return { kind: 'span', ...ends, until: most === 0 ? from.expr : arithmetic('+', from.expr, literal(most)) };
    });
}

/** Lists the pairs of these members whose difference in time the links don't bound. */
function unboundedPairs(members: readonly number[], count: number, links: readonly JoinLink[]): [number, number][] {
  const reaches = reachesOf(count, links, () => 0);
  return members.flatMap((a) =>
    members.filter((b) => a < b && reaches[a][b] + reaches[b][a] === Infinity).map((b): [number, number] => [a, b]),
  );
}

function refuse(a: JoinStream, b: JoinStream): never {
  const other =
    a.timing.time && b.timing.time
      ? 'PRECEDES takes a bound too, as in a PRECEDES b WITHIN 60'
      : 'Or declare a time path for each stream';
  throw new QueryError(
    `Joining ${a.name} and ${b.name} would need unbounded memory. Bound the difference of their times by constants on both sides, as in abs(a.t - b.t) <= 10 or abs($a/t - $b/t) <= 10. ${other}.`,
    b.at,
  );
}

/** Plans dQUOB's implicit join, of snapshot events at the same time and the interval events in force at that time. */
function implicitTimes(streams: readonly JoinStream[], tests: readonly Expr[], all: readonly TimeBound[]): JoinTimes {
  const intervals = streams.map(({ timing }) => timing.isInterval);
  const snapshots = streams.flatMap((_, member) => (intervals[member] ? [] : [member]));
  if (snapshots.length === 0)
    throw new QueryError(
      'A join needs a stream of snapshot events, or a bound on the difference of its times.',
      streams[1].at,
    );
  const bounds = all.filter(({ from, to }) => !intervals[from.member] && !intervals[to.member]);
  const times = streams.map((stream, member): Quantity => {
    const bounded = boundedTimeOf(member, bounds, stream);
    const { time } = stream.timing;
    if (bounded && (!time || isDeclared(bounded, stream))) return bounded;
    return time ? { member, terms: [[1, time]], expr: time } : refuse(streams[0], streams[member || 1]);
  });
  const ofItem = (member: number, expr = times[member].expr): Expr =>
    replaceItem(expr, { kind: 'variable', variable: streams[member].variable });
  const links = linksBetween(times, bounds);
  const implied: Expr[] = [];
  for (const [a, b] of unboundedPairs(snapshots, streams.length, links)) {
    const ofBoth = tests.filter((test) => [a, b].every((member) => membersIn(test, streams).includes(member)));
    const isSpokenOf = ofBoth.some((test) => mentions(test, ofItem(a)) || mentions(test, ofItem(b)));
    if (isSpokenOf || !streams[a].timing.time || !streams[b].timing.time) refuse(streams[a], streams[b]);
    const most = Math.max(streams[a].timing.tolerance, streams[b].timing.tolerance);
    links.push({ kind: 'band', from: a, to: b, most }, { kind: 'band', from: b, to: a, most });
    implied.push(compare('<=', call('abs', arithmetic('-', ofItem(a), ofItem(b))), literal(most)));
  }
  streams.forEach(({ timing: { end } }, member) => {
    if (!end || !intervals[member]) return;
    for (const other of snapshots) implied.push(call('not', compare('>', ofItem(other), ofItem(member, end))));
  });
  return { times, intervals, links, tests: implied };
}

/** Chooses the time of each member of a join. Throws a QueryError for a join that would need unbounded memory. */
export function chooseTimes(streams: readonly JoinStream[], tests: readonly Expr[]): JoinTimes {
  const bounds = tests.flatMap((test) => boundsOf(test, streams));
  const times = streams.map((stream, member) => boundedTimeOf(member, bounds, stream));
  const links = linksBetween(times, bounds);
  const members = streams.map((_, member) => member);
  if (unboundedPairs(members, streams.length, links).length > 0) return implicitTimes(streams, tests, bounds);
  return { times: times as Quantity[], intervals: members.map(() => false), links, tests: [] };
}
