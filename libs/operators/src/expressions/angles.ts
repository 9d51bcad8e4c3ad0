import { declarationOf, Node, type Atomic, type Item, type Label } from '#batch';
import {
  AGGREGATES_OF_ANGLES,
  CASTS_TO_FLOAT,
  checkPosition,
  eachInDegrees,
  toNumeric,
  ValueError,
  type AngleRole,
} from '#functions';
import type { Expr, CatalogCone } from '#plan';
import { degreesPer } from '#sky';
import { columnOf, pathInVariable, withoutData } from './columns.js';
import type { Compiler, Evaluate, RowScope } from './scope.js';
import { compileNumeric, numberFrom, refusal, reporter, valueOf } from './values.js';

/* Sky functions take degrees. A field that goes straight into one is converted by the unit that it declares. */

const factors = new WeakMap<Label, number | undefined>();

/** The factor from a field's unit to degrees. Undefined for a unit that is no angle. */
function factorOf(label: Label): number | undefined {
  if (label.unit === undefined) return 1;
  if (!factors.has(label)) factors.set(label, degreesPer(label.unit));
  return factors.get(label);
}

/** Whether a sky function would convert or refuse the field, and so not see the number that comparisons see. */
export function isOtherAngle(label: Label): boolean {
  return label.frame !== undefined || (factorOf(label) ?? 1) !== 1;
}

function fitsFrame({ frame }: Label, role: AngleRole): boolean {
  return frame === undefined || role === 'angle' || frame === role;
}

/** A cast or an aggregate forgets the unit of what it reads, so its operand is converted first. */
function convertingOperand(expr: Expr, role: AngleRole): Expr {
  const converted = (operand: Expr): Expr => ({ kind: 'call', name: eachInDegrees(role), operands: [operand] });
  if (expr.kind === 'aggregate' && AGGREGATES_OF_ANGLES.includes(expr.name))
    return { ...expr, input: converted(expr.input) };
  if (expr.kind === 'call' && (CASTS_TO_FLOAT.includes(expr.name) || expr.name === 'sql:typed'))
    return { ...expr, operands: expr.operands.map(converted) };
  return expr;
}

/** Compiles to the values that aren't missing. Numbers are in degrees, and text such as 12:30:36 stays as it is. */
export function compileAngles(expr: Expr, role: AngleRole, compiler: Compiler): Evaluate<Atomic[]> {
  const itemsOf = compiler.valued(convertingOperand(withoutData(expr), role));
  const refuse = refusal(expr);
  const inDegrees = (scope: RowScope, item: Item): Atomic | undefined => {
    const value = valueOf(scope, item);
    if (value === undefined || !(item instanceof Node)) return value;
    const label = declarationOf(item.shape);
    if (!fitsFrame(label, role))
      refuse(
        scope,
        `it is declared in the frame "${label.frame}", where ${role} coordinates are needed; convert it first`,
      );
    const number = toNumeric(value);
    if (number === undefined) return value;
    const factor =
      factorOf(label) ?? refuse(scope, `its unit "${label.unit}" is no angle; multiply it by the factor to degrees`);
    return Number(number) * factor;
  };
  return (scope) => itemsOf(scope).flatMap((item) => inDegrees(scope, item) ?? []);
}

/** Compiles a plain path from the item or from a variable to the label of its one field. */
function quickLabelOf(expr: Expr): Evaluate<Label | undefined> | undefined {
  const column = columnOf(expr, true);
  const [variable, path] = pathInVariable(expr) ?? [];
  if (!column && !path) return undefined;
  return (scope) => {
    const from = scope.variables[variable ?? 0];
    const nodes = column ? column(scope.batch).nodes(scope.row) : from instanceof Node ? path?.resolve(from.shape) : [];
    return nodes?.length === 1 ? declarationOf(nodes[0]) : undefined;
  };
}

function isInDegrees(label: Label | undefined): boolean {
  return label !== undefined && label.frame === undefined && factorOf(label) === 1;
}

/** Compiles to one angle in degrees, or to NaN if it is missing. */
export function compileDegrees(expr: Expr, role: AngleRole, compiler: Compiler): Evaluate<number> {
  const source = withoutData(expr);
  if (source.kind === 'literal' || source.kind === 'parameter' || source.kind === 'arithmetic') {
    const numeric = compileNumeric(source, compiler);
    return (scope) => Number(numeric(scope));
  }
  const general = numberFrom(expr, compileAngles(expr, role, compiler));
  const labelOf = quickLabelOf(source);
  if (!labelOf) return (scope) => Number(general(scope));
  const numeric = compileNumeric(expr, compiler);
  return (scope) => Number((isInDegrees(labelOf(scope)) ? numeric : general)(scope));
}

/** Like `compileDegrees`, but for all rows of the scope's batch. The caller must not change the array. */
export function compileAllDegrees(expr: Expr, role: AngleRole, compiler: Compiler): Evaluate<Float64Array> {
  const ofRow = compileDegrees(expr, role, compiler);
  const columnIn = columnOf(withoutData(expr), true);
  return (scope) => {
    const { batch } = scope;
    const column = batch.shapes.length === 1 && batch.length > 0 ? columnIn?.(batch) : undefined;
    const nodes = column?.nodes(0);
    const isDirect = nodes?.length === 1 && nodes[0].leaf?.type !== 'string' && isInDegrees(declarationOf(nodes[0]));
    if (column && isDirect && !column.numbers().includes(NaN)) return column.numbers();
    const degrees = new Float64Array(batch.length);
    for (let row = 0; row < degrees.length; row++) {
      scope.row = row;
      degrees[row] = ofRow(scope);
    }
    return degrees;
  };
}

/** Compiles to a position in degrees, or to undefined if an angle is missing. A bad position is reported. */
export function compilePosition(
  angles: CatalogCone['place'],
  compiler: Compiler,
): Evaluate<[ra: number, dec: number] | undefined> {
  const [raOf, decOf] = angles.map((angle) => compileDegrees(angle, 'ICRS', compiler));
  const failed = reporter({ kind: 'sequence', operands: angles }, 'is no position, and matches nothing');
  return (scope) => {
    const ra = raOf(scope);
    const dec = decOf(scope);
    if (Number.isNaN(ra) || Number.isNaN(dec)) return undefined;
    try {
      checkPosition(ra, dec);
      return [ra, dec];
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return failed(scope, { reason: error.message });
    }
  };
}
