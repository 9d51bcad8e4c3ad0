export { describeProblem, type Problem } from './problems.js';
export type { Awaitable } from './operator.js';
export { QueryRunner } from './query-runner.js';
export { SieveRunner } from './sieve/sieve-runner.js';
export type { StateEntries } from './state.js';
export { requireKnownPaths, unseenPathWarnings } from './unknown-paths.js';
export { compileKey } from './key.js';
