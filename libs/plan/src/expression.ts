import type { PluginUse } from './plugin.js';
import type { QueryLocation } from './query-error.js';

export type NodeKind = 'element' | 'attribute' | 'text';
export type ComparisonOperator = '=' | '!=' | '<' | '<=' | '>' | '>=';
export type ArithmeticOperator = '+' | '-' | '*' | 'div' | 'idiv' | 'mod';

/** A test on each candidate node, which is bound to `variable`. A test that gives a number selects that position. */
export interface Predicate {
  readonly variable: number;
  readonly test: Expr;
}

/** Marks a step right after `stream(...)`, which may name the document's root or the item rather than a field. */
export interface LeadingStepMark {
  /** The name of the leading step that comes before this step. */
  readonly after?: string;
  /** The step has to yield a value, so it can't stand for a row or record, which has no value of its own. */
  readonly needsValue?: boolean;
}

export interface PathStep {
  readonly axis: 'child' | 'descendant';
  readonly node: NodeKind;
  /** The name is absent for `*` and `text()`. */
  readonly name?: string;
  /** The namespace is present only when the query declares the step's prefix. */
  readonly uri?: string;
  /** If no node has exactly this name, the one name that differs only in letter case will do. */
  readonly anyCase?: boolean;
  /** The step leads from a joined row to the item of the join's member with this index, whatever its name. */
  readonly member?: number;
  readonly leading?: LeadingStepMark;
  readonly predicates: readonly Predicate[];
  readonly at?: QueryLocation;
}

export interface QualifiedName {
  readonly name: string;
  readonly prefix?: string;
  readonly uri?: string;
}

/** Lets an index leave out rows of a catalogue that are further than `radius` from `centre`. Angles are in degrees. */
export interface CatalogCone {
  /** The variable that stands for the catalogue's row in `place` and `radius`. */
  readonly variable: number;
  readonly place: readonly [ra: Expr, dec: Expr];
  readonly centre: readonly [ra: Expr, dec: Expr];
  readonly radius: Expr;
}

/** Lets an index leave out rows of a catalogue whose `key` is not equal to `value`. */
export interface CatalogKey {
  /** The variable that stands for the catalogue's row in `key`. */
  readonly variable: number;
  readonly key: Expr;
  readonly value: Expr;
}

/** An expression of a plan. It has no `let`: the compilers inline those, so equal meanings tend to be equal data. */
export type Expr =
  | { readonly kind: 'literal'; readonly value: string | number | boolean }
  /** A whole number that a double can't hold exactly. */
  | { readonly kind: 'long'; readonly digits: string }
  /** A slot in a query template, which each query fills with a constant of its own. No stored plan has one. */
  | { readonly kind: 'parameter'; readonly index: number; readonly isNumber: boolean }
  /** The row that the operator is working on. */
  | { readonly kind: 'item' }
  /** A test that fails for an XML item of another kind than the one that the leading steps `names` address. */
  | { readonly kind: 'item-named'; readonly names: readonly string[] }
  | { readonly kind: 'variable' | 'position' | 'last'; readonly variable: number; readonly at?: QueryLocation }
  | { readonly kind: 'path'; readonly input: Expr; readonly steps: readonly PathStep[] }
  | { readonly kind: 'select'; readonly input: Expr; readonly predicate: Predicate }
  | { readonly kind: 'compare'; readonly operator: ComparisonOperator; readonly left: Expr; readonly right: Expr }
  | { readonly kind: 'arithmetic'; readonly operator: ArithmeticOperator; readonly left: Expr; readonly right: Expr }
  | { readonly kind: 'and' | 'or' | 'sequence'; readonly operands: readonly Expr[] }
  | { readonly kind: 'if'; readonly condition: Expr; readonly then: Expr; readonly otherwise: Expr }
  | { readonly kind: 'for' | 'some'; readonly variable: number; readonly input: Expr; readonly body: Expr }
  /** Sorts the input's members by the keys that `body` lists for each of them. */
  | {
      readonly kind: 'sort';
      readonly variable: number;
      readonly input: Expr;
      readonly body: Expr;
      readonly descending: readonly boolean[];
    }
  /** Yields the rows of a catalogue. */
  | {
      readonly kind: 'catalog';
      readonly label: string;
      readonly near?: CatalogCone;
      readonly equal?: CatalogKey;
      readonly at?: QueryLocation;
    }
  | { readonly kind: 'call'; readonly name: string; readonly operands: readonly Expr[]; readonly at?: QueryLocation }
  /** A plugin's function or aggregate. Over a window, its one operand is what the window has collected. */
  | {
      readonly kind: 'plugin';
      readonly use: PluginUse;
      readonly operands: readonly Expr[];
      readonly isCollected?: boolean;
      readonly at?: QueryLocation;
    }
  | { readonly kind: 'aggregate'; readonly name: string; readonly input: Expr }
  /** Values within one part of `content` are separated by spaces; the parts themselves are not. */
  | { readonly kind: 'element' | 'attribute'; readonly name: QualifiedName; readonly content: readonly Expr[] }
  /** A column of SQL. It makes an element of this name for each value or node, or one empty element for none. */
  | { readonly kind: 'column'; readonly name: string; readonly value: Expr };

export type ExprOf<Kind extends Expr['kind']> = Expr & { readonly kind: Kind };

