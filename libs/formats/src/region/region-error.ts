import { MEGABYTE } from '../limits.js';

export const REGION_LIMITS = { bytes: 128 * MEGABYTE, cells: 3_000_000 };

export const FLAT_MAP_LIMITS = {
  /** The limit on the unzipped size. The map is streamed, so this bounds only the time. */
  bytes: 2048 * MEGABYTE,
  /** This many runs are enough for any map of NSIDE 512. */
  runs: 12 * 512 ** 2,
  side: 8192,
  /** A whole map in rings is held in memory to be reordered, at 8 bytes a pixel. */
  ringSide: 1024,
};

export const NOT_OF_SKY = 'this MOC covers times or frequencies. A region covers the sky alone.';

/** Thrown for a fault in a region's file. The reader catches it and adds the file's name. */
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
