import { declarationIn, declarationOf, Node, shapeOf, Token, type Outline, type Shape } from '#batch';
import type { ExprOf } from '#plan';
import type { Compiler, RowScope } from './scope.js';
import type { TreeWriter } from './tree-writer.js';

/** The outline of a node as an element of another name, with the same cells. */
export function renamed(node: Shape, name: string): Outline {
  const { kind, listed, array } = node.label;
  const children =
    kind === 'element' ? node.outline().children : [{ kind: 'text', name: '', type: node.type } as const];
  return { kind: 'element', name, listed, array, ...declarationIn(declarationOf(node)), children };
}

export function compileColumn(
  { name, value }: ExprOf<'column'>,
  compiler: Compiler,
): (scope: RowScope, out: TreeWriter) => void {
  const itemsOf = compiler.items(value);
  const token = new Token({ kind: 'element', name });
  const shapes = new WeakMap<Shape, Shape>();
  return (scope, out) => {
    const items = itemsOf(scope);
    for (const item of items.length === 0 ? [undefined] : items) {
      if (item instanceof Node) {
        const { shape, cells, base } = item;
        if (!shapes.has(shape)) shapes.set(shape, shapeOf(renamed(shape, name)));
        out.copyAs(shapes.get(shape) as Shape, shape, cells, base);
        continue;
      }
      out.open(token);
      if (item !== undefined) out.value(item);
      out.close();
    }
  };
}
