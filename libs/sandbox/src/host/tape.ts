import type { PluginOutcome, PluginTuple, PluginScalar, PluginValue, PluginSlot } from '#plan';
import { isNumeric, OUTCOME, type JobReply, type Tape } from '../protocol.js';

/* This is the host's side of a tape: it writes rows and reads outcomes. A list is its length and then its members. */

export function writeRows(rows: readonly PluginTuple[], slots: readonly PluginSlot[]): Tape {
  const numbers: number[] = [];
  const others: PluginScalar[] = [];
  const writers = slots.map((slot) => {
    const write = (value: PluginValue): unknown =>
      isNumeric(slot)
        ? numbers.push((value ?? NaN) as number)
        : others.push(typeof value === 'bigint' ? String(value) : (value as PluginScalar));
    if (!slot.list) return write;
    return (value: PluginValue): void => {
      const members = (value ?? []) as readonly PluginScalar[];
      numbers.push(members.length);
      members.forEach(write);
    };
  });
  for (const row of rows) for (let i = 0; i < writers.length; i++) writers[i](row[i]);
  return { numbers: new Float64Array(numbers), others: JSON.stringify(others) };
}

function garbled(): never {
  throw new Error('its answer is garbled; a plugin must leave the built-in objects as they are');
}

/** Reads the outcomes of each of `count` rows from a reply. */
export function readOutcomes(
  { tape: { numbers, others }, report }: JobReply,
  count: number,
  slots: readonly PluginSlot[],
): PluginOutcome[][] {
  const texts = JSON.parse(others) as unknown[];
  let at = 0;
  let textAt = 0;
  let traceAt = 0;
  const readers = slots.map((slot): (() => PluginValue) => {
    const wanted = slot.type === 'boolean' ? 'boolean' : 'string';
    const readNumber = (): PluginScalar => (Number.isNaN(numbers[at++] ?? garbled()) ? null : numbers[at - 1]);
    const readOther = (): PluginScalar => {
      const value = texts[textAt++];
      if (value === null) return null;
      if (typeof value !== wanted || (slot.type === 'long' && !/^-?\d{1,20}$/.test(value as string))) garbled();
      return slot.type === 'long' ? BigInt(value as string) : (value as string | boolean);
    };
    const read = isNumeric(slot) ? readNumber : readOther;
    if (!slot.list) return read;
    return () => {
      const members: PluginScalar[] = [];
      for (let left = numbers[at++]; left > 0; left--) members.push(read());
      return members;
    };
  });
  const readOutcome = (kind: number): PluginOutcome => {
    if (kind === OUTCOME.forwardBare) return { kind: 'forward' };
    if (kind >= OUTCOME.threw)
      return { kind: 'threw', trace: report.traces?.[traceAt++] ?? garbled(), hadItem: kind === OUTCOME.threw };
    const values = new Array<PluginValue>(readers.length);
    for (let i = 0; i < values.length; i++) values[i] = readers[i]();
    return { kind: kind === OUTCOME.write ? 'write' : 'forward', values };
  };
  // Most rows have one outcome or none, and an array that is pushed to makes room for many.
  const none: PluginOutcome[] = [];
  const outcomes = new Array<PluginOutcome[]>(count).fill(none);
  while (at < numbers.length) {
    const kind = numbers[at++];
    const row = numbers[at++];
    const own = outcomes[row] ?? garbled();
    if (own === none) outcomes[row] = [readOutcome(kind)];
    else own.push(readOutcome(kind));
  }
  return outcomes;
}

export function bytesOf({ numbers, others }: Tape): number {
  return numbers.byteLength + others.length;
}
