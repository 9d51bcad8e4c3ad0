import { newInts, roundedToFloat32 } from '#batch';
import { OUTCOMES } from '#functions';
import { conjunctsOf, partsOf, type Expr, type ExprOf } from '#plan';
import { columnOf, isPlain } from '../expressions/columns.js';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, RowScope } from '../expressions/scope.js';
import { compileConstantNumber } from '../expressions/values.js';
import type { Operator, RowSelection } from '../core/operator.js';
import { TestOrder, type TestStats } from './test-order.js';

/** A filter runs its tests as written on this many rows first, since reordering only pays on a long stream. */
const WRITTEN_ORDER_ROWS = 4096;
const RETRY_ROWS = 65_536;

/** Writes the rows that pass to the start of `kept`, which may be `rows` itself, and returns their number. */
type Kernel = (scope: RowScope, rows: Int32Array, kept: Int32Array) => number;

function rowByRow(holds: Evaluate<boolean>): Kernel {
  return (scope, rows, kept) => {
    let count = 0;
    for (const row of rows) {
      scope.row = row;
      if (holds(scope)) kept[count++] = row;
    }
    return count;
  };
}

/** Compares a column with a constant in one loop over its numbers. `holds` decides the rows without a plain one. */
function columnAgainstBound(
  { operator, left, right }: ExprOf<'compare'>,
  holds: Evaluate<boolean>,
): Kernel | undefined {
  const isMirrored = compileConstantNumber(left) !== undefined;
  const column = columnOf(isMirrored ? right : left, true);
  const constant = compileConstantNumber(isMirrored ? left : right);
  if (!column || !constant) return undefined;
  const slowly = rowByRow(holds);
  const outcomes = isMirrored ? OUTCOMES[operator].toReversed() : OUTCOMES[operator];
  const [whenLess, whenEqual, whenGreater] = outcomes.map(Number);
  return (scope, rows, kept) => {
    const exact = constant(scope);
    if (!isPlain(exact)) return slowly(scope, rows, kept);
    const rounded = roundedToFloat32(exact);
    const own = column(scope.batch);
    const numbers = own.numbersAt(rows);
    const mayRound = own.hasFloat32;
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const value = numbers[row];
      const bound = mayRound && own.isFloat32(row) ? rounded : exact;
      kept[count] = row;
      if (Number.isNaN(value)) {
        scope.row = row;
        if (holds(scope)) count++;
      } else {
        // This has no branches, since the processor would guess them wrong for every other row.
        count += (+(value < bound) & whenLess) | (+(value > bound) & whenGreater) | (+(value === bound) & whenEqual);
      }
    }
    return count;
  };
}

function columnAgainstColumn(
  { operator, left, right }: ExprOf<'compare'>,
  holds: Evaluate<boolean>,
): Kernel | undefined {
  const leftIn = columnOf(left, true);
  const rightIn = columnOf(right, true);
  if (!leftIn || !rightIn) return undefined;
  const [whenLess, whenEqual, whenGreater] = OUTCOMES[operator].map(Number);
  const slowly = rowByRow(holds);
  return (scope, rows, kept) => {
    const columns = [leftIn(scope.batch), rightIn(scope.batch)];
    if (columns.some(({ hasDeclaredText }) => hasDeclaredText)) return slowly(scope, rows, kept);
    const [lefts, rights] = columns.map((column) => column.numbersAt(rows));
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = (scope.row = kept[count] = rows[i]);
      const a = lefts[row];
      const b = rights[row];
      count +=
        isPlain(a) && isPlain(b)
          ? (+(a < b) & whenLess) | (+(a > b) & whenGreater) | (+(a === b) & whenEqual)
          : +holds(scope);
    }
    return count;
  };
}

interface Test {
  readonly kernel: Kernel;
  readonly parts: number;
  /** The test's cost for each row, beside the steps that it counts itself. */
  readonly cost: number;
}

function compileTest(predicate: Expr): Test {
  const holds = compiler.truth(predicate);
  const parts = partsOf(predicate);
  const looped =
    predicate.kind === 'compare'
      ? (columnAgainstBound(predicate, holds) ?? columnAgainstColumn(predicate, holds))
      : undefined;
  return { kernel: looped ?? rowByRow(holds), parts, cost: looped ? 1 : parts };
}

function narrow(tests: readonly Test[], scope: RowScope, { batch, rows }: RowSelection): RowSelection {
  scope.batch = batch;
  const kept = newInts(rows.length);
  for (const { kernel, parts } of tests) {
    scope.work.spendOnBatch(rows.length * parts);
    const count = rows.length > 0 ? kernel(scope, rows, kept) : 0;
    if (count < rows.length) rows = kept.subarray(0, count);
  }
  return { batch, rows };
}

/** Makes a filter that narrows the selection conjunct by conjunct, in the order in which they are written. */
export function createFilter(predicate: Expr, scope: RowScope): Operator<RowSelection> {
  const tests = conjunctsOf(predicate).map(compileTest);
  return { push: (input) => narrow(tests, scope, input) };
}

/**
 * Makes a filter that runs the conjuncts in the order that samples show to be cheapest. One test may guard another
 * against a bad value or too much work, so after meeting either it goes back to the written order for a while.
 */
export function createAdaptiveFilter(predicate: Expr, scope: RowScope): Operator<RowSelection> {
  const tests = conjunctsOf(predicate).map(compileTest);
  let order: TestOrder | undefined;
  let speculative: RowScope | undefined;
  let writtenRowsLeft = WRITTEN_ORDER_ROWS;
  const reordered = ({ batch, rows }: RowSelection, own: RowScope): RowSelection => {
    order ??= new TestOrder(tests.length);
    const sample = order.sample(rows);
    const statsOf = (test: Test): TestStats => {
      const before = own.work.onBatch;
      const passed = narrow([test], own, { batch, rows: sample }).rows.length;
      return { passed, steps: own.work.onBatch - before + sample.length * (test.cost - test.parts) };
    };
    if (sample.length > 0) order.record(sample.length, tests.map(statsOf));
    const cheapestFirst = order.current.map((test) => tests[test]);
    return narrow(cheapestFirst, own, { batch, rows });
  };
  const attempt = (input: RowSelection): RowSelection | undefined => {
    (speculative ??= scope.speculative()).work.startBatch();
    try {
      const output = reordered(input, speculative);
      scope.work.spendOnBatch(speculative.work.onBatch);
      return output;
    } catch {
      writtenRowsLeft = RETRY_ROWS;
      return undefined;
    } finally {
      speculative.release();
    }
  };
  return {
    push(input) {
      const output = writtenRowsLeft <= 0 ? attempt(input) : undefined;
      if (!output) writtenRowsLeft -= input.rows.length;
      return output ?? narrow(tests, scope, input);
    },
  };
}
