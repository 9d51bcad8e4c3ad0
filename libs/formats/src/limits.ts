export const MEGABYTE = 2 ** 20;

export const INPUT_LIMITS = {
  itemBytes: 64 * MEGABYTE,
  nesting: 200,
  /** Each value costs far more memory than its bytes, so the limit on an item's bytes is not enough. */
  valuesPerItem: 1_000_000,
  /** A distinct name costs even more memory than a value. */
  namesPerItem: 100_000,
  /** Comments and empty rows before a table's first rows are held until those show its layout. */
  linesBeforeRows: 100_000,
};

/** The limit on an item's bytes, as messages give it. */
export const ITEM_SIZE = `${INPUT_LIMITS.itemBytes / MEGABYTE} MB`;
export const ITEM_TOO_LARGE = `the item that starts here is larger than the limit of ${ITEM_SIZE}, or is never closed.`;
export const TOO_MANY_CELLS = `this row has more than ${INPUT_LIMITS.valuesPerItem} values.`;

const VALUES_PER_BYTE_MAX = 8;
const FREE_VALUES = 64;

export const TOO_DENSE = `has more than ${VALUES_PER_BYTE_MAX} values for each of its bytes`;

/** Bounds the work per byte. Binary values can take no bytes or share them, so a tiny input could hold millions. */
export function isTooDense(values: number, bytes: number): boolean {
  return values > FREE_VALUES + VALUES_PER_BYTE_MAX * bytes;
}
