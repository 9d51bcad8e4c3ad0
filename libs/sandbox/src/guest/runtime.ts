import { PLUGIN_LIMITS } from '../limits.js';
import { inputSlots, OUTCOME, type CallOrder, type OperatorOrder, type JobOrder, type JobReport } from '../protocol.js';
import { mapNumbers } from './map-numbers.js';
import { RunningOperator, type Open } from './running-operator.js';
import {
  Fatal,
  isOutOfMemory,
  isPlainNumber,
  namesOf,
  OutcomeWriter,
  refusePromise,
  requireKnownKeys,
  rowReader,
  shown,
  traceOf,
  type Fields,
} from './tape.js';

/* This module runs beside a plugin's code, in QuickJS or natively. It is bundled into one script. */

/** A worker holds at most this many running operators. One that it has dropped is sent its state again. */
const HELD_OPERATORS_MAX = 32;

interface Definition {
  readonly open: Open;
  readonly call: (inputs: Fields, parameters: Fields) => Fields | undefined | null;
  readonly split: (inputs: Fields, parameters: Fields) => { inputs?: Fields; parameters?: Fields }[];
  readonly merge: (results: Fields[], parameters: Fields) => Fields | undefined | null;
}

export type Exports = Record<string, Definition>;

const operators = new Map<string, RunningOperator>();
let log: string[] = [];

function addToLog(...values: unknown[]): void {
  if (log.length >= PLUGIN_LIMITS.logLinesPerJob) return;
  log.push(values.map(shown).join(' ').slice(0, PLUGIN_LIMITS.logLineCharacters));
}

Object.assign(globalThis, {
  console: Object.fromEntries(['log', 'info', 'debug', 'warn', 'error'].map((level) => [level, addToLog])),
});

function parametersOf({ signature, parameters }: CallOrder | OperatorOrder): Fields {
  // Parameters are frozen, since a change would show in a job's other rows, and so depend on how rows were cut.
  return Object.freeze(
    Object.fromEntries(signature.parameters.map(({ name }, i) => [name, Object.freeze(parameters[i])])),
  );
}

function describe(exports: Exports): JobReport {
  const json = JSON.stringify({ ...exports }, (_, value: unknown) =>
    typeof value === 'function' ? 'function' : value,
  );
  return { declarations: JSON.parse(json) as unknown };
}

function mapRows({ call }: Definition, order: CallOrder, read: () => Fields, out: OutcomeWriter): void {
  const parameters = parametersOf(order);
  const { write } = OUTCOME;
  for (let row = 0, { count } = order; row < count; row++) {
    const inputs = read();
    try {
      const result = call(inputs, parameters);
      if (result !== undefined && result !== null) out.add(write, row, result);
    } catch (error) {
      out.addThrow(row, error);
    }
  }
}

function partsOf({ split }: Definition, inputs: Fields, parameters: Fields): Fields[] {
  const parts = split(inputs, parameters);
  refusePromise(parts);
  return parts.map((part) => {
    requireKnownKeys(part, ['inputs', 'parameters'], 'member of a part');
    requireKnownKeys(part.inputs ?? {}, Object.keys(inputs), 'input');
    requireKnownKeys(part.parameters ?? {}, Object.keys(parameters), 'parameter');
    return { ...inputs, ...parameters, ...part.inputs, ...part.parameters };
  });
}

function splitOrMerge(definition: Definition, order: CallOrder, read: () => Fields, out: OutcomeWriter): void {
  const parameters = parametersOf(order);
  const rows = Array.from({ length: order.count }, read);
  try {
    const results =
      order.mode === 'merge' ? [definition.merge(rows, parameters)] : partsOf(definition, rows[0], parameters);
    if (results.length > PLUGIN_LIMITS.parts) throw new RangeError(`split made more than ${PLUGIN_LIMITS.parts} parts`);
    for (const result of results) if (result) out.add(OUTCOME.write, 0, result);
  } catch (error) {
    out.cut(0, 0);
    out.addThrow(0, error);
  }
}

function operate({ open }: Definition, order: OperatorOrder, read: () => Fields, out: OutcomeWriter): JobReport {
  const { from, to, state, stream } = order;
  const operator = state ? new RunningOperator(open, order.signature, parametersOf(order), state) : operators.get(from);
  if (!operator) return { needsState: true };
  operators.delete(from);
  if (order.mode === 'push') operator.push(stream, order.count, read, out);
  else operator.end(stream, out);
  operators.set(to, operator);
  if (operators.size > HELD_OPERATORS_MAX) operators.delete(operators.keys().next().value as string);
  return { changes: operator.store.takeChanges() };
}

function perform(
  exports: Exports,
  order: JobOrder,
  given: Float64Array,
  others: unknown[],
): [JobReport, Float64Array, unknown[]] {
  if (order.mode === 'describe') return [describe(exports), new Float64Array(), []];
  const { signature, mode } = order;
  const definition = exports[signature.name];
  const inputs = inputSlots(signature, 'stream' in order ? order.stream : 0);
  const read = rowReader(given, others, mode === 'merge' ? signature.outputs : inputs);
  const out = new OutcomeWriter(mode === 'split' ? [...inputs, ...signature.parameters] : signature.outputs);
  let report: JobReport | undefined;
  let numbers: Float64Array | undefined;
  if ('stream' in order) report = operate(definition, order, read, out);
  else if (mode !== 'map') splitOrMerge(definition, order, read, out);
  else if (signature.kind === 'operator')
    new RunningOperator(definition.open, signature, parametersOf(order), []).push(0, order.count, read, out);
  else if ([...inputs, ...signature.outputs].every(isPlainNumber))
    numbers = mapNumbers({
      call: definition.call,
      parameters: parametersOf(order),
      isPure: signature.pure,
      inputs: namesOf(inputs),
      outputs: namesOf(signature.outputs),
      count: order.count,
      given,
      out,
    });
  else mapRows(definition, order, read, out);
  return [{ ...report, traces: out.traces }, numbers ?? new Float64Array(out.numbers), out.others];
}

/** The only entry from a worker into its plugin. An order and a tape go in, and a report and a tape come out. */
export function run(
  exports: Exports,
  order: string,
  numbers: ArrayBuffer,
  others: string,
): [string, ArrayBuffer, string] {
  try {
    const given = [JSON.parse(order) as JobOrder, new Float64Array(numbers), JSON.parse(others) as unknown[]] as const;
    const [report, results, otherResults] = perform(exports, ...given);
    return [JSON.stringify({ ...report, log }), results.buffer as ArrayBuffer, JSON.stringify(otherResults)];
  } catch (error) {
    if (isOutOfMemory(error)) throw error;
    const failure = error instanceof Fatal ? error.message : traceOf(error);
    return [JSON.stringify({ failure, log }), new ArrayBuffer(0), '[]'];
  } finally {
    log = [];
  }
}
