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

export const ITEM_TOO_LARGE = `the item that starts here is larger than the limit of ${INPUT_LIMITS.itemBytes / MEGABYTE} MB, or is never closed.`;
