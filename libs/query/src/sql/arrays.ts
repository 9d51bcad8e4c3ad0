import { writtenName, type Field } from '#batch';
import { FUNCTIONS } from '#functions';
import { identityOf, pathFrom, substitute, type Expr, type PathStep } from '#plan';
import type { NameScope } from './names.js';

/* A path through an array has a value for each member. Operations on such paths are applied member by member. */

/** This function keeps the position of a member whose value is NULL. */
export const OR_NULL = 'sql:or-null';

/** Operands that are rewritten in terms of `variable`, which stands for one member of `array`. */
interface ArrayMembers {
  readonly variable: number;
  readonly array: Expr;
  readonly operands: readonly Expr[];
  /** How many of the operands read the member. */
  readonly readers: number;
}

interface ArrayUse {
  readonly array: Expr;
  readonly ofMember: (member: Expr) => Expr;
}

interface Context {
  readonly names: NameScope;
  newVariable(): number;
}

/** Whether an expression may have several values. It says no only if that is impossible for any item. */
export function mayBeSeveral(expr: Expr): boolean {
  if (expr.kind === 'if') return mayBeSeveral(expr.then) || mayBeSeveral(expr.otherwise);
  if (expr.kind === 'sequence') return expr.operands.length > 1 || expr.operands.some(mayBeSeveral);
  // `data` reads a field of a group's row, and `subsequence` picks one member.
  if (expr.kind === 'call')
    return FUNCTIONS.get(expr.name)?.returns === 'any' && !['data', 'subsequence'].includes(expr.name);
  return ['path', 'select', 'for', 'plugin'].includes(expr.kind);
}

function fieldsNamed({ node, name = '', anyCase }: PathStep, fields: readonly Field[]): Field[] {
  const fold = (text: string): string => (anyCase ? text.toLowerCase() : text);
  return fields.filter((field) => fold(writtenName(field)) === fold(writtenName({ kind: node, name })));
}

function childrenOf(expr: Expr, names: NameScope): readonly Field[] {
  if (expr.kind === 'variable') return names.childrenOf(expr.variable);
  if (expr.kind === 'select') return childrenOf(expr.input, names);
  if (expr.kind === 'call' && expr.name === 'subsequence') return childrenOf(expr.operands[0], names);
  if (expr.kind !== 'path') return [];
  return expr.steps.reduce(
    (fields, step) => fieldsNamed(step, fields).flatMap(({ children }) => children),
    childrenOf(expr.input, names),
  );
}

/** Finds the innermost array that an expression is known to go through. */
function arrayUseOf(expr: Expr, names: NameScope): ArrayUse | undefined {
  if (expr.kind === 'for' && expr.body.kind === 'call' && expr.body.name === OR_NULL) {
    const [value] = expr.body.operands;
    return { array: expr.input, ofMember: (member) => substitute(value, expr.variable, member) };
  }
  // Brackets often pick one parameter by its name, and a join needs the plain expression to find its bounds.
  if (expr.kind === 'select')
    return names.bindings.length === 1 && arrayUseOf(expr.input, names)
      ? { array: expr, ofMember: (member) => member }
      : undefined;
  if (expr.kind !== 'path') return undefined;
  const { input, steps } = expr;
  const last = steps.findLastIndex((step, i) => {
    const fields = fieldsNamed(step, childrenOf(pathFrom(input, steps.slice(0, i)), names));
    return fields.some(({ listed }) => listed);
  });
  const array = last < 0 ? arrayUseOf(input, names)?.array : pathFrom(input, steps.slice(0, last + 1));
  return array && { array, ofMember: (member) => pathFrom(member, steps.slice(last + 1)) };
}

/** Rewrites operands in terms of one member of an array. Undefined unless they go through exactly one known array. */
export function membersOf(operands: readonly Expr[], context: Context): ArrayMembers | undefined {
  const uses = operands.map((operand) => arrayUseOf(operand, context.names));
  const arrays = uses.flatMap((use) => use?.array ?? []);
  if (new Set(arrays.map(identityOf)).size !== 1) return undefined;
  const variable = context.newVariable();
  return {
    variable,
    array: arrays[0],
    operands: operands.map((operand, i) => uses[i]?.ofMember({ kind: 'variable', variable }) ?? operand),
    readers: arrays.length,
  };
}

/**
 * Like `membersOf`, for fields with one parent that no item has shown yet. That parent may turn out to be an array, and
 * going through its members is right whether it does or not.
 */
export function membersOfUnseenParent(operands: readonly Expr[], context: Context): ArrayMembers | undefined {
  const parents = operands.map((operand) =>
    operand.kind === 'path' && operand.steps.length > 1
      ? pathFrom(operand.input, operand.steps.slice(0, -1))
      : undefined,
  );
  const unseen = parents.filter((parent) => parent !== undefined && childrenOf(parent, context.names).length === 0);
  const [array] = unseen;
  if (!array || unseen.some((parent) => parent && identityOf(parent) !== identityOf(array))) return undefined;
  const variable = context.newVariable();
  const ofMember = (operand: Expr, i: number): Expr =>
    operand.kind === 'path' && unseen.includes(parents[i])
      ? pathFrom({ kind: 'variable', variable }, operand.steps.slice(-1))
      : operand;
  return { variable, array, operands: operands.map(ofMember), readers: unseen.length };
}
