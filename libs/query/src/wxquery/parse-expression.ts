import { EMPTY, type Expr } from '#plan';
import { Ordering } from './ordering.js';
import type { ParseContext } from './parse-context.js';
import { parseOperators } from './parse-operators.js';

/** Parses one or more `$x in EXPR` with commas between them, and then calls `parseRest` with all of them bound. */
function parseBindings(context: ParseContext, kind: 'for' | 'some', parseRest: () => Expr): Expr {
  const { scanner } = context;
  const name = context.variableName();
  const positionName = kind === 'for' && scanner.takeKeyword('at') ? context.variableName() : undefined;
  scanner.expectKeyword('in');
  const input = context.single();
  const variable = context.newVariable();
  const body = context.nested(() => {
    context.bind(name, { kind: 'variable', variable });
    if (positionName !== undefined) context.bind(positionName, { kind: 'position', variable });
    return scanner.take(',') ? parseBindings(context, kind, parseRest) : parseRest();
  });
  return { kind, variable, input, body };
}

export function parseAssignment(context: ParseContext): void {
  const name = context.variableName();
  context.scanner.expect(':=');
  context.bind(name, context.single());
}

/** Parses the clauses of a FLWOR. `ordering` takes the `order by`, if there is one, and the `return` after it. */
function parseClauses(context: ParseContext, ordering: Ordering): Expr {
  const { scanner } = context;
  while (scanner.takeKeyword('let')) scanner.list(() => parseAssignment(context));
  if (scanner.takeKeyword('for')) return parseBindings(context, 'for', () => parseClauses(context, ordering));
  if (scanner.takeKeyword('where')) {
    const condition = context.single();
    return { kind: 'if', condition, then: context.nested(() => parseClauses(context, ordering)), otherwise: EMPTY };
  }
  const end = ordering.parse();
  if (end) return end;
  if (scanner.sees(/group\s+by\b/y))
    scanner.fail('There is no "group by". Give the window a key, as in |count 10 by objectId|.');
  if (!scanner.takeKeyword('return')) scanner.expected('"for", "let", "where" or "return"');
  return context.single();
}

function parseQuantified(context: ParseContext): Expr {
  const every = context.scanner.name('a quantifier') === 'every';
  const negateIfEvery = (expr: Expr): Expr => (every ? { kind: 'call', name: 'not', operands: [expr] } : expr);
  const some = parseBindings(context, 'some', () => {
    context.scanner.expectKeyword('satisfies');
    return negateIfEvery(context.single());
  });
  return negateIfEvery(some);
}

function parseIf(context: ParseContext): Expr {
  const { scanner } = context;
  scanner.expectKeyword('if');
  scanner.expect('(');
  const condition = context.list();
  scanner.expect(')');
  scanner.expectKeyword('then');
  const then = context.single();
  scanner.expectKeyword('else');
  return { kind: 'if', condition, then, otherwise: context.single() };
}

export function parseSingle(context: ParseContext): Expr {
  const { scanner } = context;
  const word = scanner.peekName();
  // Keywords are not reserved: inside a predicate, `for` alone is a field's name.
  const isKeyword = context.focus === undefined || scanner.seesNameBefore(word === 'if' ? '(' : '$');
  if (isKeyword && (word === 'for' || word === 'let')) {
    const ordering = new Ordering(context);
    return ordering.applyTo(parseClauses(context, ordering));
  }
  if (isKeyword && (word === 'some' || word === 'every')) return parseQuantified(context);
  return isKeyword && word === 'if' ? parseIf(context) : parseOperators(context);
}
