/** These limits keep backtests and "why" requests from using up a gateway's time or memory. See docs/limits.md. */
export const EVIDENCE_LIMITS = {
  items: 1_000_000,
  /** This many items are enough for the pass rate of a query that judges each item by itself. */
  defaultItems: 10_000,
  sampleResults: 1000,
  sampleMegabytes: 8,
  seconds: 20,
  threads: 4,
  /** The part of the gateway's memory that the threads divide among them. */
  memoryShare: 1 / 3,
  /** A thread gets this much however small the gateway's budget is, since it needs half of that to start. */
  threadMegabytesMin: 32,
  waitingPerOwner: 8,
  datasetMegabytes: 128,
};
