import { float32, isPresent, Node, type Atomic, type Item } from '#batch';
import { AGGREGATORS, ambiguityOf, isNumber, readDate, toNumeric, type Aggregator } from '#functions';
import type { Expr, ExprOf, WindowAggregate } from '#plan';
import { asItems } from './calls.js';
import { columnOf, columnPathOf, isPlain } from './columns.js';
import type { Compiler, Evaluate, RowScope } from './scope.js';
import { compileValues, failure, notANumber, valueOf } from './values.js';

/** With fewer values than this, aggregating them again is quicker than looking up a shared result. */
const SHARED_VALUES_MIN = 4;

/** An aggregate's result for a row, and the steps that it took. Each query that uses it is charged those steps. */
interface SharedResult {
  readonly items: readonly Item[];
  readonly steps: number;
}

/** Adds the values that the aggregate's input has on the scope's row to a state. */
type Feed = (scope: RowScope, state: unknown, arrival: number) => void;

export interface CompiledAggregate {
  readonly aggregator: Aggregator;
  readonly feed: Feed;
}

/** Converts a value to what `min` and `max` compare. A value that they can't use is reported and left out. */
function compileSortable(input: Expr): (scope: RowScope, value: Atomic) => Atomic | undefined {
  const report = notANumber(input);
  const failed = failure(input, 'is no sure date and counts as missing');
  return (scope, value) => {
    if (isNumber(value)) return value;
    const date = readDate(value);
    if (date === 'ambiguous') return failed(scope, ambiguityOf(value));
    return date !== undefined || typeof value === 'string' ? value : (toNumeric(value) ?? report(scope, value));
  };
}

/** Strips what SQL puts around an aggregate's input. That changes no number, and the fast paths take only those. */
function withoutWrapping(expr: Expr): Expr {
  const isWrapping = expr.kind === 'sequence' || (expr.kind === 'call' && expr.name === 'sql:typed');
  return isWrapping && expr.operands.length === 1 ? withoutWrapping(expr.operands[0]) : expr;
}

function compileNumberFeed({ input }: WindowAggregate, aggregator: Aggregator, compiler: Compiler): Feed {
  const values = compileValues(input, compiler);
  const report = notANumber(input);
  const sortable = aggregator.takes === 'ordered' ? compileSortable(input) : undefined;
  const add = (scope: RowScope, state: unknown, value: Atomic, arrival: number): void => {
    const usable = sortable ? sortable(scope, value) : (toNumeric(value) ?? report(scope, value));
    if (usable !== undefined) aggregator.add(state, usable, arrival);
  };
  const general: Feed = (scope, state, arrival) => {
    for (const value of values(scope)) add(scope, state, value, arrival);
  };
  const columnIn = columnOf(withoutWrapping(input), true);
  if (!columnIn) return general;
  return (scope, state, arrival) => {
    const column = columnIn(scope.batch);
    const number = column.numbers()[scope.row];
    const nodes = column.nodes(scope.row);
    if (isPlain(number) && nodes[0].leaf?.type !== 'string')
      return aggregator.add(state, sortable && column.isFloat32(scope.row) ? float32(number) : number, arrival);
    if (!nodes.every(({ leaf }) => leaf?.type === 'number')) return general(scope, state, arrival);
    // A list of declared numbers, such as a light curve, has nothing to report.
    scope.work.spend(nodes.length);
    for (const node of nodes) {
      const value = new Node(node, scope.batch.cells, scope.batch.bases[scope.row]).value();
      if (value !== undefined) add(scope, state, value, arrival);
    }
  };
}

export function aggregatorOf({ name }: WindowAggregate): Aggregator {
  const aggregator = AGGREGATORS.get(name);
  if (!aggregator) throw new Error(`the plan aggregates with ${name}(), which this release doesn't have`);
  return aggregator;
}

export function compileAggregate(aggregate: WindowAggregate, compiler: Compiler): CompiledAggregate {
  const aggregator = aggregatorOf(aggregate);
  if (aggregator.takes === 'numbers' || aggregator.takes === 'ordered') {
    return { aggregator, feed: compileNumberFeed(aggregate, aggregator, compiler) };
  }
  const items = compiler.items(aggregate.input);
  const feed: Feed = (scope, state, arrival) => {
    const found = items(scope);
    if (aggregator.takes === 'heads')
      aggregator.add(state, found.length > 0 ? valueOf(scope, found[0]) : undefined, arrival);
    else for (const item of found) if (isPresent(item)) aggregator.add(state, true, arrival);
  };
  return { aggregator, feed };
}

/** Compiles an aggregate within one row, such as over an alert's earlier detections. */
export function compileRowAggregate(expr: ExprOf<'aggregate'>, compiler: Compiler): Evaluate<readonly Item[]> {
  const { aggregator, feed } = compileAggregate(expr, compiler);
  const evaluate: Evaluate<readonly Item[]> = (scope) => {
    const state = aggregator.empty();
    feed(scope, state, 0);
    return asItems(aggregator.result(state));
  };
  const { input } = expr;
  const path = columnPathOf(withoutWrapping(input), true);
  if (!path) return evaluate;
  const key = `${expr.name} of ${input.kind} ${path.key}`;
  // Declared numbers have nothing to report, so all queries on the batch can share the answer.
  return (scope) => {
    const column = path.columnIn(scope.batch);
    const { length } = column.nodes(scope.row);
    if (length < SHARED_VALUES_MIN || column.hasUndeclaredValues) return evaluate(scope);
    const answers = scope.batch.derived(key, (): (SharedResult | undefined)[] => []);
    const known = answers[scope.row];
    if (known) scope.work.spend(known.steps);
    const before = scope.work.onBatch;
    return (known ?? (answers[scope.row] = { items: evaluate(scope), steps: scope.work.onBatch - before })).items;
  };
}
