import { Node, textOf, Token, typeOf, type Item, type ValueType } from '#batch';
import { partsOf, type Expr, type ExprOf } from '#plan';
import { columnOf } from './columns.js';
import type { Compiler, Evaluate, Scope } from './scope.js';
import { TreeWriter } from './tree-writer.js';
import { compileValues } from './values.js';
import { MeteredCells } from './work.js';

/** Writes what an expression yields, without making a list of it first. */
export type Emit = (scope: Scope, out: TreeWriter) => void;

/** A tree that is kept as a value needs buffers and a shape of its own, which cost far more than a step. */
const STEPS_PER_TREE = 100;
const STEPS_PER_KEPT_NODE = 10;
const HOLDER = new Token({ kind: 'element', name: 'holder' });

function compileAttribute({ name, content }: ExprOf<'attribute' | 'element'>, compiler: Compiler): Emit {
  const parts = content.map((part) => compileValues(part, compiler));
  const tokens: Partial<Record<ValueType, Token>> = {};
  return (scope, out) => {
    const values = parts.map((part) => part(scope));
    const type = values.length === 1 && values[0].length === 1 ? typeOf(values[0][0]) : 'untyped';
    out.attribute(
      (tokens[type] ??= new Token({ kind: 'attribute', ...name, type })),
      values.map((part) => part.map(textOf).join(' ')).join(''),
    );
  };
}

function compileElement({ name, content }: ExprOf<'attribute' | 'element'>, compiler: Compiler): Emit {
  const token = new Token({ kind: 'element', ...name });
  const parts = content.map((part) => compileEmit(part, compiler));
  return (scope, out) => {
    out.open(token);
    for (const part of parts) {
      part(scope, out);
      out.endPart();
    }
    out.close();
  };
}

export function compileEmit(expr: Expr, compiler: Compiler): Emit {
  const column = columnOf(expr, false);
  if (column) {
    return ({ batch, row }, out) => {
      for (const shape of column(batch).nodes(row)) out.copy(shape, batch.cells, batch.bases[row]);
    };
  }
  switch (expr.kind) {
    case 'element':
      return compileElement(expr, compiler);
    case 'attribute':
      return compileAttribute(expr, compiler);
    case 'sequence': {
      const parts = expr.operands.map((operand) => compileEmit(operand, compiler));
      return (scope, out) => parts.forEach((part) => part(scope, out));
    }
    case 'if': {
      const condition = compiler.truth(expr.condition);
      const [then, otherwise] = [compileEmit(expr.then, compiler), compileEmit(expr.otherwise, compiler)];
      return (scope, out) => (condition(scope) ? then : otherwise)(scope, out);
    }
    case 'for': {
      const [input, body, parts] = [compiler.items(expr.input), compileEmit(expr.body, compiler), partsOf(expr.body)];
      return (scope, out) =>
        input(scope).forEach((_, index, items) => {
          scope.bind(expr.variable, items, index, parts);
          body(scope, out);
        });
    }
    default: {
      const items = compiler.items(expr);
      return (scope, out) => items(scope).forEach((item) => out.write(item));
    }
  }
}

/** A constructor whose node is used as a value, rather than written to a result. */
export function compileConstructed(
  expr: ExprOf<'attribute' | 'element'>,
  compiler: Compiler,
): Evaluate<readonly Item[]> {
  const emit = compileEmit(expr, compiler);
  return (scope) => {
    scope.work.spend(STEPS_PER_TREE);
    const out = new TreeWriter(scope, STEPS_PER_KEPT_NODE);
    out.open(HOLDER);
    emit(scope, out);
    out.close();
    const { shape, cells, base } = out.toBatch(() => '').node(0);
    scope.work.spendOnText(out.textLength);
    return [new Node(shape.children[0], new MeteredCells(cells, scope.work), base)];
  };
}
