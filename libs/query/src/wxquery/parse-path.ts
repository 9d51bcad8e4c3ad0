import { parseNumeric } from '#batch';
import { EMPTY, pathFrom, type Expr, type Predicate, type PathStep } from '#plan';
import { literal } from '../expressions/build.js';
import { parseCall } from './parse-call.js';
import { parseConstructor } from './parse-constructor.js';
import type { ParseContext } from './parse-context.js';
import { parseWindow } from './parse-window.js';

const NUMBER = /(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?/y;
const TEXT_TEST = /text\s*\(\s*\)/y;

/** Parses an expression in which `.` is a new variable. */
function withFocus(context: ParseContext, parse: () => Expr): [variable: number, body: Expr] {
  const variable = context.newVariable();
  return [variable, context.nested(parse, { kind: 'variable', variable })];
}

function parsePredicates(context: ParseContext): Predicate[] {
  const predicates: Predicate[] = [];
  while (context.scanner.take('[')) {
    const [variable, test] = withFocus(context, () => context.list());
    context.scanner.expect(']');
    predicates.push({ variable, test });
  }
  return predicates;
}

function parseStep(context: ParseContext, axis: PathStep['axis']): PathStep {
  const { scanner } = context;
  const at = scanner.place();
  if (scanner.sees('..') || scanner.seesNameBefore('::'))
    scanner.fail('Paths only go down, with / and //. Bind the parent to a variable first.');
  if (scanner.sees(/[$\d]/y))
    scanner.fail('Expected a name after "/". To divide, write div; for a name like 1RXS, write $r?"1RXS".');
  if (scanner.take(TEXT_TEST)) return { axis, node: 'text', predicates: parsePredicates(context), at };
  const node = scanner.take('@') ? 'attribute' : 'element';
  if (!scanner.take('*:') && scanner.take('*')) return { axis, node, predicates: parsePredicates(context), at };
  const { name, uri } = context.resolve(scanner.name('a name'));
  return { axis, node, name, uri, predicates: parsePredicates(context), at };
}

function parseLookup(context: ParseContext): PathStep {
  const { scanner } = context;
  const at = scanner.place();
  const name = scanner.peekName() ? scanner.name('a name') : scanner.string('a name in quotes, as in $r?"1RXS"');
  return { axis: 'child', node: 'element', name, predicates: parsePredicates(context), at };
}

function seesCall({ scanner }: ParseContext): boolean {
  return scanner.seesNameBefore('(') && !scanner.sees(TEXT_TEST);
}

function parsePrimary(context: ParseContext): Expr {
  const { scanner } = context;
  const at = scanner.place();
  const digits = scanner.take(NUMBER);
  if (digits !== undefined) {
    const value = parseNumeric(digits) ?? NaN;
    return Number.isFinite(Number(value)) ? literal(value) : scanner.fail('This number is too large.', at);
  }
  if (scanner.sees(/["']/y)) return { kind: 'literal', value: scanner.string('a string') };
  if (scanner.sees('$')) return context.lookUp(context.variableName(), at);
  if (scanner.take('(')) {
    const inner = scanner.sees(')') ? EMPTY : context.list();
    scanner.expect(')');
    return inner;
  }
  const constructed = parseConstructor(context);
  if (constructed) return constructed;
  if (seesCall(context)) return parseCall(context);

  const name = scanner.peekName();
  const { focus } = context;
  if (name === undefined && !(focus && scanner.sees(/[.@*?]/y))) scanner.expected('an expression');
  if (!focus)
    return scanner.fail(
      `Expected an expression, but found "${name}". A path starts at a variable, as in $p/${name}; text goes in quotes.`,
    );
  return scanner.sees('?') || scanner.take(/\.(?!\.)/y) ? focus : pathFrom(focus, [parseStep(context, 'child')]);
}

/** Parses XQuery's PathExpr, and the window that may follow it. */
export function parsePath(context: ParseContext): Expr {
  const { scanner } = context;
  let expr = parsePrimary(context);
  for (const predicate of parsePredicates(context)) expr = context.bounded({ kind: 'select', input: expr, predicate });
  let endsInLookup = false;
  for (let link; (link = scanner.take(/\/\/|\/|\?/y)); expr = context.bounded(expr)) {
    endsInLookup = link === '?';
    if (endsInLookup) expr = pathFrom(expr, [parseLookup(context)]);
    else if (link === '/' && (scanner.sees('(') || seesCall(context))) {
      const [variable, body] = withFocus(context, () => parsePrimary(context));
      expr = { kind: 'for', variable, input: expr, body };
    } else expr = pathFrom(expr, [parseStep(context, link === '/' ? 'child' : 'descendant')]);
  }
  return parseWindow(context, endsInLookup ? { kind: 'call', name: 'data', operands: [expr] } : expr);
}
