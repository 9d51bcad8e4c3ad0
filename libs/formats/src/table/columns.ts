import { ANY_NUMBER, commonType, decimalType, digitsOfDecimal, isNumberType, type Digits } from '#batch';
import type { ColumnSystems } from './column-systems.js';
import type { NumberType } from './numbers.js';
import type { ColumnProfile } from './profile.js';

type Range = readonly [min: bigint, max: bigint];

const signed = (bits: bigint): Range => [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
const unsigned = (bits: bigint): Range => [0n, 2n ** bits - 1n];

/** The range of each integer type, from the narrowest to the widest. */
const RANGES = {
  int8: signed(8n),
  uint8: unsigned(8n),
  int16: signed(16n),
  uint16: unsigned(16n),
  int32: signed(32n),
  uint32: unsigned(32n),
  int64: signed(64n),
  uint64: unsigned(64n),
};
const INTEGER_TYPES = Object.keys(RANGES) as IntegerType[];
const TYPES: readonly OutputType[] = [...INTEGER_TYPES, 'float32', 'float64', 'boolean', 'string'];

/** In live results, a copied whole number this large is taken for an id. Fractions may follow a smaller one. */
const LIVE_ID_MIN = 1e9;
const SAMPLE_CHARACTERS_MAX = 40;

type IntegerType = keyof typeof RANGES;
export type OutputType = NumberType | 'boolean' | 'string';

/** What a column's cells are like, whatever their type. */
interface CellLayout {
  readonly isList: boolean;
  /** The length of each row's list, if all are equal. It is never 1, which readers would take for a single value. */
  readonly fixedLength?: number;
  /** Whether a value may be missing or, in a column of lists, a member. */
  readonly hasMissing: boolean;
}

export interface OutputColumn extends CellLayout, ColumnSystems {
  readonly path: string;
  readonly type: OutputType;
  /** The whole number that stands for a missing one. No value equals it. */
  readonly blank?: bigint;
  /** The column's texts are bytes in base64. */
  readonly isBase64: boolean;
  /** The column's texts are decimals with these digits, which are more than a double holds. */
  readonly decimal?: Digits;
  readonly unit?: string;
  readonly ucd?: string;
}

/** Says how a format stores an integer type: as it is, with a blank for missing values, or not at all. */
export type IntegerStorage = (type: IntegerType, layout: CellLayout) => 'plain' | 'blanked' | undefined;

function only<Value>(values: ReadonlySet<Value>): Value | undefined {
  return values.size === 1 ? [...values][0] : undefined;
}

function isInteger(type: OutputType): type is IntegerType {
  return type in RANGES;
}

/** Returns the type that all values are declared to have, if there is one. */
function declaredName({ declared, hasUndeclaredValues }: ColumnProfile): string | undefined {
  return hasUndeclaredValues ? undefined : only(declared);
}

function declaredType(profile: ColumnProfile): OutputType | undefined {
  const name = declaredName(profile);
  return name === 'bytes' || digitsOfDecimal(name) ? 'string' : TYPES.find((type) => type === name);
}

/** Returns the digits of the decimal type that all values have and fit, if there is one. */
function decimalOf(profile: ColumnProfile): Digits | undefined {
  const digits = digitsOfDecimal(declaredName(profile));
  const allFit = Object.keys(profile.samples).every((kind) => kind === 'decimal');
  return allFit ? digits : undefined;
}

/** Returns a value of the column that the type can't hold, if there is one. */
function misfit(profile: ColumnProfile, type: OutputType, blank?: bigint): string | undefined {
  const { text, boolean, whole, long, real, decimal } = profile.samples;
  if (type === 'string') return undefined;
  if (decimal !== undefined) return decimal;
  if (type === 'boolean') return text ?? whole ?? long ?? real;
  if (!isInteger(type)) return text ?? boolean ?? long;
  const { min, max } = profile;
  const [least, most] = RANGES[type];
  const outside = min < least + BigInt(blank === least) ? min : max > most - BigInt(blank === most) ? max : undefined;
  return text ?? boolean ?? real ?? outside?.toString();
}

/** Returns the types to try for values that have no declared type. */
function likelyTypes(
  { samples, valueTypes, declared, expectsNumbers, min, max }: ColumnProfile,
  isLive: boolean,
): OutputType[] {
  const idMin = expectsNumbers ? Number.MAX_SAFE_INTEGER : LIVE_ID_MIN;
  const isSmall = min > -idMin && max < idMin;
  if (samples.whole ?? samples.long) return isLive && isSmall ? ['float64'] : ['int64', 'uint64', 'float64'];
  if (Object.keys(samples).length > 0) return ['float64', 'boolean'];
  if (valueTypes.has('boolean')) return ['boolean'];
  if (expectsNumbers || declared.size > 1)
    return isNumberType([ANY_NUMBER, ...declared].reduce(commonType)) ? ['float64'] : [];
  // Without a value to go by, only text is sure to hold those that follow.
  return isLive || valueTypes.has('string') || valueTypes.has('quoted') ? [] : ['float64'];
}

/** Picks the format's narrowest type that holds the column's type, or else its values. Text is the last resort. */
function storedInteger(
  own: IntegerType,
  profile: ColumnProfile,
  isLive: boolean,
  storage: (type: IntegerType) => ReturnType<IntegerStorage>,
): Pick<OutputColumn, 'type' | 'blank'> {
  const [least, most] = RANGES[own];
  const wider = INTEGER_TYPES.filter((type) => RANGES[type][0] <= least && RANGES[type][1] >= most);
  for (const type of [...wider, 'int64' as const]) {
    const way = misfit(profile, type) === undefined ? storage(type) : undefined;
    if (way === 'plain') return { type };
    const [min, max] = isLive && type !== 'int64' ? [least, most] : [profile.min, profile.max];
    const blank = RANGES[type][0] < min ? RANGES[type][0] : RANGES[type][1] > max ? RANGES[type][1] : undefined;
    if (way === 'blanked' && blank !== undefined) return { type, blank };
  }
  return { type: profile.min >= -(2 ** 53) && profile.max <= 2 ** 53 ? 'float64' : 'string' };
}

function layoutOf({ isList, lengths, rowsWithValues, hasMissingMembers }: ColumnProfile, rowCount: number): CellLayout {
  const isFull = rowsWithValues === rowCount;
  const length = only(lengths) ?? 0;
  return {
    isList,
    fixedLength: isFull && length > 1 ? length : undefined,
    hasMissing: isList ? hasMissingMembers : !isFull,
  };
}

/** Chooses a column that holds all values so far. In live results, it leaves as much room as it can for more. */
export function chooseColumn(
  path: string,
  profile: ColumnProfile,
  { rowCount, isLive, storage }: { rowCount: number; isLive: boolean; storage: IntegerStorage },
): OutputColumn {
  const layout = isLive ? { isList: profile.isList, hasMissing: true } : layoutOf(profile, rowCount);
  const candidates = [declaredType(profile) ?? [], likelyTypes(profile, isLive)].flat();
  const type = candidates.find((candidate) => misfit(profile, candidate) === undefined) ?? 'string';
  const stored = isInteger(type) ? storedInteger(type, profile, isLive, (other) => storage(other, layout)) : { type };
  return {
    path,
    ...layout,
    ...stored,
    isBase64: declaredName(profile) === 'bytes',
    decimal: decimalOf(profile),
    unit: only(profile.units),
    ucd: only(profile.ucds),
    ...profile.systems.agreed(),
  };
}

/** Whether each row has one text, which can then stand for any value. */
export function isPlainText({ type, isList, isBase64, decimal }: OutputColumn): boolean {
  return type === 'string' && !isList && !isBase64 && !decimal;
}

/** Says why the values no longer fit a column that was chosen earlier, or returns undefined if they still do. */
export function describeMismatch(column: OutputColumn, profile: ColumnProfile): string | undefined {
  const { type, blank, isList, isBase64, decimal } = column;
  if (profile.isList && !isList && !isPlainText(column)) return 'is a list, where the first results had single values';
  if (decimal && !decimalOf(profile)) return `doesn't fit the type ${decimalType(decimal)} of the first results`;
  const value = misfit(profile, type, blank)?.slice(0, SAMPLE_CHARACTERS_MAX);
  if (value !== undefined) return `is "${value}", which doesn't fit the type ${type} of the first results`;
  const needed = isBase64 ? 'bytes' : type === 'float32' ? type : undefined;
  return needed && declaredName(profile) !== needed
    ? `is not of the type ${needed}, as the first results were`
    : undefined;
}
