import { EMPTY, QueryError, type Expr } from '#plan';
import { arithmetic, checkedCall, compare, inDegrees } from '../expressions/build.js';
import type { SqlTerm, TermOf } from './syntax.js';
import { anyPasses, verdict, type Translator } from './translator.js';

/* ADQL's geometry is translated to calls of the sky: functions, which the planner and the indexes understand. */

interface Figure {
  readonly kind: 'point' | 'circle' | 'polygon';
  readonly numbers: readonly Expr[];
}

const FIGURES = ['point', 'circle', 'polygon'] as const;
/** The words of a coordinate system that leave positions as they are in the ICRS, to well within an arcsecond. */
const ICRS_WORD = /^(?:ICRS|FK5|J2000(?:\.0*)?|UNKNOWN\w*|(?:BARY|GEO|HELIO|TOPO)CENTER|RELOCATABLE|SPHERICAL2|)$/i;
export const GEOMETRY_FUNCTIONS = [
  ...FIGURES,
  'box',
  'region',
  'contains',
  'intersects',
  'distance',
  'coord1',
  'coord2',
];

function nameOf(term: SqlTerm): string | undefined {
  return term.kind === 'call' ? term.name.toLowerCase() : undefined;
}

/** Lists the numbers in a call's arguments. A POINT gives two, and a leading coordinate system gives none. */
function numbersOf({ operands }: TermOf<'call'>, translator: Translator): Expr[] {
  return operands.flatMap(({ value }, i) => {
    if (nameOf(value) === 'point') return figureOf(value, translator).numbers;
    const expr = translator.value(value);
    const isSystem =
      i === 0 &&
      value.kind === 'constant' &&
      (expr === EMPTY || (expr.kind === 'literal' && typeof expr.value === 'string'));
    const system = isSystem && expr.kind === 'literal' ? String(expr.value) : '';
    if (!system.split(/\s+/).every((word) => ICRS_WORD.test(word)))
      throw new QueryError(
        `Positions are in ICRS, and "${system}" is another frame or equinox. Convert them, as with sky:ra-from-galactic(l, b).`,
        value.at,
      );
    return isSystem ? [] : [expr];
  });
}

function figureOf(term: SqlTerm, translator: Translator): Figure {
  const kind = FIGURES.find((figure) => figure === nameOf(term));
  if (!kind || term.kind !== 'call')
    throw new QueryError(
      'Expected a POINT, CIRCLE or POLYGON. For a box or a MOC, use sky:in-box() or sky:in-region().',
      term.at,
    );
  const numbers = numbersOf(term, translator);
  const { length } = numbers;
  if (kind === 'polygon' ? length >= 6 && length % 2 === 0 : length === (kind === 'point' ? 2 : 3))
    return { kind, numbers };
  const wanted = {
    point: 'ra and dec',
    circle: 'ra, dec and a radius',
    polygon: 'ra and dec for each of three or more corners',
  };
  throw new QueryError(`${kind.toUpperCase()} takes ${wanted[kind]}, in degrees.`, term.at);
}

export function isGeometryTest(term: SqlTerm): term is TermOf<'call'> & { readonly name: 'contains' | 'intersects' } {
  return nameOf(term) === 'contains' || nameOf(term) === 'intersects';
}

/** Translates CONTAINS or INTERSECTS to a value that is true, false or missing. */
export function geometryTest(term: TermOf<'call'>, translator: Translator): Expr {
  const { at } = term;
  const isContains = nameOf(term) === 'contains';
  const figures = term.operands.map(({ value }) => figureOf(value, translator));
  const [inner, outer] = !isContains && figures.at(1)?.kind === 'point' ? figures.toReversed() : figures;
  if (figures.length === 2 && inner.kind === 'point' && outer.kind !== 'point')
    return anyPasses(
      translator.memberwise([...inner.numbers, ...outer.numbers], (numbers) =>
        checkedCall(outer.kind === 'circle' ? 'sky:in-cone' : 'sky:in-polygon', numbers, at),
      ),
    );
  if (figures.length !== 2 || figures.some(({ kind }) => kind !== 'circle'))
    throw new QueryError(`${term.name.toUpperCase()} takes a POINT and then a CIRCLE or POLYGON, or two CIRCLEs.`, at);
  const centres = figures.flatMap(({ numbers }) => numbers.slice(0, 2));
  const distance = checkedCall('sky:distance', centres, at);
  const reach = arithmetic(isContains ? '-' : '+', inDegrees(outer.numbers[2]), inDegrees(inner.numbers[2]));
  return verdict((holds) => compare(holds ? '<=' : '>', distance, reach));
}

export function geometryValue(term: TermOf<'call'>, translator: Translator): Expr {
  const name = term.name.toLowerCase();
  if (isGeometryTest(term)) return checkedCall('xs:integer', [geometryTest(term, translator)], term.at);
  const { at } = term;
  const numbers = name === 'distance' || name.startsWith('coord') ? numbersOf(term, translator) : [];
  if (name === 'distance' && numbers.length === 4)
    return translator.memberwise(numbers, (own) => checkedCall('sky:distance', own, at));
  if (name.startsWith('coord') && numbers.length === 2) return inDegrees(numbers[name === 'coord1' ? 0 : 1]);
  if (name === 'distance') throw new QueryError('DISTANCE takes two POINTs, or ra and dec twice.', at);
  if (name.startsWith('coord')) throw new QueryError(`${name.toUpperCase()} takes a POINT.`, at);
  throw new QueryError(`${name.toUpperCase()} is no value; it stands inside CONTAINS, INTERSECTS or DISTANCE.`, at);
}
