import { scansOf, stagesOf, usesIn, type Expr, type Query, type Step } from '#plan';
import type { Subjects } from './subjects.js';
import { termsOf, type Term } from './terms.js';

/** What an index knows of a query. */
export interface Entry {
  /** Its filters test the items themselves only where these steps stand for the item. */
  readonly steps: readonly Step[];
  readonly stepsKey: string;
  readonly terms: readonly Term[];
  /** Items that it drops still matter to it, as they do to a time window's clock. */
  readonly needsEveryBatch: boolean;
}

export function entryOf({ plan }: Query, subjects: Subjects): Entry {
  const [, first, ...later] = stagesOf(plan);
  const [steps, stages] = first.kind === 'descend' ? [first.steps, later] : [[], [first, ...later]];
  const predicates: Expr[] = [];
  for (const stage of scansOf(plan).length === 1 ? stages : []) {
    if (stage.kind !== 'filter' || usesIn(stage.predicate).length > 0) break;
    predicates.push(stage.predicate);
  }
  return {
    steps,
    stepsKey: steps
      .map(
        ({ axis, node, name, uri, leading }) =>
          `${axis} ${node} ${name} ${uri} ${leading && `${leading.after} ${leading.needsValue}`}`,
      )
      .join('\0'),
    terms: termsOf({ kind: 'and', operands: predicates }, subjects),
    needsEveryBatch: stages.some((stage) =>
      stage.kind === 'window' ? stage.window.over === 'time' : stage.kind !== 'filter' && stage.kind !== 'construct',
    ),
  };
}
