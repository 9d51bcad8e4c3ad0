import { Node, type Item, type Shape } from '#batch';
import type { Equal, Expr, ExprOf, Near, PluginHost } from '#plan';
import type { CatalogIndex, KeyIndex } from '../datasets/catalog.js';
import { NO_DATASETS, type Datasets } from '../datasets/datasets.js';
import { LeadingSteps } from '../core/leading-steps.js';
import { NO_ROWS } from '../core/operator.js';
import { PluginCalls } from './plugins/calls.js';
import type { Problems, Reason } from '../core/problems.js';
import { NO_CONSTANTS } from './constants.js';
import { MeteredCells, WorkMeter } from './work-meter.js';

/** For a scope whose work is done again in another if it meets a bad value. */
export const THROW_ON_PROBLEM: Pick<Problems, 'report'> = {
  report(message) {
    throw new Error(message);
  },
};

/** Where a compiled expression is evaluated: one row of a batch, and the variables, which are indexed by number. */
export class RowScope {
  batch = NO_ROWS;
  row = 0;
  /** What fills the parameters of a query template. */
  constants = NO_CONSTANTS;
  readonly variables: Item[] = [];
  readonly positions: number[] = [];
  readonly sizes: number[] = [];
  /** Off while looking at rows that the query's own filters have already dropped. */
  reporting = true;
  readonly work = new WorkMeter(this);
  readonly calls: PluginCalls;
  /** The index for each cross-match, which an operator before its stage has made ready. */
  readonly indexes = new Map<Near | Equal, CatalogIndex | KeyIndex>();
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

  /** A scope with steps of its own, which throws where this one would report. */
  speculative(): RowScope {
    const scope = new RowScope(THROW_ON_PROBLEM, this.datasets, undefined, this.leading);
    scope.work.watch = () => this.work.watch?.();
    return scope;
  }

  /** A query that is seldom run must not keep its last batch alive. */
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

  /** `parts`: the size of the expression that is evaluated once for each item. */
  bind(variable: number, items: readonly Item[], index: number, parts: number): void {
    this.work.spend(parts);
    this.variables[variable] = items[index];
    this.positions[variable] = index + 1;
    this.sizes[variable] = items.length;
  }
}

export type Evaluate<Value> = (scope: RowScope) => Value;

/** How the parts of the compiler reach each other for their operands. */
export interface Compiler {
  items(expr: Expr): Evaluate<readonly Item[]>;
  /** The items, or their values where those are cheaper to get. */
  valued(expr: Expr): Evaluate<readonly Item[]>;
  truth(expr: Expr): Evaluate<boolean>;
  /** What a function gives, before that is made a list. */
  call(expr: ExprOf<'call'>): Evaluate<Item | undefined | readonly Item[]>;
}
