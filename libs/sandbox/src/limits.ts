const MEGABYTE = 2 ** 20;

/** See docs/limits.md. */
export const PLUGIN_LIMITS = {
  packedBytes: 4 * MEGABYTE,
  unpackedBytes: 32 * MEGABYTE,
  packageEntries: 1000,
  manifestBytes: MEGABYTE / 4,
  /** These two limits are for one item or call. */
  outputs: 100_000,
  outputBytes: 32 * MEGABYTE,
  /** These two limits are for one batch of items. */
  batchOutputs: 2_000_000,
  batchOutputBytes: 256 * MEGABYTE,
  stateBytes: 64 * MEGABYTE,
  parts: 256,
  logLinesPerJob: 100,
  logLineCharacters: 2000,
};

export function inMegabytes(bytes: number): string {
  return `${bytes / MEGABYTE} MB`;
}
