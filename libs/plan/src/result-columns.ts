import type { Expr } from './expression.js';
import type { Query, ResultRoot } from './logical-plan.js';

/** The element that holds a result that is a bare value. */
export const VALUE_ELEMENT = 'value';
/** The column or key for text that stands beside elements or attributes. */
export const TEXT_FIELD = '#text';

/** They yield members of their first argument. */
export const PICKING_FUNCTIONS = ['head', 'tail', 'reverse', 'subsequence'];

/** What an expression may yield, as far as the query's text tells. */
type Piece =
  | { readonly kind: 'value' | 'unknown' }
  | { readonly kind: 'copy'; readonly name: string }
  | { readonly kind: 'element'; readonly name: string; readonly content: readonly Piece[] };

/** A column that the query names. A copied node may turn out to have several leaves, which then take its place. */
export interface ExpectedColumn {
  readonly path: string;
  /** The path is that of the result itself, which gives no column if it turns out to have children. */
  readonly isResult: boolean;
}

function piecesOf(expr: Expr, variables: ReadonlyMap<number, Piece[]>): Piece[] {
  const of = (operand: Expr): Piece[] => piecesOf(operand, variables);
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
      return piecesOf(expr.body, new Map(variables).set(expr.variable, of(expr.input)));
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
      const content = outputs.map((output): Piece => ({ kind: 'copy', name: output.name }));
      return [outputs.length === 1 ? { kind: 'value' } : { kind: 'element', name, content }];
    }
    default:
      return [{ kind: 'value' }];
  }
}

/** Whether an element with this content has no child elements, and so a column of its own. */
function holdsValue(content: readonly Piece[]): boolean {
  const isAttribute = (piece: Piece): boolean => piece.kind === 'copy' && piece.name.startsWith('@');
  const rest = content.filter((piece) => !isAttribute(piece));
  return content.length === 0 || (rest.length > 0 && rest.every((piece) => piece.kind === 'value'));
}

function pathsBelow(content: readonly Piece[], prefix: string): string[] {
  return content.flatMap((piece) => {
    if (piece.kind === 'copy') return [prefix + piece.name];
    if (piece.kind !== 'element') return [];
    const below = pathsBelow(piece.content, `${prefix}${piece.name}/`);
    return holdsValue(piece.content) || below.length === 0 ? [...below, prefix + piece.name] : below;
  });
}

/** The columns that a table of the query's results has even when no result has a value for them. */
function expectedColumns(query: Query): ExpectedColumn[] {
  return piecesOf(query.plan.result, new Map()).flatMap((piece): ExpectedColumn[] => {
    if (piece.kind === 'value') return [{ path: VALUE_ELEMENT, isResult: true }];
    if (piece.kind === 'copy') return [{ path: piece.name.replace(/^@/, ''), isResult: true }];
    if (piece.kind !== 'element') return [];
    const below = pathsBelow(piece.content, '').map((path) => ({ path, isResult: false }));
    return holdsValue(piece.content) ? [...below, { path: piece.name, isResult: false }] : below;
  });
}

/** What a writer must know of results before it has any. */
export interface ResultLayout {
  readonly root: ResultRoot;
  readonly columns: readonly ExpectedColumn[];
}

/** A table of a subscription's results has its fallback's columns too. */
export function layoutOf(...queries: readonly Query[]): ResultLayout {
  return { root: queries[0].root, columns: queries.flatMap(expectedColumns) };
}

/** The names of a SELECT's columns; undefined if it has a `*`. */
export function resultColumnsOf(result: Expr): string[] | undefined {
  if (result.kind === 'for') return resultColumnsOf(result.body);
  if (result.kind === 'if') return resultColumnsOf(result.then);
  if (result.kind !== 'element') return undefined;
  const names = result.content.flatMap((part) => (part.kind === 'column' ? [part.name] : []));
  return names.length === result.content.length ? names : undefined;
}
