import { OUTCOME } from '../protocol.js';
import type { OutcomeWriter, Fields } from './tape.js';

/* This is the fast path for functions whose inputs and outputs are all plain numbers, where the loop costs most. */

interface NumberCalls {
  readonly call: (inputs: Fields, parameters: Fields) => unknown;
  readonly parameters: Fields;
  /** A pure function keeps nothing, so one object of inputs serves all rows. */
  readonly isPure: boolean;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly count: number;
  readonly given: Float64Array;
  /** This writer gets only the throws and the faulty results, for which it throws an error that names the output. */
  readonly out: OutcomeWriter;
}

type Loop = (calls: NumberCalls) => Float64Array;

const loops = new Map<string, Loop>();

/** Generates a loop. Its code is made from the two counts alone, and the plugin's names are passed in as values. */
function compileLoop(inputCount: number, outputCount: number): Loop {
  const each = (count: number, text: (i: number) => string, separator: string): string =>
    Array.from({ length: count }, (_, i) => text(i)).join(separator);
  const body = `
    const { call, parameters, isPure, inputs, outputs, count, given, out } = calls;
    const [${each(inputCount, (i) => `input${i}`, ', ')}] = inputs;
    const [${each(outputCount, (i) => `output${i}`, ', ')}] = outputs;
    const numbers = new Float64Array(count * ${2 + outputCount});
    for (var row = 0, from = 0, end = 0, values = {}, result, value; row < count; row++) {
      if (!isPure) values = {};
      ${each(inputCount, (i) => `values[input${i}] = given[from++];`, ' ')}
      numbers[end + 1] = row;
      try {
        result = call(values, parameters);
        if (result === undefined || result === null) continue;
        ${each(outputCount, (i) => `if (typeof (value = result[output${i}]) === 'number') numbers[end + ${2 + i}] = value; else out.add(0, row, result);`, ' ')}
        numbers[end] = ${OUTCOME.write};
        end += ${2 + outputCount};
      } catch (error) {
        out.addThrow(row, error);
        numbers[end] = ${OUTCOME.threw};
        end += 2;
      }
    }
    return numbers.slice(0, end);`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  return new Function('calls', body) as Loop;
}

/** Calls the function on each row, and returns the numbers for the tape of outcomes. */
export function mapNumbers(calls: NumberCalls): Float64Array {
  const key = `${calls.inputs.length} ${calls.outputs.length}`;
  const loop = loops.get(key) ?? compileLoop(calls.inputs.length, calls.outputs.length);
  loops.set(key, loop);
  return loop(calls);
}
