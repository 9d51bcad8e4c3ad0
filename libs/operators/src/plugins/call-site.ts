import { fromBigInt, Node, textOf, type Batch, type Item } from '#batch';
import {
  findExpr,
  fingerprint,
  usesIn,
  type Expr,
  type ExprOf,
  type Outcome,
  type PluginRow,
  type PluginScalar,
  type PluginUse,
} from '#plan';
import { NO_ROWS, type Compiler, type Evaluate, type Scope } from '../expressions/scope.js';
import { compileValue } from '../expressions/values.js';
import type { Answers } from './calls.js';
import { columnsOf, compileInputs, compileTuples, encodeTuple } from './inputs.js';
import { OutputCells, OutputLayouts } from './outputs.js';

const NOTHING: readonly never[] = [];

export function reportThrow(scope: Scope, { signature }: PluginUse, trace: string): void {
  scope.report(`ext:${signature.name}() threw, so the item was set aside`, undefined, trace);
}

function dependsOnRowAlone(expr: Expr): boolean {
  const varies = (part: Expr): part is Expr =>
    'variable' in part || (part.kind === 'path' && part.steps.some(({ leading }) => leading));
  return findExpr(expr, varies) === undefined;
}

/**
 * The outcomes of a call in the scope. While calls are gathered, it asks for those that aren't there, and has none.
 * `call` is the call as an expression, which tells it from others.
 */
export function compileOutcomes(
  call: ExprOf<'plugin'>,
  inputs: Evaluate<PluginRow | undefined>,
): Evaluate<readonly Outcome[]> {
  const identity = fingerprint(call);
  const isPure = usesIn(call).every(({ signature }) => signature.pure);
  const isByRow = dependsOnRowAlone(call);
  let current: { batch: Batch; answers: Answers } | undefined;
  return (scope) => {
    const { batch, row, calls } = scope;
    if (current?.batch !== batch) current = { batch, answers: calls.answersOn(batch, identity, call.use, isPure) };
    const { answers } = current;
    if (isByRow && !calls.isGathering) return answers.byRow[row] ?? NOTHING;
    // Also if another query has the answer, so that this one reports its bad values too.
    const { waits } = calls;
    const values = inputs(scope);
    if (!values || calls.waits !== waits) return NOTHING;
    const key = isByRow ? undefined : `${isPure || row}${values.map((value) => encodeTuple([value].flat())).join('')}`;
    const outcomes = key === undefined ? answers.byRow[row] : answers.byKey.get(key);
    if (!outcomes) calls.want(answers, row, values, key);
    return outcomes ?? NOTHING;
  };
}

function compileRow(
  { use, operands, isCollected }: ExprOf<'plugin'>,
  compiler: Compiler,
): Evaluate<PluginRow | undefined> {
  const [{ inputs }] = use.signature.streams;
  if (use.signature.kind === 'function') return compileInputs(operands, inputs, compiler);
  const collected = isCollected && compileValue(operands[0], compiler);
  const tuplesIn: Evaluate<PluginScalar[][]> = collected
    ? (scope) => JSON.parse(textOf(collected(scope))) as PluginScalar[][]
    : compileTuples(operands, inputs, compiler);
  return (scope) => {
    const tuples = tuplesIn(scope);
    return tuples.length > 0 ? columnsOf(tuples, inputs) : undefined;
  };
}

function atomicsOf(values: readonly PluginScalar[]): Item[] {
  return values
    .filter((value) => value !== null)
    .map((value) => (typeof value === 'bigint' ? fromBigInt(value) : value));
}

/** One output is a value. Several are an element that has them as its children. */
export function compilePluginCall(call: ExprOf<'plugin'>, compiler: Compiler): Evaluate<readonly Item[]> {
  const { signature } = call.use;
  const outcomes = compileOutcomes(call, compileRow(call, compiler));
  const layouts = new OutputLayouts(
    signature,
    signature.outputs.map(({ name }, output) => ({ output, path: [name] })),
  );
  let current: { batch: Batch; cells: OutputCells } | undefined;
  return (scope) => {
    const outcome = outcomes(scope).at(0);
    if (outcome?.kind === 'threw') {
      scope.calls.throws++;
      reportThrow(scope, call.use, outcome.trace);
    }
    if (outcome?.kind !== 'write') return NOTHING;
    const values = layouts.flatten(outcome.values);
    scope.work.spend(values.length);
    if (signature.outputs.length === 1) return atomicsOf(values);
    if (current?.batch !== scope.batch) current = { batch: scope.batch, cells: new OutputCells(NO_ROWS.cells) };
    const layout = layouts.of(outcome.values);
    return [new Node(layout.shape, current.cells, current.cells.add(layout, values))];
  };
}
