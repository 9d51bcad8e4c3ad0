import { fingerprint, type Expr } from '#plan';
import { boundsOf, boxOf, type Area } from '#sky';

/** A test that holds for the positions in an area, apart from what happens on its very edge. */
export interface SkyTest {
  readonly positionKey: string;
  readonly area: Area;
  /** The comparisons of the right ascension and the declination that follow from the test. */
  readonly bounds: readonly Expr[];
}

function constantsOf(operands: readonly Expr[]): number[] | undefined {
  const values = operands.map((operand) => (operand.kind === 'literal' ? operand.value : undefined));
  return values.every((value) => typeof value === 'number') ? values : undefined;
}

/** Finds the position and the cone in the operands of sky:distance, either pair of which may be the constant centre. */
function findCone([ra1, dec1, ra2, dec2]: readonly Expr[], radius: Expr): [Expr[], Area] | undefined {
  const second = constantsOf([ra2, dec2, radius]);
  const first = constantsOf([ra1, dec1, radius]);
  const cone = second ?? first;
  return cone && [second ? [ra1, dec1] : [ra2, dec2], { ra: cone[0], dec: cone[1], radius: cone[2] }];
}

/** Gives the position that a test looks at, and the part of the sky that it confines that position to. */
export function areaTestedBy(test: Expr): [position: readonly Expr[], Area] | undefined {
  if (test.kind === 'compare') {
    const { operator, left, right } = test;
    const isDistance = operator[0] === '<' && left.kind === 'call' && left.name === 'sky:distance';
    return isDistance ? findCone(left.operands, right) : undefined;
  }
  if (test.kind !== 'call') return undefined;
  // The second right ascension of sky:in-cone may lie outside 0 to 360, so only the first can be given bounds.
  if (test.name === 'sky:in-cone')
    return constantsOf(test.operands.slice(2)) && findCone(test.operands, test.operands[4]);
  const edges = test.name === 'sky:in-box' ? constantsOf(test.operands.slice(2)) : undefined;
  return edges && [test.operands.slice(0, 2), boxOf(edges[0], edges[1], edges[2], edges[3])];
}

function between(left: Expr, least: number, most: number): Expr[] {
  return [
    { kind: 'compare', operator: '>=', left, right: { kind: 'literal', value: least } },
    { kind: 'compare', operator: '<=', left, right: { kind: 'literal', value: most } },
  ];
}

export function skyTestOf(test: Expr): SkyTest | undefined {
  const [position, area] = areaTestedBy(test) ?? [];
  if (!position || !area) return undefined;
  const [ra, dec] = position;
  const { raFrom, raTo, decFrom, decTo } = boundsOf(area);
  // A range that starts at 0 gives no bounds, since an item may write 0 as 360.
  const ofRa = raFrom > 0 && raFrom <= raTo ? between(ra, raFrom, raTo) : [];
  return { positionKey: fingerprint(position), area, bounds: [...ofRa, ...between(dec, decFrom, decTo)] };
}
