import { atomOf, needOf, type SieveTerm } from '#containment';
import { allStagesOf, datasetsIn, expressionsOf, operandsOf, type Expr, type Query } from '#plan';
import type { Area, SkyBox, Cone } from '#sky';
import type { FootprintAnswer } from '../../schemas/monitor-schemas.js';

const AREAS_MAX = 100;
const DEFAULT_LEVEL = 0.9;
const COORDINATE_NAMES = { ra: /^_?ra(?:_?(?:j2000|icrs|deg))?$/i, dec: /^_?dec?(?:l|_?(?:j2000|icrs|deg))?$/i };

/** The parts of the sky that a query gives in constants, or by name. */
interface QueryAreas extends Omit<FootprintAnswer, 'regions'> {
  /** For each region's label, the credible level to show if the region is a probability map. */
  readonly regions: ReadonlyMap<string, number>;
}

function partsOf(expr: Expr): Expr[] {
  return [expr, ...operandsOf(expr).flatMap(partsOf)];
}

/** Finds the bounds that a term's comparisons put on a field whose name matches. */
function rangeOf(term: SieveTerm, name: RegExp): [least: number, most: number] {
  let least = -Infinity;
  let most = Infinity;
  for (const { subject, operator, value } of term.flatMap((test) => atomOf(test).bound ?? [])) {
    if (subject.kind !== 'path' || !name.test(subject.steps.at(-1)?.name ?? '')) continue;
    if (operator[0] === '>') least = Math.max(least, value);
    if (operator[0] === '<') most = Math.min(most, value);
  }
  return [least, most];
}

function boxOfComparisons(term: SieveTerm): SkyBox[] {
  const ra = rangeOf(term, COORDINATE_NAMES.ra);
  const dec = rangeOf(term, COORDINATE_NAMES.dec);
  const raFrom = Math.max(0, ra[0]);
  const raTo = Math.min(360, ra[1]);
  const decFrom = Math.max(-90, dec[0]);
  const decTo = Math.min(90, dec[1]);
  const isBox = [...ra, ...dec].some(Number.isFinite) && raFrom <= raTo && decFrom <= decTo;
  return isBox ? [{ raFrom, raTo, decFrom, decTo }] : [];
}

function polygonOf(expr: Expr): FootprintAnswer['polygons'] {
  if (expr.kind !== 'call' || expr.name !== 'sky:in-polygon') return [];
  const numbers = expr.operands.slice(2).map((operand) => (operand.kind === 'literal' ? Number(operand.value) : NaN));
  if (numbers.some(Number.isNaN)) return [];
  return [numbers.flatMap((ra, i) => (i % 2 === 0 ? { ra, dec: numbers[i + 1] } : []))];
}

function regionsOf(expressions: readonly Expr[]): Map<string, number> {
  const levels = new Map<string, number>();
  for (const expr of expressions) {
    const bound = expr.kind === 'compare' ? atomOf(expr).bound : undefined;
    const isLevel = bound?.subject.kind === 'call' && bound.subject.name === 'sky:credible-level';
    for (const { kind, label } of datasetsIn(expr))
      if (kind === 'region') levels.set(label, isLevel ? bound.value : (levels.get(label) ?? DEFAULT_LEVEL));
  }
  return levels;
}

function distinct<Shape>(shapes: readonly Shape[]): Shape[] {
  return [...new Map(shapes.map((shape) => [JSON.stringify(shape), shape])).values()].slice(0, AREAS_MAX);
}

export function areasOf(query: Query): QueryAreas {
  const expressions = allStagesOf(query.plan).flatMap(expressionsOf).flatMap(partsOf);
  const { terms } = needOf(query);
  const tests = [...terms.flat(), ...expressions.filter(({ kind }) => kind === 'call' || kind === 'compare')];
  const areas = tests.flatMap((test): Area | [] => atomOf(test).sky?.area ?? []);
  return {
    cones: distinct(areas.filter((area): area is Cone => 'radius' in area)),
    boxes: distinct([...areas.filter((area): area is SkyBox => 'raFrom' in area), ...terms.flatMap(boxOfComparisons)]),
    polygons: distinct(expressions.flatMap(polygonOf)),
    regions: regionsOf(expressions),
  };
}
