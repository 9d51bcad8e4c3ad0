import type { Atomic, Node } from '#batch';
import type { WindowAggregate } from '#plan';
import { aggregatorOf, type CompiledAggregate } from '../expressions/aggregates.js';
import { compiler } from '../expressions/compiler.js';
import type { RowScope } from '../expressions/scope.js';

/** An aggregate's partial result, such as an average's sum and count. */
export type PaneState = Record<string, Atomic | undefined>;

/** Compiles an aggregate over panes. A pane holds a partial result, with an element for each member of the state. */
export function compilePaneAggregate(aggregate: WindowAggregate): CompiledAggregate {
  const aggregator = aggregatorOf(aggregate);
  const nodes = compiler.items(aggregate.input);
  const feed = (scope: RowScope, state: unknown): void => {
    const [node] = nodes(scope) as Node[];
    const partial = aggregator.empty() as PaneState;
    for (const child of node.shape.children) {
      const { name } = child.label;
      const value = node.at(child).value();
      // NaN travels as a missing value, and a large double looks like a long.
      partial[name] = typeof partial[name] === 'number' ? Number(value) : value;
    }
    aggregator.merge(state, partial);
  };
  return { aggregator, feed };
}
