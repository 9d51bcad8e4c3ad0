const VALUES_PER_BYTE_MAX = 8;
const FREE_VALUES = 64;

export const TOO_DENSE = `has more than ${VALUES_PER_BYTE_MAX} values for each of its bytes`;

/** Binary formats have values that take no bytes, or share them, so a few bytes could stand for any amount of work. */
export function isTooDense(values: number, bytes: number): boolean {
  return values > FREE_VALUES + VALUES_PER_BYTE_MAX * bytes;
}
