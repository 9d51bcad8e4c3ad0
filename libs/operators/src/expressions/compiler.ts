import type { Item } from '#batch';
import { partsOf, type Expr, type ExprOf } from '#plan';
import { compileCatalog } from './catalogs/cross-match.js';
import { compileOutputValues, compilePluginCall } from './plugins/call-site.js';
import { compileRowAggregate } from './aggregates.js';
import { asItems, compileCall } from './calls.js';
import { columnOf } from './columns.js';
import { compileComparison } from './comparison.js';
import { compileConstructed } from './construction.js';
import { compilePath, compilePredicate } from './paths.js';
import { numberAsItems } from './precision.js';
import type { Compiler, Evaluate, RowScope } from './scope.js';
import { compileSort } from './sort.js';
import { compileNumeric, isOneNumber, truthOf } from './values.js';

const TRUE = [true];
const FALSE = [false];

/** A `flatMap` that counts the steps for each part before it gets the next. */
function joined<Part>(
  scope: RowScope,
  parts: readonly Part[],
  itemsOf: (part: Part, index: number, parts: readonly Part[]) => readonly Item[],
): Item[] {
  const all: Item[] = [];
  for (let i = 0; i < parts.length; i++) {
    const items = itemsOf(parts[i], i, parts);
    scope.work.spend(items.length);
    for (const item of items) all.push(item);
  }
  return all;
}

function compileItemNamed({ names }: ExprOf<'item-named'>): Evaluate<boolean> {
  return ({ batch, row }) => {
    const { label, children } = batch.shape(row);
    const isRootAlone = names.length === 1 && names[0] === label.xmlRoot;
    return (
      label.xmlRoot === undefined ||
      names.includes(label.name) ||
      isRootAlone ||
      children.some((child) => child.label.name === names[0])
    );
  };
}

function compileTruth(expr: Expr): Evaluate<boolean> {
  switch (expr.kind) {
    case 'compare':
      return compileComparison(expr, compiler);
    case 'item-named':
      return compileItemNamed(expr);
    case 'and':
    case 'or': {
      const operands = expr.operands.map(compileTruth);
      const decisive = expr.kind === 'or';
      return (scope) => {
        for (const operand of operands) if (operand(scope) === decisive) return decisive;
        return !decisive;
      };
    }
    case 'some': {
      const input = compileItems(expr.input);
      const body = compileTruth(expr.body);
      const parts = partsOf(expr.body);
      return (scope) =>
        input(scope).some((_, index, items) => {
          scope.bind(expr.variable, items, index, parts);
          return body(scope);
        });
    }
    default: {
      const items = compileItems(expr);
      return (scope) => truthOf(items(scope));
    }
  }
}

function compileItems(expr: Expr): Evaluate<readonly Item[]> {
  switch (expr.kind) {
    case 'literal':
    case 'long': {
      const items = [expr.kind === 'long' ? BigInt(expr.digits) : expr.value];
      return () => items;
    }
    case 'parameter':
      return (scope) => [scope.constants.values[expr.index]];
    case 'item':
      return (scope) => [scope.node(scope.batch.shape(scope.row))];
    case 'variable':
      return (scope) => [scope.variables[expr.variable]];
    case 'position':
      return (scope) => [scope.positions[expr.variable]];
    case 'last':
      return (scope) => [scope.sizes[expr.variable]];
    case 'path': {
      const column = columnOf(expr, false);
      if (!column) return compilePath(expr, compiler);
      return (scope) => {
        const shapes = column(scope.batch).nodes(scope.row);
        scope.work.spend(shapes.length);
        return shapes.map((shape) => scope.node(shape));
      };
    }
    case 'select': {
      const input = compileItems(expr.input);
      const select = compilePredicate(expr.predicate, compiler);
      return (scope) => select(scope, input(scope));
    }
    case 'compare':
    case 'item-named':
    case 'and':
    case 'or':
    case 'some': {
      const truth = compileTruth(expr);
      return (scope) => (truth(scope) ? TRUE : FALSE);
    }
    case 'arithmetic':
      return numberAsItems(expr, compileNumeric(expr, compiler));
    case 'sequence': {
      const operands = expr.operands.map(compileItems);
      return (scope) => joined(scope, operands, (operand) => operand(scope));
    }
    case 'if': {
      const condition = compileTruth(expr.condition);
      const then = compileItems(expr.then);
      const otherwise = compileItems(expr.otherwise);
      return (scope) => (condition(scope) ? then : otherwise)(scope);
    }
    case 'for': {
      const input = compileItems(expr.input);
      const body = compileItems(expr.body);
      const parts = partsOf(expr.body);
      return (scope) =>
        joined(scope, input(scope), (_, index, items) => {
          scope.bind(expr.variable, items, index, parts);
          return body(scope);
        });
    }
    case 'sort':
      return compileSort(expr, compiler);
    case 'catalog':
      return compileCatalog(expr, compiler);
    case 'call': {
      if (isOneNumber(expr)) return numberAsItems(expr, compileNumeric(expr, compiler));
      const call = compileCall(expr, compiler);
      return (scope) => asItems(call(scope));
    }
    case 'plugin':
      return compilePluginCall(expr, compiler);
    case 'aggregate':
      return compileRowAggregate(expr, compiler);
    case 'element':
    case 'attribute':
    case 'column':
      return compileConstructed(expr, compiler);
  }
}

/** Turns expressions into closures. No source text is generated, so nothing in a query can become code. */
export const compiler: Compiler = {
  items: compileItems,
  valued: (expr) => compileOutputValues(expr, compiler) ?? compileItems(expr),
  truth: compileTruth,
  call: (expr) => compileCall(expr, compiler),
};
