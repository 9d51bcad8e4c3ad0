import { availableParallelism } from 'node:os';
import { performance } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A thread collects garbage if it was mostly idle for a period, and has grown this much since it last collected. */
const AT_REST = { periodMs: 200, utilizationMax: 0.2, growthBytes: 32 * 2 ** 20 };
/** For each `heapBytes` of objects, a thread must be idle two periods more, and grow by less than this in each. */
const LONGER_REST = { heapBytes: 32 * 2 ** 20, growthBytes: 2 ** 20 };
/** A thread with more objects than this doesn't collect at rest, since that would hold it up. */
const HEAP_BYTES_MAX = 192 * 2 ** 20;

/** A collection starts once a thread's new bulk Buffers reach `perHeapByte` times its heap, within these bounds. */
const BULK = { perHeapByte: 1.5, bytesLeast: 64 * 2 ** 20, bytesMost: 384 * 2 ** 20 };
/** A little more than the growth of ordinary Buffers at which V8 starts a collection. */
const BALLAST_BYTES = 66 * 2 ** 20;

/** A minor collection runs whenever this many bytes of Buffers have been used up. */
const SPENT_BYTES = 3 * 2 ** 20;

/** V8 shares a minor collection among this many threads. Without a core each, they spin while they wait. */
const HELPER_THREADS = 4;

let spentBytes = 0;
/** The bytes of bulk Buffers that this thread has had since it last asked for a collection. */
let bulkBytes = 0;
let collect: NodeJS.GCFunction | undefined;

/** Collects garbage now. A minor collection takes a fraction of a millisecond, and frees only young objects. */
export function collectGarbage(type: 'minor' | 'major' = 'major'): void {
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as NodeJS.GCFunction;
  }
  if (type === 'minor') return collect({ type });
  collect();
  bulkBytes = 0;
}

/**
 * Counts Buffers that are no longer needed. Work that leaves many Buffers but few objects behind causes no minor
 * collection by itself, so V8 would keep the Buffers until it next collects the whole heap.
 */
export function noteSpent(bytes: number): void {
  spentBytes += bytes;
  if (spentBytes < SPENT_BYTES) return;
  spentBytes = 0;
  collectGarbage('minor');
}

/**
 * Sets how much a heap may grow between two collections. Call it once in a process that streams much data. By itself,
 * V8 allows anything from a tenth of the heap, which Buffers use up at once, to three times its size.
 */
export function tuneGarbageCollection(growthPercent: number): void {
  setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
  // Otherwise a Buffer that has been freed counts until the next collection.
  setFlagsFromString('--no-concurrent-array-buffer-sweeping');
  if (availableParallelism() <= HELPER_THREADS) setFlagsFromString('--no-parallel-scavenge');
}

/** Counts a Buffer in shared memory, whose size V8 doesn't know, and triggers a collection when one is due. */
export function noteBulk(bytes: number): void {
  bulkBytes += bytes;
  if (bulkBytes < BULK.bytesLeast) return;
  if (bulkBytes < Math.min(BULK.bytesMost, BULK.perHeapByte * getHeapStatistics().used_heap_size)) return;
  bulkBytes = 0;
  // This allocation, which is never touched, starts V8's concurrent collection. `collectGarbage` would block.
  Buffer.allocUnsafeSlow(BALLAST_BYTES);
}

/** The size of this thread's objects and Buffers, garbage included. */
export function heldBytes(): number {
  const { used_heap_size: heapBytes, external_memory: bufferBytes } = getHeapStatistics();
  return heapBytes + bufferBytes + bulkBytes;
}

/** Collects when the thread is idle. V8 collects only on allocation, and would keep the last large job's garbage. */
export function collectGarbageAtRest(): void {
  let leastBytes = heldBytes();
  let lastBytes = leastBytes;
  let stillPeriods = 0;
  let start = performance.eventLoopUtilization();
  setInterval(() => {
    const isResting = performance.eventLoopUtilization(start).utilization < AT_REST.utilizationMax;
    const bytes = heldBytes();
    const heapBytes = getHeapStatistics().used_heap_size;
    stillPeriods = isResting && bytes < lastBytes + LONGER_REST.growthBytes ? stillPeriods + 1 : 0;
    leastBytes = Math.min(leastBytes, bytes);
    const hasRested = isResting && stillPeriods >= 2 * Math.floor(heapBytes / LONGER_REST.heapBytes);
    if (hasRested && bytes > leastBytes + AT_REST.growthBytes && heapBytes < HEAP_BYTES_MAX) {
      collectGarbage();
      leastBytes = heldBytes();
    }
    lastBytes = heldBytes();
    start = performance.eventLoopUtilization();
  }, AT_REST.periodMs).unref();
}
