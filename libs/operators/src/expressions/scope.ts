import { BatchBuilder, type Batch, type Item } from '#batch';
import type { Expr } from '#plan';
import type { LeadingSteps } from '../leading-steps.js';
import type { Problems } from '../problems.js';

export const NO_ROWS: Batch = new BatchBuilder().toBatch(() => '');

/** Where a compiled expression is evaluated: one row of a batch, and the variables, which are indexed by number. */
export class Scope {
  batch = NO_ROWS;
  row = 0;
  readonly variables: Item[] = [];
  readonly positions: number[] = [];
  readonly sizes: number[] = [];
  /** Off while looking at rows that the query's own filters have already dropped. */
  reporting = true;

  constructor(
    private readonly problems: Problems,
    readonly leading: LeadingSteps,
  ) {}

  readonly report = (message: string, value?: string): void => {
    if (this.reporting) this.problems.report(message, this.batch, this.row, value);
  };

  bind(variable: number, items: readonly Item[], index: number): void {
    this.variables[variable] = items[index];
    this.positions[variable] = index + 1;
    this.sizes[variable] = items.length;
  }
}

export type Evaluate<Value> = (scope: Scope) => Value;

/** How the parts of the compiler reach each other for their operands. */
export interface Compiler {
  items(expr: Expr): Evaluate<readonly Item[]>;
  truth(expr: Expr): Evaluate<boolean>;
}
