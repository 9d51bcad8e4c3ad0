import { ByteWriter, RowList, type Batch } from '#batch';
import type { Apply, PluginOutcome, PluginTuple, PluginSession } from '#plan';
import { compiler } from '../expressions/compiler.js';
import type { Evaluate, RowScope } from '../expressions/scope.js';
import { RUN_LIMITS } from '../limits.js';
import { NO_ROWS, selectAll, type Operator, type RowSelection, type StateEntries } from '../core/operator.js';
import { compileOutcomes, reportThrow } from '../expressions/plugins/call-site.js';
import { rethrowWithItem } from '../expressions/plugins/calls.js';
import { compileInputs } from '../expressions/plugins/inputs.js';
import { OutputCells, OutputLayouts } from '../expressions/plugins/outputs.js';

/** A batch that only names the place, in messages, of what an operator does when a stream ends. */
const THE_END = NO_ROWS.locatedBy(() => "the stream's end");

function bytesOf(batch: Batch, row: number): number {
  const out = new ByteWriter();
  const { firstCell, endCell } = batch.shape(row);
  for (let cell = firstCell; cell < endCell; cell++) batch.cells.copy(batch.bases[row], cell, out);
  return out.length;
}

/** Runs a plugin as a stage. A function adds its outputs to each item, or filters if its one boolean goes nowhere. */
export class ApplyOperator implements Operator {
  readonly #inputs: readonly Evaluate<PluginTuple | undefined>[];
  readonly #layouts: OutputLayouts;
  readonly #session: PluginSession | undefined;
  readonly #outcomes: Evaluate<readonly PluginOutcome[]>;

  constructor(
    private readonly plan: Apply,
    private readonly scope: RowScope,
    saved: StateEntries = new Map(),
  ) {
    const { use, operands, targets } = plan;
    const { signature } = use;
    this.#inputs = signature.streams.map(({ inputs }, stream) =>
      compileInputs(operands[stream], inputs, compiler, (_, { name }) =>
        scope.report(`ext:${signature.name}() got no "${name}", so the item was left out`),
      ),
    );
    this.#layouts = new OutputLayouts(signature, targets);
    this.#session = signature.kind === 'operator' && !signature.pure ? scope.calls.host.open(use, saved) : undefined;
    this.#outcomes = compileOutcomes({ kind: 'plugin', use, operands: operands[0] }, this.#inputs[0]);
  }

  get isOpen(): boolean {
    return this.#session?.hasEnded === false;
  }

  async push({ batch, rows }: RowSelection, stream = 0): Promise<RowSelection> {
    const { scope } = this;
    const each = <Value>(some: Int32Array, evaluate: Evaluate<Value>): Value[] => {
      const values: Value[] = [];
      scope.batch = batch;
      for (scope.row of some) values.push(evaluate(scope));
      return values;
    };
    const inputs = each(rows, this.#inputs[stream]);
    const complete = rows.filter((_, i) => inputs[i] !== undefined);
    if (this.#session) {
      const given = inputs.filter((row) => row !== undefined);
      const outcomes = await this.#session.push(stream, given).catch(rethrowWithItem(batch, complete));
      return this.#build(batch, complete, outcomes, stream);
    }
    scope.calls.isGathering = true;
    each(complete, this.#outcomes);
    scope.calls.isGathering = false;
    await scope.calls.makeWanted();
    const outcomes = each(complete, this.#outcomes);
    const isFunction = this.plan.use.signature.kind === 'function';
    return this.#build(batch, complete, isFunction ? outcomes.map((own) => this.#ofFunction(own)) : outcomes, stream);
  }

  async end(stream = 0): Promise<RowSelection> {
    return this.#build(THE_END, [0], [(await this.#session?.end(stream)) ?? []], -1);
  }

  drainInto(changes: StateEntries): void {
    for (const [key, value] of this.#session?.takeChanges() ?? []) changes.set(key, value);
  }

  #ofFunction(outcomes: readonly PluginOutcome[]): readonly PluginOutcome[] {
    const outcome = outcomes.at(0);
    if (outcome?.kind === 'threw') return outcomes;
    if (this.plan.targets.length > 0) return [{ kind: 'forward', values: outcome?.values }];
    return outcome?.values?.[0] === true ? [{ kind: 'forward' }] : [];
  }

  #build(
    batch: Batch,
    rows: ArrayLike<number>,
    outcomes: readonly (readonly PluginOutcome[])[],
    stream: number,
  ): RowSelection {
    const { scope, plan } = this;
    const layouts = this.#layouts;
    const results = new RowList();
    const cells = new OutputCells(batch.cells);
    const origins: number[] = [];
    const mayForward = stream === (plan.enriches ?? Math.max(0, stream));
    let repeatedBytes = 0;
    scope.batch = batch;
    outcomes.forEach((own, i) => {
      const row = (scope.row = rows[i]);
      const repeats = mayForward && own.length > 1 ? own.filter(({ kind }) => kind === 'forward').length - 1 : 0;
      if (repeats > 0 && (repeatedBytes += repeats * bytesOf(batch, row)) > RUN_LIMITS.resultMegabytes * 2 ** 20)
        throw new Error(
          `ext:${plan.use.signature.name}() makes more than ${RUN_LIMITS.resultMegabytes} MB of items at once`,
        );
      for (const outcome of own) {
        if (outcome.kind === 'threw') reportThrow(scope, plan.use, outcome);
        const isForwarded = mayForward && outcome.kind === 'forward';
        if (outcome.kind === 'threw' || !(isForwarded || outcome.values)) continue;
        const values = layouts.flatten(outcome.values);
        scope.work.spendOnBatch(values.length);
        const layout = layouts.of(outcome.values, isForwarded ? batch.shape(row) : undefined);
        scope.work.spendOnBatch(layout.sources.length);
        results.add(layout.shape, cells.add(layout, values, batch.bases[row]));
        origins.push(row);
      }
    });
    return selectAll(results.toBatch(cells, (row) => batch.locate(origins[row])));
  }
}
