import { roundedToFloat32 } from '#batch';
import { areaTestedBy } from '#containment';
import { decodeConstants, mayEqualDate, OUTCOMES } from '#functions';
import { partsOf, type Expr, type ExprOf } from '#plan';
import { boundsOf, coverCone, Moc, SHORT_ORDER, type Area } from '#sky';
import { columnPathOf } from '../expressions/columns.js';
import type { Interval } from '../core/interval.js';
import { isShareable } from '../core/sharing.js';
import { solveForConstant } from './linear.js';
import type { Dimension, Dimensions } from './dimensions.js';

/** Multiplying out the `or`s of a condition may give this many terms, or as many as the longest `or` has. */
const TERMS_MAX = 64;
const TEST_PARTS_MAX = 200;

/** A test that the index can answer. It holds for at least the rows that pass the condition it comes from. */
export interface RangeTest {
  readonly dimension: Dimension;
  /** The test holds if the dimension has a value in one of these intervals. */
  readonly intervals: readonly Interval[];
}

/** A term is a list of tests that must all hold. */
export type IndexTerm = readonly RangeTest[];

function constantOf(expr: Expr): string | number | boolean | undefined {
  return expr.kind === 'literal' ? expr.value : expr.kind === 'long' ? Number(expr.digits) : undefined;
}

function dependsOnItemAlone(expr: Expr): boolean {
  return columnPathOf(expr, true) !== undefined || (partsOf(expr) <= TEST_PARTS_MAX && isShareable(expr));
}

function textTest(dimension: Dimension, texts: readonly string[]): RangeTest {
  return { dimension, intervals: texts.map((text) => [dimension.codeOf(text), dimension.codeOf(text)]) };
}

/**
 * The intervals in which a comparison with these bounds may hold. Ends count as inside, which also makes up for the
 * rounding of 64-bit numbers. A 32-bit float is compared with the rounded bound, so that is included.
 */
function intervalsOf(bounds: readonly number[], [whenLess, , whenGreater]: readonly boolean[]): Interval[] {
  // An equality gets two points, as billions of other ids lie between a long id and its nearest 32-bit float.
  if (!whenLess && !whenGreater)
    return Array.from(new Set([...bounds, ...bounds.map(roundedToFloat32)]), (point) => [point, point]);
  return bounds.map((bound) => {
    const rounded = roundedToFloat32(bound);
    return [whenLess ? -Infinity : Math.min(bound, rounded), whenGreater ? Infinity : Math.max(bound, rounded)];
  });
}

/** The tests for comparing an expression with constants. `outcomes` take the constants as the right side. */
function constantTests(
  expr: Expr,
  constants: readonly ReturnType<typeof constantOf>[],
  outcomes: readonly boolean[],
  dimensions: Dimensions,
): IndexTerm | undefined {
  if (constants.length === 0 || !dependsOnItemAlone(expr)) return undefined;
  // A date has many spellings, so its text can't stand for it.
  const isPlainText = (constant: unknown): constant is string =>
    typeof constant === 'string' && !mayEqualDate(constant);
  if (!outcomes[0] && !outcomes[2] && constants.every(isPlainText)) return [textTest(dimensions.text(expr), constants)];
  if (!constants.every((constant): constant is number => typeof constant === 'number' && !Number.isNaN(constant)))
    return undefined;
  return [{ dimension: dimensions.number(expr), intervals: intervalsOf(constants, outcomes) }];
}

function comparisonTests({ operator, left, right }: ExprOf<'compare'>, dimensions: Dimensions): IndexTerm | undefined {
  const isMirrored = constantOf(left) !== undefined;
  const [expr, other] = isMirrored ? [right, left] : [left, right];
  const constants = (other.kind === 'sequence' ? other.operands : [other]).map(constantOf);
  return constantTests(expr, constants, isMirrored ? OUTCOMES[operator].toReversed() : OUTCOMES[operator], dimensions);
}

