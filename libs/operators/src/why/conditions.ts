import type { Batch, Item } from '#batch';
import { allOf, conjunctsOf, isEmpty, positionIn, type Expr, type ExprOf } from '#plan';
import { readsCatalog } from '../datasets/datasets.js';
import { asTruth, type RowEvaluator } from './row-evaluator.js';
import { operandOf, explainingParts, textOfExpr, type TracedOperand } from './operands.js';

/** Past this many conditions, only those that decide are shown, and without their parts. */
const CONDITIONS_MAX = 200;
export const MEMBERS_SHOWN = 3;
/** The radii, in degrees, searched for the nearest rows until one has some, so that a dense catalogue gives few. */
const NEIGHBOURHOODS = [0.001, 0.01, 0.1, 1];

export interface Condition {
  /** The condition in WXQuery's notation. */
  readonly text: string;
  readonly holds: boolean;
  readonly operands: readonly TracedOperand[];
  /** The conditions that this one is made of: the sides of an `or`, or some members of a loop. */
  readonly parts: readonly Condition[];
}

type Loop = ExprOf<'for' | 'some'>;

export function allHold(conditions: readonly Condition[]): boolean {
  return conditions.every(({ holds }) => holds);
}

/** The tests that must all hold for the expression to give anything. */
export function guardsOf(expr: Expr): Expr[] {
  if (expr.kind === 'if' && isEmpty(expr.otherwise)) return [...conjunctsOf(expr.condition), ...guardsOf(expr.then)];
  if (expr.kind === 'select' && readsCatalog(expr.input) && ['compare', 'and', 'or'].includes(expr.predicate.test.kind))
    return [{ kind: 'some', variable: expr.predicate.variable, input: expr.input, body: expr.predicate.test }];
  if (expr.kind === 'sort') return guardsOf(expr.input);
  if (expr.kind === 'call' && expr.name === 'head') return guardsOf(expr.operands[0]);
  if (expr.kind !== 'for') return [];
  const inside = guardsOf(expr.body);
  return inside.length > 0 ? [{ ...expr, kind: 'some', body: allOf(inside) }] : guardsOf(expr.input);
}

/** The tests inside a call such as `not(a or b)` or `empty(for ...)`. */
function testsInside({ name, operands: [operand] }: ExprOf<'call'>): Expr[] {
  if (name === 'exists' || name === 'empty') return guardsOf(operand);
  return name === 'not' && ['compare', 'and', 'or', 'some', 'call'].includes(operand.kind) ? [operand] : [];
}

/** Takes tests apart, with the values that they had on a row. */
export class ConditionTracer {
  #left = CONDITIONS_MAX;

  constructor(private readonly evaluator: RowEvaluator) {}

  /** Traces tests. The first that comes out as `decisive` settles the matter, and later ones are shown if possible. */
  async each(tests: readonly Expr[], row: Batch, decisive = false, isDecided = false): Promise<Condition[]> {
    const conditions: Condition[] = [];
    for (const test of tests) {
      if (isDecided && this.#left <= 0) break;
      try {
        const holds = await this.evaluator.holds(test, row);
        if (holds === decisive || this.#left > 0) conditions.push(await this.#trace(test, holds, row));
        isDecided ||= holds === decisive;
      } catch (error) {
        // An earlier test may be there to keep this one from passing a limit.
        if (!isDecided) throw error;
      }
    }
    return conditions;
  }

  async #trace(test: Expr, holds: boolean, row: Batch): Promise<Condition> {
    const parts = --this.#left > 0 ? await this.#partsOf(test, row) : [];
    const operands: TracedOperand[] = [];
    for (const part of parts.length > 0 || test.kind === 'some' ? [] : explainingParts(test))
      operands.push(operandOf(textOfExpr(part), await this.evaluator.items(part, row)));
    return { text: textOfExpr(test), holds, operands, parts };
  }

  async #partsOf(test: Expr, row: Batch): Promise<Condition[]> {
    if (test.kind === 'and' || test.kind === 'or') return this.each(test.operands, row, test.kind === 'or');
    if (test.kind === 'call') return this.each(testsInside(test), row);
    return test.kind === 'some' ? this.#members(test, row) : [];
  }

  /** Traces a loop's first member that passes. If none does, it traces the first few, or the nearest rows. */
  async #members(loop: Loop, row: Batch): Promise<Condition[]> {
    const { variable, input, body } = loop;
    const witness = (await this.evaluator.items({ ...loop, kind: 'for', body: asTruth(body) }, row)).indexOf(true);
    const nearest = witness < 0 && !positionIn(body, variable) ? await this.#nearestRows(input, row) : [];
    const members = nearest.length > 0 ? nearest : await this.evaluator.items(input, row);
    const shown = witness < 0 ? [...members.slice(0, MEMBERS_SHOWN).keys()] : [witness];
    const conditions: Condition[] = [];
    for (const index of shown) {
      this.evaluator.scope.bind(variable, members, index, 1);
      conditions.push({
        text: nearest.length > 0 ? `nearest row ${index + 1}` : `member ${index + 1} of ${members.length}`,
        holds: index === witness,
        operands: [operandOf(`$${variable}`, [members[index]])],
        parts: await this.each(conjunctsOf(body), row),
      });
    }
    return conditions;
  }

  async #nearestRows(rows: Expr, row: Batch): Promise<readonly Item[]> {
    if (rows.kind !== 'catalog' || !rows.near) return [];
    const { variable, place, centre } = rows.near;
    const distance: Expr = { kind: 'call', name: 'sky:distance', operands: [...centre, ...place] };
    for (const value of NEIGHBOURHOODS) {
      const input: Expr = { ...rows, near: { ...rows.near, radius: { kind: 'literal', value } } };
      const body: Expr = { kind: 'sequence', operands: [distance] };
      const found = await this.evaluator.items({ kind: 'sort', variable, input, body, descending: [false] }, row);
      if (found.length > 0) return found;
    }
    return [];
  }
}
