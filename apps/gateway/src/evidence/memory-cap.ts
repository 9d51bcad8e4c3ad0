import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { resourceLimits } from 'node:worker_threads';
import { MEGABYTE } from '#formats';
import { outOfMemory } from './worker-protocol.js';

/** The Buffers that one collection frees are sure to have left the statistics only after the next. */
const COLLECTIONS = 2;

let collect: NodeJS.GCFunction | undefined;

function collectGarbage(): void {
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as NodeJS.GCFunction;
  }
  collect();
}

/**
 * Throws a Refusal if this worker thread holds more than its cap. V8 enforces the cap only on JavaScript objects, but
 * catalogues, a join's items and waiting windows are in Buffers.
 */
export function requireMemoryWithinCap(): void {
  const { maxOldGenerationSizeMb: megabytes = Infinity } = resourceLimits;
  for (let collections = 0; ; collections++) {
    const { used_heap_size: heapBytes, external_memory: bufferBytes } = getHeapStatistics();
    if (heapBytes + bufferBytes <= megabytes * MEGABYTE) return;
    if (collections === COLLECTIONS) throw outOfMemory(megabytes);
    collectGarbage();
  }
}
