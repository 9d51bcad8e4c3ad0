import { Node, type Item, type Shape } from '#batch';
import type { CatalogKey, Expr, ExprOf, CatalogCone, PluginHost } from '#plan';
import type { CatalogIndex, KeyIndex } from '../datasets/catalog.js';
import { NO_DATASETS, type Datasets } from '../datasets/datasets.js';
import { LeadingSteps } from '../core/leading-steps.js';
import { NO_ROWS } from '../core/operator.js';
import { PluginCalls } from './plugins/calls.js';
import type { Problems, Reason } from '../core/problems.js';
import { NO_CONSTANTS } from './constants.js';
import { MeteredCells, WorkMeter } from './work-meter.js';

/** Stands in for Problems in a scope whose work is done again in another scope if it meets a bad value. */
export const THROW_ON_PROBLEM: Pick<Problems, 'report'> = {
  report(message) {
    throw new Error(message);
  },
};

/** Where a compiled expression is evaluated: one row of a batch, and the variables, which are indexed by number. */
export class RowScope {
  batch = NO_ROWS;
  row = 0;
  /** The values for the parameters of a query template. */
  constants = NO_CONSTANTS;
  readonly variables: Item[] = [];
  readonly positions: number[] = [];
  readonly sizes: number[] = [];
  /** Whether problems are reported. This is off for rows that the query's own filters have already dropped. */
  reporting = true;
  readonly work = new WorkMeter(this);
  readonly calls: PluginCalls;
  /** The index for each cross-match, which an operator before its stage has made ready. */
  readonly indexes = new Map<CatalogCone | CatalogKey, CatalogIndex | KeyIndex>();
  #cells: MeteredCells | undefined;

  constructor(
    private readonly problems: Pick<Problems, 'report'>,
    /** The catalogues and regions to read, which may be other versions from one batch to the next. */
    readonly datasets: () => Datasets = () => NO_DATASETS,
    host?: PluginHost,
    readonly leading = new LeadingSteps(),
  ) {
    this.calls = new PluginCalls(host);
  }

  readonly report = (message: string, example?: string | Reason, trace?: string): void => {
    if (this.reporting) this.problems.report(message, this.batch, this.row, example, trace);
  };

  /** Makes a scope that counts its steps apart, and throws where this one would report a problem. */
  speculative(): RowScope {
    const scope = new RowScope(THROW_ON_PROBLEM, this.datasets, undefined, this.leading);
    scope.work.watch = () => this.work.watch?.();
    return scope;
  }

  /** Lets go of the batch, so that a query which is seldom run doesn't keep it alive. */
  release(): void {
    this.batch = NO_ROWS;
    this.constants = NO_CONSTANTS;
    this.variables.length = 0;
    this.#cells = undefined;
  }

  /** A node of the current row. */
  node(shape: Shape): Node {
    const { cells, bases } = this.batch;
    if (this.#cells?.source !== cells) this.#cells = new MeteredCells(cells, this.work);
    return new Node(shape, this.#cells, bases[this.row]);
  }

  /** Binds a loop's variable to one of its items. `parts` is the size of the loop's body, which counts as steps. */
  bind(variable: number, items: readonly Item[], index: number, parts: number): void {
    this.work.spend(parts);
    this.variables[variable] = items[index];
    this.positions[variable] = index + 1;
    this.sizes[variable] = items.length;
  }
}

export type Evaluate<Value> = (scope: RowScope) => Value;

/** The compiler's entry points. Its parts get this object to compile their operands, which avoids an import cycle. */
export interface Compiler {
  items(expr: Expr): Evaluate<readonly Item[]>;
  /** Like `items`, but it may give values in place of nodes where those are cheaper to get. */
  valued(expr: Expr): Evaluate<readonly Item[]>;
  truth(expr: Expr): Evaluate<boolean>;
  /** Compiles to a function's result as it is returned, before it is made a sequence. */
  call(expr: ExprOf<'call'>): Evaluate<Item | undefined | readonly Item[]>;
}
