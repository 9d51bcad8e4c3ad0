import { resourceLimits } from 'node:worker_threads';
import { MEGABYTE } from '#formats';
import { collectGarbage, heldBytes } from '#threads';
import { outOfMemory } from './worker-protocol.js';

/** It takes two garbage collections before freed Buffers are sure to have left the memory statistics. */
const COLLECTIONS = 2;

/**
 * Throws a Refusal if this worker thread holds more than its cap. V8 enforces the cap only on JavaScript objects, but
 * catalogues, a join's items and waiting windows are in Buffers.
 */
export function requireMemoryWithinCap(): void {
  const { maxOldGenerationSizeMb: megabytes = Infinity } = resourceLimits;
  for (let collections = 0; ; collections++) {
    if (heldBytes() <= megabytes * MEGABYTE) return;
    if (collections === COLLECTIONS) throw outOfMemory(megabytes);
    collectGarbage();
  }
}
