import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A thread that has rested for most of a period, and has grown by so much since its last collection, collects. */
const AT_REST = { periodMs: 200, utilizationMax: 0.2, growthBytes: 32 * 2 ** 20 };
/** With more objects, a collection would hold the thread up. */
const HEAP_BYTES_MAX = 192 * 2 ** 20;

let collect: NodeJS.GCFunction | undefined;

/** A minor collection takes a fraction of a millisecond, and frees only what is new. */
export function collectGarbage(type: 'minor' | 'major' = 'major'): void {
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as NodeJS.GCFunction;
  }
  if (type === 'minor') collect({ type });
  else collect();
}

/** This thread's objects and Buffers, garbage included. */
export function heldBytes(): number {
  const { used_heap_size: heapBytes, external_memory: bufferBytes } = getHeapStatistics();
  return heapBytes + bufferBytes;
}

/** V8 collects only while a thread allocates, so each thread would keep what its last large job has left behind. */
export function collectGarbageAtRest(): void {
  let leastBytes = heldBytes();
  let start = performance.eventLoopUtilization();
  setInterval(() => {
    const { utilization } = performance.eventLoopUtilization(start);
    const bytes = heldBytes();
    leastBytes = Math.min(leastBytes, bytes);
    const isDue = utilization < AT_REST.utilizationMax && bytes > leastBytes + AT_REST.growthBytes;
    if (isDue && getHeapStatistics().used_heap_size < HEAP_BYTES_MAX) {
      collectGarbage();
      leastBytes = heldBytes();
    }
    start = performance.eventLoopUtilization();
  }, AT_REST.periodMs).unref();
}
