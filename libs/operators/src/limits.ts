/** The limits that keep one query from stalling a shared server or taking its memory. See docs/limits.md. */
export const RUN_LIMITS = {
  stepsPerItem: 10_000_000,
  stepsPerBatch: 30_000_000,
  /** A stage that reads a catalogue lets others run after this many items, and then gets a batch's steps anew. */
  itemsBetweenYields: 128,
  stepsAcrossYields: 1_000_000_000,
  resultMegabytes: 256,
  joinMegabytes: 256,
  windowKeys: 1_000_000,
  windowValues: 10_000_000,
  collectedCharacters: 6_000_000,
  /** A time window keeps its newest closed windows, within all three of these, for late items to correct. */
  closedWindows: 10_000,
  closedWindowValues: 1_000_000,
  closedWindowCharacters: 2_000_000,
  /** Corrected rows wait for no more late items than this, in case the clock stands still. */
  lateItemsPerCorrection: 1000,
  /** Over finite input, the windows behind the clock are spilled whenever the held values have grown by this much. */
  spillValues: 65_536,
  /** The most that the windows over finite input may hold if there is no disk to spill to. */
  spillMegabytes: 256,
};
