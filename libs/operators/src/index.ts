export { describeProblem, type Problem } from './problems.js';
export { QueryRunner } from './query-runner.js';
export type { StateEntries } from './state.js';
export { requireKnownPaths, unseenPathWarnings } from './unknown-paths.js';
export { compileKey } from './key.js';
