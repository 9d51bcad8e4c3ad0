export { byReference, type Remote } from './channel.js';
export { ThreadEnded, type ErrorClass } from './errors.js';
export { collectGarbage, collectGarbageAtRest, heldBytes } from './garbage.js';
export { serveParent, Thread, type ThreadSettings } from './thread.js';
export { ThreadPool } from './thread-pool.js';
