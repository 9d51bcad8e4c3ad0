import type { PluginSlot } from '#plan';
import { PLUGIN_LIMITS } from '../limits.js';
import { isNumeric, NO_PROMISES, OUT_OF_MEMORY, OUTCOME } from '../protocol.js';

/* This is the plugin's side of a tape: it reads rows and writes outcomes. */

export type Fields = Record<string, unknown>;

/** An error that ends the whole job, rather than setting one item aside. */
export class Fatal extends Error {}

/** QuickJS throws null when it has no room left for an error. */
export function isOutOfMemory(error: unknown): boolean {
  return (
    error === null || (error instanceof Error && error.name === 'InternalError' && error.message === OUT_OF_MEMORY)
  );
}

export function traceOf(error: unknown): string {
  if (!(error instanceof Error)) return `it threw ${String(error)}`;
  const frames = (error.stack ?? '').split('\n').filter((line) => /^\s+at /.test(line));
  return [`${error.name}: ${error.message}`, ...frames].join('\n');
}

/** Formats a value as the console shows it. */
export function shown(value: unknown): string {
  if (value instanceof Error) return traceOf(value);
  if (typeof value !== 'object') return `${value as string}`;
  return JSON.stringify(value, (_, member: unknown) => (typeof member === 'bigint' ? String(member) : member));
}

export function namesOf(slots: readonly PluginSlot[]): string[] {
  return slots.map(({ name }) => name);
}

export function refusePromise(result: unknown): void {
  if (result instanceof Promise) throw new Fatal(NO_PROMISES);
}

export function requireKnownKeys(given: object, known: readonly string[], what: string): void {
  const stray = Object.keys(given).find((key) => !known.includes(key));
  if (stray !== undefined) throw new TypeError(`"${stray}" is no ${what}; there are: ${known.join(', ') || 'none'}`);
}

/** Plain numbers take a fast path, since every call counts in an interpreter. */
export function isPlainNumber({ type, list, optional }: PluginSlot): boolean {
  return type === 'number' && !list && !optional;
}

/** Returns a function that reads the next row from a tape. */
export function rowReader(
  numbers: Float64Array,
  others: readonly unknown[],
  slots: readonly PluginSlot[],
): () => Fields {
  const names = namesOf(slots);
  let at = 0;
  let otherAt = 0;
  const arePlain = slots.map(isPlainNumber);
  const readers = slots.map((slot): (() => unknown) => {
    const readNumber = (): unknown => (numbers[at++] === numbers[at - 1] ? numbers[at - 1] : undefined);
    const readOther = (): unknown => {
      const value = others[otherAt++];
      if (value === null) return undefined;
      if (slot.type === 'item') return JSON.parse(value as string);
      return slot.type === 'long' ? BigInt(value as string) : value;
    };
    const read = isNumeric(slot) ? readNumber : readOther;
    return slot.list ? () => Array.from({ length: numbers[at++] }, read) : read;
  });
  return () => {
    const values: Fields = {};
    for (let i = 0; i < names.length; i++) values[names[i]] = arePlain[i] ? numbers[at++] : readers[i]();
    return values;
  };
}

const FITS: Record<PluginSlot['type'], (value: unknown) => boolean> = {
  number: (value) => typeof value === 'number',
  integer: (value) => Number.isSafeInteger(value) || Number.isNaN(value),
  long: (value) => typeof value === 'bigint' && value >= -(2n ** 63n) && value < 2n ** 64n,
  string: (value) => typeof value === 'string',
  boolean: (value) => typeof value === 'boolean',
  item: () => true,
};

export class OutcomeWriter {
  readonly numbers: number[] = [];
  readonly others: unknown[] = [];
  readonly traces: string[] = [];

  constructor(private readonly slots: readonly PluginSlot[]) {}

  /** Throws a TypeError, and adds nothing, for values that are not as declared. */
  add(kind: number, row: number, values: Fields): void {
    const { numbers, others, slots } = this;
    const numberCount = numbers.length;
    const otherCount = others.length;
    try {
      refusePromise(values);
      if (typeof values !== 'object')
        throw new TypeError(`the result must be an object, as in { ${namesOf(slots).join(', ')} }`);
      numbers.push(kind, row);
      for (let i = 0; i < slots.length; i++) {
        const slot = slots[i];
        const value = values[slot.name];
        if (typeof value === 'number' && slot.type === 'number' && !slot.list) numbers.push(value);
        else {
          // A missing output may be there under a misspelt name.
          if (value === undefined) requireKnownKeys(values, namesOf(slots), 'output');
          this.addSlot(slot, value);
        }
      }
    } catch (error) {
      this.cut(numberCount, otherCount);
      throw error;
    }
  }

  addBare(row: number): void {
    this.numbers.push(OUTCOME.forwardBare, row);
  }

  addThrow(row: number, error: unknown, kind: number = OUTCOME.threw): void {
    if (error instanceof Fatal || isOutOfMemory(error)) throw error;
    this.numbers.push(kind, row);
    this.traces.push(traceOf(error).slice(0, PLUGIN_LIMITS.logLineCharacters));
  }

  cut(numberCount: number, otherCount: number): void {
    this.numbers.length = numberCount;
    this.others.length = otherCount;
  }

  private addSlot(slot: PluginSlot, value: unknown): void {
    if (!slot.list) return this.addValue(slot, value);
    const members = value ?? (slot.optional ? [] : undefined);
    if (!Array.isArray(members) && !ArrayBuffer.isView(members)) throw new TypeError(`"${slot.name}" must be an array`);
    const { numbers } = this;
    const { length } = members as unknown[];
    const areNumbers = slot.type === 'number';
    numbers.push(length);
    for (let i = 0; i < length; i++) {
      const member = (members as unknown[])[i];
      if (areNumbers && typeof member === 'number') numbers.push(member);
      else this.addValue(slot, member);
    }
  }

  private addValue(slot: PluginSlot, value: unknown): void {
    const isMissing = value === undefined || value === null;
    if (isMissing ? !slot.optional && !slot.list : !FITS[slot.type](value)) {
      throw new TypeError(
        `"${slot.name}" is declared as ${slot.type}, but is ${(typeof value === 'string' ? JSON.stringify(value) : shown(value)).slice(0, 60)}`,
      );
    }
    if (isNumeric(slot)) this.numbers.push(isMissing ? NaN : (value as number));
    else if (isMissing) this.others.push(null);
    else
      this.others.push(
        slot.type === 'item' ? JSON.stringify(value) : typeof value === 'bigint' ? String(value) : value,
      );
  }
}
