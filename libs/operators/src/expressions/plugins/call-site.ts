import { fromBigInt, Node, textOf, type Batch, type Item } from '#batch';
import {
  defaultTargets,
  findExpr,
  fingerprint,
  usesIn,
  type Expr,
  type ExprOf,
  type PluginOutcome,
  type PluginTuple,
  type PluginScalar,
  type PluginUse,
} from '#plan';
import type { Compiler, Evaluate, RowScope } from '../scope.js';
import { compileValue } from '../values.js';
import { NO_ROWS } from '../../core/operator.js';
import type { Answers } from './calls.js';
import { columnsOf, compileInputs, compileTuples, encodeTuple } from './inputs.js';
import { OutputCells, OutputLayouts } from './outputs.js';

const NOTHING: readonly never[] = [];

export function reportThrow(
  scope: RowScope,
  { signature }: PluginUse,
  { trace, hadItem }: PluginOutcome & { kind: 'threw' },
): void {
  const loss = hadItem ? ', so the item was set aside' : ' in a timer or in close, so what that wrote was dropped';
  scope.report(`ext:${signature.name}() threw${loss}`, undefined, trace);
}

function dependsOnRowAlone(expr: Expr): boolean {
  const varies = (part: Expr): part is Expr =>
    'variable' in part || (part.kind === 'path' && part.steps.some(({ leading }) => leading));
  return findExpr(expr, varies) === undefined;
}

/**
 * Compiles to the outcomes of a plugin call on the scope's row. While calls are gathered, it asks for a missing answer
 * and gives no outcomes. `call` identifies the call, so that equal calls share their answers.
 */
export function compileOutcomes(
  call: ExprOf<'plugin'>,
  inputs: Evaluate<PluginTuple | undefined>,
): Evaluate<readonly PluginOutcome[]> {
  const identity = fingerprint(call);
  const isPure = usesIn(call).every(({ signature }) => signature.pure);
  const isByRow = dependsOnRowAlone(call);
  let current: { batch: Batch; answers: Answers } | undefined;
  return (scope) => {
    const { batch, row, calls } = scope;
    if (current?.batch !== batch) current = { batch, answers: calls.answersOn(batch, identity, call.use, isPure) };
    const { answers } = current;
    if (isByRow && !calls.isGathering) return answers.byRow[row] ?? NOTHING;
    // The inputs are evaluated even if another query has the answer, so that this one reports its bad values too.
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
): Evaluate<PluginTuple | undefined> {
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

/** Compiles to a call's outputs on the scope's row, or to undefined if it has none, or none yet. */
export function compileAnswer(call: ExprOf<'plugin'>, compiler: Compiler): Evaluate<PluginTuple | undefined> {
  const outcomes = compileOutcomes(call, compileRow(call, compiler));
  return (scope) => {
    const outcome = outcomes(scope)[0] as PluginOutcome | undefined;
    if (outcome?.kind !== 'threw') return outcome?.values;
    scope.calls.throws++;
    return void reportThrow(scope, call.use, outcome);
  };
}

function compileOutput(call: ExprOf<'plugin'>, output: number, compiler: Compiler): Evaluate<readonly Item[]> {
  const answer = compileAnswer(call, compiler);
  return (scope) => {
    const value = answer(scope)?.[output] ?? null;
    if (typeof value === 'number') return [value];
    const members = [value].flat().filter((member) => member !== null && member !== '') as Item[];
    scope.work.spend(members.length);
    return members.map((member) => (typeof member === 'bigint' ? fromBigInt(member) : member));
  };
}

/** Compiles a path such as `ext:transform(...)/x` straight to its values, without building their elements. */
export function compileOutputValues(expr: Expr, compiler: Compiler): Evaluate<readonly Item[]> | undefined {
  if (expr.kind !== 'path' || expr.input.kind !== 'plugin' || expr.steps.length > 1) return undefined;
  const [{ node, name, uri, predicates }] = expr.steps;
  const output = expr.input.use.signature.outputs.findIndex((slot) => slot.name === name);
  const isPlain = output >= 0 && node === 'element' && uri === undefined && predicates.length === 0;
  return isPlain ? compileOutput(expr.input, output, compiler) : undefined;
}

/** Compiles a plugin call. A single output is a value, and several are the children of one element. */
export function compilePluginCall(call: ExprOf<'plugin'>, compiler: Compiler): Evaluate<readonly Item[]> {
  const { signature } = call.use;
  if (signature.outputs.length === 1) return compileOutput(call, 0, compiler);
  const answer = compileAnswer(call, compiler);
  const layouts = new OutputLayouts(signature, defaultTargets(signature.outputs));
  let current: { batch: Batch; cells: OutputCells } | undefined;
  return (scope) => {
    const outputs = answer(scope);
    if (!outputs) return NOTHING;
    const layout = layouts.of(outputs);
    scope.work.spend(layout.sources.length);
    if (current?.batch !== scope.batch) current = { batch: scope.batch, cells: new OutputCells(NO_ROWS.cells) };
    return [new Node(layout.shape, current.cells, current.cells.add(layout, layouts.flatten(outputs)))];
  };
}
