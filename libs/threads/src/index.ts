export { byReference, type Remote } from './channel.js';
export { ThreadEnded, type ErrorClass } from './errors.js';
export { serveParent, Thread, type ThreadSettings } from './thread.js';
export { ThreadPool } from './thread-pool.js';
