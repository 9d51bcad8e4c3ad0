import { MEGABYTE } from '../limits.js';

export const REGION_LIMITS = { bytes: 128 * MEGABYTE, cells: 3_000_000 };

/** A fault in a region's file. The reader adds which file. */
export class RegionError extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

export function checkCellCount(count: number): void {
  if (count > REGION_LIMITS.cells) throw new RegionError(`a region can have at most ${REGION_LIMITS.cells} cells.`);
}
