import { compileQuickPass, isQuick, QUICK_FIELDS_MAX, type QuickPass } from './quick-pass.js';
import type { AvroType } from './types.js';

/** Compiling a run takes about as long as passing over it this many times. */
const PASSES_BEFORE_COMPILING = 200;
/** Each choice of wanted fields divides a record at other places. Past this many ranges, the cache is cleared. */
const STRETCHES_MAX = 256;

/** Consecutive fields of a record: either some that compiled code can pass over, or one that it can't. */
export class FieldRun {
  #passesLeft: number;
  #quickPass: QuickPass | undefined;

  constructor(readonly fields: readonly AvroType[]) {
    this.#passesLeft = isQuick(fields[0]) ? PASSES_BEFORE_COMPILING : Infinity;
  }

  /** Returns where the run ends, or -1 if its fields have to be passed one by one. */
  passQuickly(bytes: Buffer, at: number): number {
    if (this.#quickPass) return this.#quickPass(bytes, at);
    if (--this.#passesLeft === 0) this.#quickPass = compileQuickPass(this.fields);
    return -1;
  }
}

function divide(fields: readonly AvroType[]): FieldRun[] {
  const groups: AvroType[][] = [];
  for (const field of fields) {
    const last = groups.at(-1);
    if (last && last.length < QUICK_FIELDS_MAX && isQuick(last[0]) && isQuick(field)) last.push(field);
    else groups.push([field]);
  }
  return groups.map((group) => new FieldRun(group));
}

/** Returns the runs of a record's fields from `from` up to `to`. */
export function runsOf(record: AvroType, from: number, to: number): readonly FieldRun[] {
  const known = (record.runs ??= new Map<number, readonly FieldRun[]>());
  const key = from * (record.parts.length + 1) + to;
  let runs = known.get(key);
  if (runs === undefined) {
    if (known.size >= STRETCHES_MAX) known.clear();
    runs = divide(record.parts.slice(from, to));
    known.set(key, runs);
  }
  return runs;
}
