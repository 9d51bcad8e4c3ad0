import { isNumeric, roundedToFloat32, textOf, type Atomic, type Numeric } from '#batch';
import { compareValues, equalityKeys, toNumeric, type EqualityKey } from './compare.js';
import { ambiguityOf, readDate } from './dates.js';
import { ValueError } from './definition.js';

/** Rounds a query's constant to 32 bits if the value that it is compared with has them, as numpy and DuckDB do. */
export function constantBeside(constant: Atomic, value: Atomic): Atomic {
  if (typeof value !== 'object' || value.type !== 'float32') return constant;
  const number = typeof constant === 'string' ? toNumeric(constant) : constant;
  return isNumeric(number) ? roundedToFloat32(Number(number)) : constant;
}

/** A constant in JSON. That has no whole numbers beyond 2^53, so those are stored as their digits. */
type StoredConstant = string | number | { readonly digits: string };

export function encodeConstants(constants: readonly (string | Numeric)[]): string {
  return JSON.stringify(constants.map((value) => (typeof value === 'bigint' ? { digits: String(value) } : value)));
}

export function decodeConstants(json: string): (string | Numeric)[] {
  return (JSON.parse(json) as StoredConstant[]).map((value) =>
    typeof value === 'object' ? BigInt(value.digits) : value,
  );
}

/** The strings or the numbers of a long `IN` list, hashed so that a test needn't go through them all. */
export class ConstantSet {
  readonly #byKey = new Map<EqualityKey, (string | Numeric)[]>();
  readonly #hasNumbers: boolean;
  readonly #hasDates: boolean;

  constructor(constants: readonly (string | Numeric)[]) {
    this.#hasNumbers = constants.some(isNumeric);
    this.#hasDates = constants.some((constant) => typeof readDate(constant) === 'number');
    for (const constant of constants) {
      const keys = [constant, constantBeside(constant, { type: 'float32', number: 0 })].flatMap(equalityKeys);
      for (const key of new Set(keys)) {
        const others = this.#byKey.get(key);
        if (others) others.push(constant);
        else this.#byKey.set(key, [constant]);
      }
    }
  }

  /** Returns undefined for no values. Throws a ValueError if no value can be compared with the constants. */
  includesAny(values: readonly Atomic[]): boolean | undefined {
    if (values.some((value) => this.#includes(value))) return true;
    const faults = values.map((value) => this.#faultOf(value));
    if (faults.includes(undefined)) return false;
    if (faults.length > 0) throw faults[0] as ValueError;
    return undefined;
  }

  #includes(value: Atomic): boolean {
    return equalityKeys(value).some((key) =>
      this.#byKey.get(key)?.some((constant) => compareValues(value, constantBeside(constant, value), true) === 0),
    );
  }

  #faultOf(value: Atomic): ValueError | undefined {
    if (this.#hasNumbers && toNumeric(value) === undefined) return new ValueError(`"${textOf(value)}" is no number`);
    return this.#hasDates && readDate(value) === 'ambiguous' ? ambiguityOf(value) : undefined;
  }
}
