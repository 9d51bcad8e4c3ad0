export { Catalog, CATALOG_ROWS_MAX } from './datasets/catalog.js';
export { hasState } from './corrections.js';
export { Datasets, NO_DATASETS, type Dataset } from './datasets/datasets.js';
export { requireDatasets, type DatasetContent } from './datasets/require-datasets.js';
export { describeProblem, type Problem } from './problems.js';
export { NO_ROW_NUMBERS, type Awaitable } from './operator.js';
export { QueryIndex } from './predicates/query-index.js';
export { QueryRunner, type FiniteInput } from './query-runner.js';
export { Results, type ResultCallback } from './route.js';
export type { SpillStore } from './window/spill.js';
export { SieveRunner } from './sieve/sieve-runner.js';
export type { StateEntries } from './state.js';
export {
  requireKnownPaths,
  requireOneSpelling,
  requireResultPath,
  requireUnambiguousPaths,
  resultFieldsOf,
  unseenPathWarnings,
} from './unknown-paths.js';
export { traceItem, type Condition } from './why/trace-item.js';
export { compileKey, compileTexts } from './key.js';
