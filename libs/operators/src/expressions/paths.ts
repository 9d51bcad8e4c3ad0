import { inDocumentOrder, isNumeric, Node, type Item, type Shape } from '#batch';
import { partsOf, type ExprOf, type Predicate, type PathStep } from '#plan';
import { nodesOf } from '../core/result-size.js';
import { pathInVariable } from './columns.js';
import type { Compiler, Evaluate, RowScope } from './scope.js';
import { reporter, truthOf } from './values.js';

type Select = <Candidate extends Item>(scope: RowScope, candidates: readonly Candidate[]) => Candidate[];

export function compilePredicate({ variable, test }: Predicate, compiler: Compiler): Select {
  const value = compiler.items(test);
  const parts = partsOf(test);
  return (scope, candidates) =>
    candidates.filter((_, index) => {
      scope.bind(variable, candidates, index, parts);
      const found = value(scope);
      return found.length === 1 && isNumeric(found[0]) ? found[0] === index + 1 : truthOf(found);
    });
}

/** Groups nodes by their parent, because positions count among siblings, also after `//`. */
function siblingGroups(shapes: Shape[], step: PathStep): Shape[][] {
  if (step.axis === 'child') return [shapes];
  const groups = new Map<Shape | undefined, Shape[]>();
  for (const shape of shapes) {
    const group = groups.get(shape.parent);
    if (group) group.push(shape);
    else groups.set(shape.parent, [shape]);
  }
  return [...groups.values()];
}

function compileStep(step: PathStep, compiler: Compiler): (scope: RowScope, from: Node) => Node[] {
  const predicates = step.predicates.map((predicate) => compilePredicate(predicate, compiler));
  return (scope, from) => {
    scope.work.spend(step.axis === 'child' ? 1 + from.shape.children.length : nodesOf(from.shape));
    const shapes = scope.leading.follow(from.shape, step, scope.report);
    if (predicates.length === 0) return shapes.map((shape) => from.at(shape));
    return siblingGroups(shapes, step).flatMap((siblings) =>
      predicates.reduce(
        (candidates, select) => select(scope, candidates),
        siblings.map((shape) => from.at(shape)),
      ),
    );
  };
}

/** Sorts nodes in document order. Nodes of different trees, which only constructors mix, keep their order. */
function sortNodes(nodes: Node[]): Node[] {
  const [first] = nodes;
  if (nodes.length < 2 || nodes.some((node) => node.cells !== first.cells || node.base !== first.base)) return nodes;
  return inDocumentOrder(nodes.map((node) => node.shape)).map((shape) => first.at(shape));
}

export function compilePath(expr: ExprOf<'path'>, compiler: Compiler): Evaluate<readonly Item[]> {
  const input = compiler.items(expr.input);
  const steps = expr.steps.map((step) => compileStep(step, compiler));
  const noNode = reporter(expr.input, 'is a value, so a path from it finds nothing');
  const [variable, plain] = pathInVariable(expr) ?? [];
  return (scope) => {
    const from = variable === undefined ? undefined : scope.variables[variable];
    if (plain && from instanceof Node) {
      const shapes = plain.resolve(from.shape);
      scope.work.spend(1 + shapes.length);
      return shapes.map((shape) => from.at(shape));
    }
    let nodes = input(scope).filter((item): item is Node => item instanceof Node || (noNode(scope, item) ?? false));
    for (const step of steps)
      nodes = sortNodes(nodes.length === 1 ? step(scope, nodes[0]) : nodes.flatMap((node) => step(scope, node)));
    return nodes;
  };
}
