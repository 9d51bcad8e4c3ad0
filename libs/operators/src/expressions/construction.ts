import {
  declarationOf,
  digitsOfDecimal,
  Node,
  textOf,
  Token,
  typeOf,
  type Item,
  type Shape,
  type ValueType,
} from '#batch';
import { partsOf, type Expr, type ExprOf } from '#plan';
import { columnOf, withoutData } from './columns.js';
import { compileColumn } from './result-column.js';
import type { Compiler, Evaluate, RowScope } from './scope.js';
import { declaringTokens, TreeWriter } from './tree-writer.js';
import { valueOf } from './values.js';
import { MeteredCells } from './work-meter.js';

/** Writes what an expression yields, without making a list of it first. */
type Emit = (scope: RowScope, out: TreeWriter) => void;

/** A tree that is kept as a value needs buffers and a shape of its own, which cost far more than a step. */
const STEPS_PER_TREE = 100;
const STEPS_PER_KEPT_NODE = 10;
const HOLDER = new Token({ kind: 'element', name: 'holder' });

function operandOfData(expr: Expr): Expr | undefined {
  const operand = withoutData(expr);
  return operand === expr ? undefined : operand;
}

/** Whether an element with this as its only content takes over the declaration of the node that has the value. */
export function isRenaming(content: Expr): boolean {
  return operandOfData(content) !== undefined || (content.kind === 'path' && content.steps.at(-1)?.node === 'text');
}

function onlyNode(items: readonly Item[]): Shape | undefined {
  return items.length === 1 && items[0] instanceof Node ? items[0].shape : undefined;
}

/** Whether a number is best copied as text: an untyped one needn't be decoded, and a decimal would lose digits. */
function isNumberInText({ shape: { leaf, children }, cells, base }: Node): boolean {
  if (leaf === undefined || children.length > 1) return false;
  const isUntyped = leaf.type === 'untyped' && children.length === 1;
  if (!isUntyped && !digitsOfDecimal(declarationOf(leaf).declared)) return false;
  return !Number.isNaN(cells.number(base, leaf.firstCell));
}

function writeValues(scope: RowScope, items: readonly Item[], out: TreeWriter): void {
  for (const item of items) {
    const value = valueOf(scope, item);
    if (value !== undefined) out.value(value, item instanceof Node ? item.shape : undefined);
  }
}

function compileAttribute({ name, content }: ExprOf<'attribute' | 'element'>, compiler: Compiler): Emit {
  const parts = content.map((part) => compiler.valued(withoutData(part)));
  const tokens: Partial<Record<ValueType, (source?: Shape) => Token>> = {};
  return (scope, out) => {
    const items = parts.map((part) => part(scope));
    const values = items.map((part) => part.map((item) => valueOf(scope, item)).filter((value) => value !== undefined));
    const type = values.length === 1 && values[0].length === 1 ? typeOf(values[0][0]) : 'untyped';
    const tokenOf = (tokens[type] ??= declaringTokens({ kind: 'attribute', ...name, type }));
    out.attribute(
      tokenOf(items.length === 1 ? onlyNode(items[0]) : undefined),
      values.map((part) => part.map(textOf).join(' ')).join(''),
    );
  };
}

/** An element that holds nothing but the value of a node, even a missing one, is that node under another name. */
function compileRenaming({ name, content }: ExprOf<'attribute' | 'element'>, compiler: Compiler): Emit | undefined {
  if (content.length !== 1 || !isRenaming(content[0])) return undefined;
  const operand = operandOfData(content[0]);
  const itemsOf = compiler.valued(operand ?? content[0]);
  const tokenOf = declaringTokens({ kind: 'element', ...name });
  return (scope, out) => {
    const items = itemsOf(scope);
    const node = onlyNode(items);
    out.open(tokenOf(node));
    if (node && isNumberInText(items[0] as Node)) out.copyText(items[0] as Node);
    else if (operand) writeValues(scope, items, out);
    else for (const item of items) out.write(item);
    out.endPart();
    out.close();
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
      return compileRenaming(expr, compiler) ?? compileElement(expr, compiler);
    case 'attribute':
      return compileAttribute(expr, compiler);
    case 'column':
      return compileColumn(expr, compiler);
    case 'sequence': {
      const parts = expr.operands.map((operand) => compileEmit(operand, compiler));
      return (scope, out) => parts.forEach((part) => part(scope, out));
    }
    case 'if': {
      const condition = compiler.truth(expr.condition);
      const then = compileEmit(expr.then, compiler);
      const otherwise = compileEmit(expr.otherwise, compiler);
      return (scope, out) => (condition(scope) ? then : otherwise)(scope, out);
    }
    case 'for': {
      const input = compiler.items(expr.input);
      const body = compileEmit(expr.body, compiler);
      const parts = partsOf(expr.body);
      return (scope, out) =>
        input(scope).forEach((_, index, items) => {
          scope.bind(expr.variable, items, index, parts);
          body(scope, out);
        });
    }
    default: {
      const operand = operandOfData(expr);
      const items = operand ? compiler.valued(operand) : compiler.items(expr);
      if (operand) return (scope, out) => writeValues(scope, items(scope), out);
      return (scope, out) => items(scope).forEach((item) => out.write(item));
    }
  }
}

/** Compiles a constructor whose node is used as a value, rather than written to a result. */
export function compileConstructed(
  expr: ExprOf<'attribute' | 'element' | 'column'>,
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
