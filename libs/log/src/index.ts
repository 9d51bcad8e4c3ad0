export { EmbeddedLog } from './embedded/embedded-log.js';
export { DISK_MARGINS, freeBytes } from './embedded/disk-space.js';
export * from './log.js';
export type { LastResults } from './kafka/results/migrate-results.js';
export { SitesLog } from './kafka/sites-log.js';
