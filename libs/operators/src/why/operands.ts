import { atomize, Node, textOf, writtenName, type Item } from '#batch';
import { fingerprint, operandsOf, printExpr, type Expr } from '#plan';

const SHOWN_MAX = { operands: 12, values: 10, characters: 500 };
/** The kinds of expressions whose operands are always evaluated with them, and with the same variables. */
const TRANSPARENT = new Set<Expr['kind']>(['compare', 'arithmetic', 'call', 'plugin', 'aggregate', 'sequence']);

/** A part of a condition, with the values that it had. */
export interface TracedOperand {
  readonly text: string;
  /** The first few values, as text so that no digit is lost. Missing values are left out. */
  readonly values: readonly string[];
  readonly count: number;
}

function shorten(text: string): string {
  return text.length > SHOWN_MAX.characters ? `${text.slice(0, SHOWN_MAX.characters)}…` : text;
}

export function textOfExpr(expr: Expr): string {
  return shorten(printExpr(expr));
}

function valueText(item: Item): string | undefined {
  const fields = item instanceof Node && !item.shape.leaf ? item.shape.children : [];
  if (!(item instanceof Node) || fields.length === 0) return textOf(atomize(item)) || (item === '' ? '' : undefined);
  const named = fields.filter(({ label }) => label.kind !== 'text').slice(0, SHOWN_MAX.values);
  return `{${named.map((field) => `${writtenName(field.label)}: ${textOf(item.at(field).value())}`).join(', ')}}`;
}

export function operandOf(text: string, items: readonly Item[]): TracedOperand {
  const values = items.flatMap((item) => valueText(item) ?? []);
  return { text, values: values.slice(0, SHOWN_MAX.values).map(shorten), count: values.length };
}

function isConstant(expr: Expr): boolean {
  return ['literal', 'long'].includes(expr.kind) || (expr.kind === 'sequence' && expr.operands.every(isConstant));
}

function sourcesOf(expr: Expr): Expr[] {
  if (TRANSPARENT.has(expr.kind)) return operandsOf(expr).flatMap(sourcesOf);
  return expr.kind === 'path' ? [expr] : [];
}

/** The parts whose values explain a test: its own operands, and then the paths that those are worked out from. */
export function explainingParts(test: Expr): Expr[] {
  const own = test.kind === 'compare' || test.kind === 'call' ? operandsOf(test) : [test];
  const parts = [...own, ...own.flatMap(sourcesOf)].filter((part) => !isConstant(part) && part.kind !== 'item-named');
  return [...new Map(parts.map((part) => [fingerprint(part), part])).values()].slice(0, SHOWN_MAX.operands);
}
