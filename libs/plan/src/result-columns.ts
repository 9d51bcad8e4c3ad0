import type { Expr } from './expression.js';
import type { Query, ResultRoot } from './logical-plan.js';

/** The element that holds a result that is a bare value. */
export const VALUE_ELEMENT = 'value';
/** The column or key for text that stands beside elements or attributes. */
export const TEXT_FIELD = '#text';

/** These functions yield members of their first argument. */
export const PICKING_FUNCTIONS = ['head', 'tail', 'reverse', 'subsequence'];

/** What an expression may yield, as far as the query's text tells. */
type ResultPart =
  | { readonly kind: 'value' | 'unknown' }
  | { readonly kind: 'copy'; readonly name: string }
  | { readonly kind: 'element'; readonly name: string; readonly content: readonly ResultPart[] };

/** A column that the query names. A copied node may turn out to have several leaves, which then take its place. */
export interface ExpectedColumn {
  readonly path: string;
  /** The path is that of the result itself, which gives no column if it turns out to have children. */
  readonly isResult: boolean;
}

function resultPartsOf(expr: Expr, variables: ReadonlyMap<number, ResultPart[]>): ResultPart[] {
  const of = (operand: Expr): ResultPart[] => resultPartsOf(operand, variables);
  switch (expr.kind) {
    case 'item':
    case 'catalog':
      return [{ kind: 'unknown' }];
    case 'variable':
      return variables.get(expr.variable) ?? [];
    case 'path': {
      const { node, name } = expr.steps[expr.steps.length - 1];
      if (node === 'text') return [{ kind: 'value' }];
      if (name === undefined) return [{ kind: 'unknown' }];
      return [{ kind: 'copy', name: node === 'attribute' ? `@${name}` : name }];
    }
    case 'select':
    case 'sort':
      return of(expr.input);
    case 'sequence':
      return expr.operands.flatMap(of);
    case 'if':
      return [...of(expr.then), ...of(expr.otherwise)];
    case 'for':
      return resultPartsOf(expr.body, new Map(variables).set(expr.variable, of(expr.input)));
    case 'element':
      return [{ kind: 'element', name: expr.name.name, content: expr.content.flatMap(of) }];
    case 'attribute':
      return [{ kind: 'copy', name: `@${expr.name.name}` }];
    case 'column':
      return [{ kind: 'copy', name: expr.name }];
    case 'call':
      return [{ kind: PICKING_FUNCTIONS.includes(expr.name) ? 'unknown' : 'value' }];
    case 'plugin': {
      const { name, outputs } = expr.use.signature;
      const content = outputs.map((output): ResultPart => ({ kind: 'copy', name: output.name }));
      return [outputs.length === 1 ? { kind: 'value' } : { kind: 'element', name, content }];
    }
    default:
      return [{ kind: 'value' }];
  }
}

/** Whether an element with this content has no child elements, and therefore gets a column of its own. */
function holdsValue(content: readonly ResultPart[]): boolean {
  const isAttribute = (part: ResultPart): boolean => part.kind === 'copy' && part.name.startsWith('@');
  const rest = content.filter((part) => !isAttribute(part));
  return content.length === 0 || (rest.length > 0 && rest.every((part) => part.kind === 'value'));
}

function pathsBelow(content: readonly ResultPart[], prefix: string): string[] {
  return content.flatMap((part) => {
    if (part.kind === 'copy') return [prefix + part.name];
    if (part.kind !== 'element') return [];
    const below = pathsBelow(part.content, `${prefix}${part.name}/`);
    return holdsValue(part.content) || below.length === 0 ? [...below, prefix + part.name] : below;
  });
}

/** The columns that a table of the query's results has even when no result has a value for them. */
function expectedColumns(query: Query): ExpectedColumn[] {
  return resultPartsOf(query.plan.result, new Map()).flatMap((part): ExpectedColumn[] => {
    if (part.kind === 'value') return [{ path: VALUE_ELEMENT, isResult: true }];
    if (part.kind === 'copy') return [{ path: part.name.replace(/^@/, ''), isResult: true }];
    if (part.kind !== 'element') return [];
    const below = pathsBelow(part.content, '').map((path) => ({ path, isResult: false }));
    return holdsValue(part.content) ? [...below, { path: part.name, isResult: false }] : below;
  });
}

/** What a writer must know of results before it has any. */
export interface ResultLayout {
  readonly root: ResultRoot;
  readonly columns: readonly ExpectedColumn[];
}

/** Gives the layout for a query and its fallback, if it has one. A table of their results has the columns of both. */
export function layoutOf(...queries: readonly Query[]): ResultLayout {
  return { root: queries[0].root, columns: queries.flatMap(expectedColumns) };
}

/** Gives the names of a SELECT's columns, or undefined if it has a `*`. */
export function resultColumnsOf(result: Expr): string[] | undefined {
  if (result.kind === 'for') return resultColumnsOf(result.body);
  if (result.kind === 'if') return resultColumnsOf(result.then);
  if (result.kind !== 'element') return undefined;
  const names = result.content.flatMap((part) => (part.kind === 'column' ? [part.name] : []));
  return names.length === result.content.length ? names : undefined;
}