export const ITEM: Expr = { kind: 'item' };
export const EMPTY: Expr = { kind: 'sequence', operands: [] };

export function isEmpty(expr: Expr): boolean {
  return expr.kind === 'sequence' && expr.operands.length === 0;
}

/** Extends a path rather than nesting one path in another. */
export function pathFrom(input: Expr, steps: readonly PathStep[]): Expr {
  if (steps.length === 0) return input;
  return input.kind === 'path' ? { ...input, steps: [...input.steps, ...steps] } : { kind: 'path', input, steps };
}

export function conjunctsOf(predicate: Expr): Expr[] {
  return predicate.kind === 'and' ? predicate.operands.flatMap(conjunctsOf) : [predicate];
}

export function allOf(operands: readonly Expr[]): Expr {
  return operands.length === 1 ? operands[0] : { kind: 'and', operands };
}

export function anyOf(operands: readonly Expr[]): Expr {
  return operands.length === 1 ? operands[0] : { kind: 'or', operands };
}

export function fieldStep(name: string, at?: QueryLocation): PathStep {
  return { axis: 'child', node: 'element', name, predicates: [], at };
}

export function mapOperands(expr: Expr, change: (operand: Expr) => Expr): Expr {
  const changePredicate = (predicate: Predicate): Predicate => ({ ...predicate, test: change(predicate.test) });
  switch (expr.kind) {
    case 'literal':
    case 'long':
    case 'parameter':
    case 'item':
    case 'item-named':
    case 'variable':
    case 'position':
    case 'last':
      return expr;
    case 'path':
      return pathFrom(
        change(expr.input),
        expr.steps.map((step) =>
          step.predicates.length === 0 ? step : { ...step, predicates: step.predicates.map(changePredicate) },
        ),
      );
    case 'select':
      return { ...expr, input: change(expr.input), predicate: changePredicate(expr.predicate) };
    case 'compare':
    case 'arithmetic':
      return { ...expr, left: change(expr.left), right: change(expr.right) };
    case 'and':
    case 'or':
    case 'sequence':
    case 'call':
    case 'plugin':
      return { ...expr, operands: expr.operands.map((operand) => change(operand)) };
    case 'if':
      return { ...expr, condition: change(expr.condition), then: change(expr.then), otherwise: change(expr.otherwise) };
    case 'for':
    case 'some':
    case 'sort':
      return { ...expr, input: change(expr.input), body: change(expr.body) };
    case 'catalog': {
      if (expr.equal)
        return { ...expr, equal: { ...expr.equal, key: change(expr.equal.key), value: change(expr.equal.value) } };
      if (!expr.near) return expr;
      const { variable, place, centre, radius } = expr.near;
      const pair = ([ra, dec]: CatalogCone['place']): CatalogCone['place'] => [change(ra), change(dec)];
      return { ...expr, near: { variable, place: pair(place), centre: pair(centre), radius: change(radius) } };
    }
    case 'aggregate':
      return { ...expr, input: change(expr.input) };
    case 'column':
      return { ...expr, value: change(expr.value) };
    case 'element':
    case 'attribute':
      return { ...expr, content: expr.content.map((part) => change(part)) };
  }
}

const NO_OPERANDS: readonly Expr[] = [];

export function operandsOf(expr: Expr): readonly Expr[] {
  // The commonest kinds are answered directly, to avoid the copy that mapOperands makes.
  const { kind } = expr;
  if (kind === 'literal' || kind === 'item' || kind === 'variable') return NO_OPERANDS;
  if (kind === 'path' && expr.steps.every(({ predicates }) => predicates.length === 0)) return [expr.input];
  if (kind === 'call' || kind === 'and') return expr.operands;
  if (kind === 'compare') return [expr.left, expr.right];
  if (kind === 'element') return expr.content;
  const operands: Expr[] = [];
  mapOperands(expr, (operand) => {
    operands.push(operand);
    return operand;
  });
  return operands;
}

/** Finds the first expression, from the outside in, that passes the test. */
export function findExpr<Found extends Expr>(
  expr: Expr,
  test: (candidate: Expr) => candidate is Found,
): Found | undefined {
  if (test(expr)) return expr;
  for (const operand of operandsOf(expr)) {
    const found = findExpr(operand, test);
    if (found) return found;
  }
  return undefined;
}

export function containsExpr(expr: Expr, test: (candidate: Expr) => boolean): boolean {
  return test(expr) || operandsOf(expr).some((operand) => containsExpr(operand, test));
}

export function substitute(expr: Expr, variable: number, value: Expr): Expr {
  if (expr.kind === 'variable' && expr.variable === variable) return value;
  return mapOperands(expr, (operand) => substitute(operand, variable, value));
}

export function replaceItem(expr: Expr, value: Expr): Expr {
  return expr.kind === 'item' ? value : mapOperands(expr, (operand) => replaceItem(operand, value));
}

/** Gives a key for a part of a plan. It ignores locations in the query's text and the numbering of variables. */
export function fingerprint(part: unknown): string {
  const numbers = new Map<unknown, number>();
  return JSON.stringify(part, (key, value: unknown) => {
    if (key !== 'variable') return key === 'at' ? undefined : value;
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return numbers.get(value);
  });
}
