import {
  ANY_NUMBER,
  formatNumeric,
  parseDouble,
  parseNumeric,
  toAtomic,
  unscaled,
  withAsciiMinus,
  type Digits,
  type Label,
  type Numeric,
  type ValueType,
} from '#batch';
import { isJsonNumber } from '../text/json-text.js';
import { scanUntil } from '../text/scans.js';
import { SystemsProfile } from './column-systems.js';
import { EXACT_BYTES_MAX } from './numbers.js';

/** A number of this length, with an exponent of up to two digits, is within the range of a double. */
const NUMBER_BYTES_MAX = 100;
const WHOLE = /^[+-]?\d+$/;
/** Matches names such as 007, and the degrees of a declination, as in -00. */
const LEADING_ZEROS = /^[+-]?0\d+$/;

/**
 * `real` is a number that is not written as a whole one. `long` is a whole number that a double would change.
 * `decimal` is a value that fits its declared decimal type.
 */
type Kind = 'text' | 'boolean' | 'whole' | 'long' | 'real' | 'decimal';

/** The type that a value has in its result's shape. */
export interface LeafType {
  readonly type: ValueType;
  readonly isDeclared: boolean;
  readonly isFloat: boolean;
  /** The digits of the type, if it is a decimal. */
  readonly decimal?: Digits;
}

const scanDigits = scanUntil((byte) => byte < 0x30 || byte > 0x39);

/** Whether a number has an exponent of three or more digits. The number must have a fraction or an exponent. */
function hasLongExponent(bytes: Buffer, end: number): boolean {
  let at = end - 1;
  while (bytes[at] >= 0x30 && bytes[at] <= 0x39) at--;
  return bytes[at] !== 0x2e && end - at > 3;
}

/** A summary of a column's values so far, which decides the types that can hold them. */
export class ColumnProfile {
  /** The first value of each kind. */
  readonly samples: Partial<Record<Kind, string>> = {};
  /** The range of the whole numbers. */
  min: Numeric = Infinity;
  max: Numeric = -Infinity;
  rowsWithValues = 0;
  isList = false;
  /** The lengths of the column's lists, among the results that have the column. */
  readonly lengths = new Set<number>();
  hasMissingMembers = false;
  hasUndeclaredValues = false;
  /** The query says that some values are numbers, but not of which type. */
  expectsNumbers = false;
  /** The types and declarations of the values. They also come from results in which the value is missing. */
  readonly valueTypes = new Set<ValueType>();
  readonly declared = new Set<string>();
  readonly units = new Set<string>();
  readonly ucds = new Set<string>();
  readonly systems = new SystemsProfile();

  addDeclaration(label: Label, columnType: string | undefined): void {
    const { unit, ucd } = label;
    this.systems.add(label);
    if (columnType === ANY_NUMBER) this.expectsNumbers = true;
    else if (columnType) this.declared.add(columnType);
    if (unit) this.units.add(unit);
    if (ucd) this.ucds.add(ucd);
  }

  /** Says what the values' declarations differ in, if that keeps them from sharing a column. */
  get disagreement(): string | undefined {
    const { frames, timeSystems } = this.systems;
    const declarations = { units: [...this.units], frames: [...frames], 'time systems': timeSystems };
    const mixed = Object.entries(declarations).find(([, names]) => names.length > 1);
    return mixed && `different ${mixed[0]}: ${mixed[1].join(' and ')}`;
  }

  /** Adds a value that is given as text. Returns false if it is a missing value. */
  add(bytes: Buffer, start: number, end: number, source: LeafType): boolean {
    if (start === end) return false;
    const kind = this.#quickKind(bytes, start, end, source) ?? this.#kind(bytes.toString('utf8', start, end), source);
    if (kind === undefined) return false;
    this.samples[kind] ??= bytes.toString('utf8', start, end);
    if (!source.isDeclared) this.hasUndeclaredValues = true;
    return true;
  }

  /** Adds a declared number that a double holds. */
  addNumber(value: number, isFloat: boolean): void {
    if (isFloat) this.samples.real ??= formatNumeric(value);
    else this.samples[this.#whole(value)] ??= formatNumeric(value);
  }

  /** Classifies the common cases without making a string. Returns undefined for the others. */
  #quickKind(bytes: Buffer, start: number, end: number, { type, isFloat, decimal }: LeafType): Kind | undefined {
    if (type === 'string') return 'text';
    if (type === 'boolean') return type;
    if (decimal && unscaled(bytes.toString('latin1', start, end), decimal) !== undefined) return 'decimal';
    if (type === 'quoted' || end - start > NUMBER_BYTES_MAX || !isJsonNumber(bytes, start, end)) return undefined;
    const isWhole = !isFloat && scanDigits(bytes, start + 1, end) === end;
    if (!isWhole) return isFloat || !hasLongExponent(bytes, end) ? 'real' : undefined;
    return end - start <= EXACT_BYTES_MAX
      ? this.#whole(parseDouble(bytes, start, end))
      : this.#whole(BigInt(bytes.toString('latin1', start, end)));
  }

  #kind(padded: string, { type, isFloat }: LeafType): Kind | undefined {
    if (toAtomic(padded, type) === undefined) return undefined;
    const text = withAsciiMinus(padded.trim());
    const value = type === 'quoted' ? undefined : parseNumeric(text);
    if (value === undefined || (type === 'untyped' && LEADING_ZEROS.test(text))) return 'text';
    if (!isFloat && WHOLE.test(text)) return this.#whole(Number.isSafeInteger(value) ? value : BigInt(text));
    if (isFloat) return 'real';
    // A name such as 2E4012 looks like a number, but is beyond the range of a double.
    const isOutOfRange = value === 0 ? /^[^e]*[1-9]/i.test(text) : !Number.isFinite(value) && /\d/.test(text);
    return isOutOfRange ? 'text' : 'real';
  }

  #whole(value: Numeric): Kind {
    if (Object.is(value, -0)) return 'real';
    if (value < this.min) this.min = value;
    if (value > this.max) this.max = value;
    if (typeof value === 'number') return 'whole';
    if (this.samples.long !== undefined) return 'long';
    // A computed double is written with the fewest digits that identify it, and zeros after them.
    const double = Number(value);
    const isKept = Number.isFinite(double) && (BigInt(double) === value || String(double) === String(value));
    return isKept ? 'whole' : 'long';
  }
}
