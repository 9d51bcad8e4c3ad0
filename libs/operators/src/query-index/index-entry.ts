import { scansOf, stagesOf, usesIn, type Expr, type Query, type PathStep } from '#plan';
import type { Dimensions } from './dimensions.js';
import { termsOf, type IndexTerm } from './terms.js';

/** What the query index knows of one query. */
export interface IndexEntry {
  /** The query's leading steps. Its filters test the items themselves only if these steps stand for the item. */
  readonly steps: readonly PathStep[];
  readonly stepsKey: string;
  readonly terms: readonly IndexTerm[];
  /** Whether the items that the query drops still matter to it, as they do to a time window's clock. */
  readonly needsEveryBatch: boolean;
}

function keyOfStep({ axis, node, name, uri, leading }: PathStep): string {
  return `${axis} ${node} ${name} ${uri} ${leading && `${leading.after} ${leading.needsValue}`}`;
}

export function entryOf({ plan }: Query, dimensions: Dimensions): IndexEntry {
  const [, first, ...later] = stagesOf(plan);
  const steps = first.kind === 'descend' ? first.steps : [];
  const stages = first.kind === 'descend' ? later : [first, ...later];
  const predicates: Expr[] = [];
  for (const stage of scansOf(plan).length === 1 ? stages : []) {
    if (stage.kind !== 'filter' || usesIn(stage.predicate).length > 0) break;
    predicates.push(stage.predicate);
  }
  return {
    steps,
    stepsKey: steps.map(keyOfStep).join('\0'),
    terms: termsOf({ kind: 'and', operands: predicates }, dimensions),
    needsEveryBatch: stages.some((stage) =>
      stage.kind === 'window' ? stage.window.over === 'time' : stage.kind !== 'filter' && stage.kind !== 'construct',
    ),
  };
}
