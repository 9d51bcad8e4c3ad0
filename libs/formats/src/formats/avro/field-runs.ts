import { compileQuickPass, isQuick, QUICK_FIELDS_MAX, type QuickPass, type TypeStructure } from './quick-pass.js';

/** Compiling a run takes about as long as passing over it this many times. */
const PASSES_BEFORE_COMPILING = 200;

/** Consecutive fields of a record: either some that compiled code can pass over, or one that it can't. */
export class FieldRun<Type extends TypeStructure> {
  #passesLeft: number;
  #quickPass: QuickPass | undefined;

  constructor(readonly fields: readonly Type[]) {
    this.#passesLeft = isQuick(fields[0]) ? PASSES_BEFORE_COMPILING : Infinity;
  }

  /** Returns where the run ends, or -1 if its fields have to be passed one by one. */
  passQuickly(bytes: Buffer, at: number): number {
    if (this.#quickPass) return this.#quickPass(bytes, at);
    if (--this.#passesLeft === 0) this.#quickPass = compileQuickPass(this.fields);
    return -1;
  }
}

export function divideIntoRuns<Type extends TypeStructure>(fields: readonly Type[]): FieldRun<Type>[] {
  const groups: Type[][] = [];
  for (const field of fields) {
    const last = groups.at(-1);
    if (last && last.length < QUICK_FIELDS_MAX && isQuick(last[0]) && isQuick(field)) last.push(field);
    else groups.push([field]);
  }
  return groups.map((group) => new FieldRun(group));
}
