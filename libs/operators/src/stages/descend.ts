import { inDocumentOrder, IntList, RowList, type Batch, type Shape } from '#batch';
import type { Descend, PathStep } from '#plan';
import type { RowScope } from '../expressions/scope.js';
import type { LeadingSteps } from '../core/leading-steps.js';
import type { Operator } from '../core/operator.js';

/** Whether all the steps stand for the item itself, in each row of the batch. */
export function keepsItems(steps: readonly PathStep[], { shapes }: Batch, leading: LeadingSteps): boolean {
  return shapes.every((shape) => steps.every((step) => leading.namesItem(shape, step)));
}

/**
 * Makes an operator that turns each node that the steps reach into a row. Rows that the filters have dropped descend
 * too, because a time window reads its clock from all rows.
 */
export function createDescend({ steps, itemsOnly }: Descend, scope: RowScope): Operator {
  const { leading } = scope;
  const reach = (item: Shape): Shape[] =>
    steps.reduce(
      (from, step) => inDocumentOrder(from.flatMap((shape) => leading.follow(shape, step, scope.report))),
      [item],
    );

  return {
    push(input) {
      const { batch, rows } = input;
      if (keepsItems(steps, batch, leading)) return input;

      const below = new RowList();
      const origins = new IntList();
      const selected = new IntList();
      const reached = new Map<Shape, Shape[]>();
      scope.batch = batch;
      for (let row = 0, next = 0; row < batch.length; row++) {
        let nodes = reached.get(batch.shape(row));
        if (nodes === undefined) {
          const { revision } = leading;
          scope.row = row;
          nodes = reach(batch.shape(row));
          if (itemsOnly && nodes.some((node) => node.parent))
            throw new Error('on a stream with several partitions, a window must hold whole items');
          if (leading.revision !== revision) reached.clear();
          reached.set(batch.shape(row), nodes);
        }
        const isSelected = rows[next] === row;
        if (isSelected) next++;
        for (const node of nodes) {
          if (isSelected) selected.push(below.length);
          below.add(node, batch.bases[row]);
          origins.push(row);
        }
      }
      return { batch: below.toBatch(batch.cells, (row) => batch.locate(origins.values[row])), rows: selected.view() };
    },
  };
}
