const VALUES_PER_BYTE_MAX = 8;
const FREE_VALUES = 64;

export const TOO_DENSE = `has more than ${VALUES_PER_BYTE_MAX} values for each of its bytes`;

/** Bounds the work per byte. Binary values can take no bytes or share them, so a tiny input could hold millions. */
export function isTooDense(values: number, bytes: number): boolean {
  return values > FREE_VALUES + VALUES_PER_BYTE_MAX * bytes;
}
