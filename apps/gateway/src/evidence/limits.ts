/** What keeps backtests and "why" from stalling a gateway or taking its memory. See docs/limits.md. */
export const EVIDENCE_LIMITS = {
  items: 1_000_000,
  /** Enough for the pass rate of a query that judges each item by itself. */
  defaultItems: 10_000,
  sampleResults: 1000,
  sampleMegabytes: 8,
  seconds: 20,
  atOnce: 4,
  datasetMegabytes: 128,
};