function linearTests(comparison: ExprOf<'compare'>, dimensions: Dimensions): IndexTerm | undefined {
  const solved = solveForConstant(comparison);
  if (!solved) return undefined;
  const [form, constant] = solved;
  if (!dependsOnItemAlone(form.tested) || !dependsOnItemAlone(form.base)) return undefined;
  return [{ dimension: dimensions.constants(form), intervals: [[constant, constant]] }];
}

function cellsOf(area: Area): Interval[] {
  if (!('radius' in area)) return [[0, Infinity]];
  const { order, pixels } = coverCone(area.ra, area.dec, area.radius);
  const size = 4 ** (SHORT_ORDER - order);
  return pixels.map((pixel) => [pixel * size, (pixel + 1) * size - 1]);
}

function areaTests(position: readonly Expr[], area: Area, dimensions: Dimensions): IndexTerm {
  const { raFrom, raTo, decFrom, decTo } = boundsOf(area);
  const tests: RangeTest[] = [
    { dimension: dimensions.pixel(position), intervals: cellsOf(area) },
    { dimension: dimensions.degrees(position[1]), intervals: [[decFrom, decTo]] },
  ];
  // A right ascension of 0 may be written as 360, so an area that reaches 0 gets no test on it.
  if (raFrom > 0 && raFrom <= raTo)
    tests.push({ dimension: dimensions.degrees(position[0]), intervals: [[raFrom, raTo]] });
  return tests;
}

function callTests({ name, operands }: ExprOf<'call'>, dimensions: Dimensions): IndexTerm | undefined {
  const tested = operands.slice(0, -1);
  const last = operands.at(-1);
  if (last?.kind !== 'literal' || !tested.every(dependsOnItemAlone)) return undefined;
  if (name === 'sql:among') {
    const constants = decodeConstants(String(last.value)).map((value) =>
      typeof value === 'string' ? value : Number(value),
    );
    return constantTests(tested[0], constants, OUTCOMES['='], dimensions);
  }
  const region = name === 'sky:in-region' && dimensions.datasets.findRegion(String(last.value));
  if (!(region instanceof Moc)) return undefined;
  return [{ dimension: dimensions.pixel(tested), intervals: region.cover }];
}

function testsOf(condition: Expr, dimensions: Dimensions): IndexTerm {
  const [position, area] = areaTestedBy(condition) ?? [];
  if (position && area) return position.every(dependsOnItemAlone) ? areaTests(position, area, dimensions) : [];
  const tests =
    (condition.kind === 'compare' && (comparisonTests(condition, dimensions) ?? linearTests(condition, dimensions))) ||
    (condition.kind === 'call' && callTests(condition, dimensions));
  return (
    tests || (dependsOnItemAlone(condition) ? [{ dimension: dimensions.truth(condition), intervals: [[1, 1]] }] : [])
  );
}

/**
 * Combines two terms. Two bounds on a dimension become one interval, whose ends may be reversed, since a list can meet
 * them with two members.
 */
function joined(left: IndexTerm, right: IndexTerm): IndexTerm {
  const term = [...left];
  for (const test of right) {
    const { dimension, intervals } = test;
    const at =
      intervals.length === 1 ? term.findIndex((own) => own.dimension === dimension && own.intervals.length === 1) : -1;
    if (at < 0) term.push(test);
    else {
      const [a] = term[at].intervals;
      const [b] = intervals;
      term[at] = { dimension, intervals: [[Math.max(a[0], b[0]), Math.min(a[1], b[1])]] };
    }
  }
  return term;
}

/** Turns a predicate into terms, of which at least one holds whenever the predicate does. */
export function termsOf(predicate: Expr, dimensions: Dimensions): IndexTerm[] {
  if (predicate.kind === 'or') return predicate.operands.flatMap((operand) => termsOf(operand, dimensions));
  if (predicate.kind !== 'and') return [testsOf(predicate, dimensions)];
  return predicate.operands.reduce<IndexTerm[]>(
    (lefts, operand) => {
      const rights = termsOf(operand, dimensions);
      if (lefts.length * rights.length > Math.max(TERMS_MAX, lefts.length, rights.length)) return lefts;
      return lefts.flatMap((left) => rights.map((right) => joined(left, right)));
    },
    [[]],
  );
}
