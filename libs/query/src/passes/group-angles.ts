import { oncePerObject } from '#common';
import { AGGREGATES_OF_ANGLES, CASTS_TO_FLOAT, eachInDegrees, FUNCTIONS, type AngleRole } from '#functions';
import {
  mapOperands,
  windowFields,
  type Construct,
  type Expr,
  type Filter,
  type LogicalPlan,
  type Window,
  type WindowAggregate,
} from '#plan';
import { call, windowValue } from '../expressions/build.js';

/*
 * A group's row declares no units or frames. So where one of its values goes into a sky function, the window
 * works that value out once more, from angles that it has converted to degrees and checked for their frame.
 */

/** These functions hand on the value of their one operand. */
const WRAPPERS = ['data', ...CASTS_TO_FLOAT];

/** Maps each field of a window's row that keeps its input's unit to an aggregate that gives it. `min` gives a key. */
function originsOf({ keys, aggregates }: Window): Map<string, WindowAggregate> {
  const origins = new Map<string, WindowAggregate>();
  keys.forEach((key, i) => origins.set(windowFields.key(i), { name: 'min', input: call('sql:typed', key) }));
  aggregates.forEach((aggregate, i) => {
    if (AGGREGATES_OF_ANGLES.includes(aggregate.name)) origins.set(windowFields.aggregate(i), aggregate);
  });
  return origins;
}

class GroupAngles {
  readonly added: WindowAggregate[] = [];
  readonly #origins: ReadonlyMap<string, WindowAggregate>;
  readonly #valuesInDegrees = new Map<string, Expr>();

  constructor(private readonly window: Window) {
    this.#origins = originsOf(window);
  }

  /** An inlined variable is one expression in many places, and must be visited only once. */
  readonly convert = oncePerObject((expr: Expr): Expr => this.#withAngles(mapOperands(expr, this.convert)));

  #withAngles(expr: Expr): Expr {
    if (expr.kind === 'catalog' && expr.near) {
      const [ra, dec] = expr.near.centre;
      return { ...expr, near: { ...expr.near, centre: [this.#angle(ra, 'ICRS'), this.#angle(dec, 'ICRS')] } };
    }
    const roles = expr.kind === 'call' ? FUNCTIONS.get(expr.name)?.angles : undefined;
    if (expr.kind !== 'call' || !roles) return expr;
    const operands = expr.operands.map((operand, i) => {
      const role = roles[Math.min(i, roles.length - 1)];
      return role ? this.#angle(operand, role) : operand;
    });
    return { ...expr, operands };
  }

  #angle(expr: Expr, role: AngleRole): Expr {
    if (expr.kind === 'element' || expr.kind === 'attribute' || (expr.kind === 'call' && WRAPPERS.includes(expr.name)))
      return mapOperands(expr, (operand) => this.#angle(operand, role));
    const field = expr.kind === 'path' && expr.input.kind === 'item' ? expr.steps[0].name : undefined;
    const origin = field === undefined ? undefined : this.#origins.get(field);
    if (!origin) return expr;
    const key = `${field} ${role}`;
    let value = this.#valuesInDegrees.get(key);
    if (!value) {
      value = windowValue(windowFields.aggregate(this.window.aggregates.length + this.added.length));
      this.added.push({ name: origin.name, input: call(eachInDegrees(role), origin.input) });
      this.#valuesInDegrees.set(key, value);
    }
    return value;
  }
}

function windowBelow({ input }: Construct | Filter): Window | undefined {
  if (input.kind === 'filter') return windowBelow(input);
  return input.kind === 'window' ? input : undefined;
}

/** Converts the angles in a stage that makes results from a window's rows, and in the filters on those rows. */
export function convertGroupAngles(stage: Construct): Construct {
  const window = windowBelow(stage);
  if (!window) return stage;
  const angles = new GroupAngles(window);
  const convertBelow = (below: LogicalPlan): LogicalPlan => {
    if (below.kind !== 'filter') return { ...window, aggregates: [...window.aggregates, ...angles.added] };
    const predicate = angles.convert(below.predicate);
    return { ...below, predicate, input: convertBelow(below.input) };
  };
  const result = angles.convert(stage.result);
  const input = convertBelow(stage.input);
  return angles.added.length > 0 ? { ...stage, result, input } : stage;
}
