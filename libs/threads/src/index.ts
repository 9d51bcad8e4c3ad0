export { allocateBulk, concatBulk, unshared } from './bulk.js';
export { byReference, type Remote } from './channel.js';
export { ThreadEnded } from './errors.js';
export { collectGarbage, collectGarbageAtRest, heldBytes, tuneGarbageCollection, noteSpent } from './garbage.js';
export { serveParent, Thread, type ThreadSettings } from './thread.js';
export { ThreadPool } from './thread-pool.js';
