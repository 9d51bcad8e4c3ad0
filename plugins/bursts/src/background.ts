/** The counts of the latest bins outside bursts. It is plain data, so that it can be kept in `state`. */
export interface Background {
  /** How many bins it has been given. */
  bins: number;
  /** Only those with counts, oldest first, so that empty bins cost nothing. */
  readonly filled: [position: number, counts: number][];
  counts: number;
}

/** The first bin doesn't count, since the observation may have begun in the middle of it. */
export function newBackground(): Background {
  return { bins: -1, filled: [], counts: 0 };
}

/** Forgets all but the latest `length` bins. */
export function addEmptyBins(background: Background, bins: number, length: number): void {
  const { filled } = background;
  background.bins += bins;
  while (filled.length > 0 && filled[0][0] < background.bins - length) {
    background.counts -= filled[0][1];
    filled.shift();
  }
}

export function addBin(background: Background, counts: number, length: number): void {
  background.filled.push([background.bins, counts]);
  background.counts += counts;
  addEmptyBins(background, 1, length);
}
