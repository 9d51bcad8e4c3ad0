import { availableParallelism } from 'node:os';
import { performance } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A thread that has rested for most of a period, and has grown by so much since its last collection, collects. */
const AT_REST = { periodMs: 200, utilizationMax: 0.2, growthBytes: 32 * 2 ** 20 };
/** A thread rests two periods more for each so many bytes of objects, and in each it must grow by less than `growthBytes`. */
const LONGER_REST = { heapBytes: 32 * 2 ** 20, growthBytes: 2 ** 20 };
/** With more objects, a collection would hold the thread up. */
const HEAP_BYTES_MAX = 192 * 2 ** 20;

/** A collection starts once a thread has had so many times its objects' size in bulk Buffers, within these bounds. */
const BULK = { perHeapByte: 1.5, bytesLeast: 64 * 2 ** 20, bytesMost: 384 * 2 ** 20 };
/** A little more than the growth of ordinary Buffers at which V8 starts a collection. */
const BALLAST_BYTES = 66 * 2 ** 20;

/** Buffers that have been used once are freed after so many bytes. */
const SPENT_BYTES = 3 * 2 ** 20;

/** V8 shares a minor collection with so many threads. Without a core for each, they spin while they wait for each other. */
const HELPER_THREADS = 4;

let spentBytes = 0;
/** The bulk Buffers that this thread has had since the last collection that it has asked for. */
let bulkBytes = 0;
let collect: NodeJS.GCFunction | undefined;

/** A minor collection takes a fraction of a millisecond, and frees only what is new. */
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
 * Counts Buffers that are no longer needed. Work that leaves those behind and few objects brings on no minor collection by
 * itself, so V8 would keep them until it goes through the whole heap.
 */
export function noteSpent(bytes: number): void {
  spentBytes += bytes;
  if (spentBytes < SPENT_BYTES) return;
  spentBytes = 0;
  collectGarbage('minor');
}

/**
 * Call it once in a process that streams much data, with how much a heap may grow between two collections. By itself V8
 * allows from a tenth, which Buffers use up at once, to three times its size.
 */
export function tuneGarbageCollection(growthPercent: number): void {
  setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
  // Otherwise a Buffer that has been freed counts until the next collection.
  setFlagsFromString('--no-concurrent-array-buffer-sweeping');
  if (availableParallelism() <= HELPER_THREADS) setFlagsFromString('--no-parallel-scavenge');
}

/** Counts a Buffer that V8 doesn't know the size of. */
export function noteBulk(bytes: number): void {
  bulkBytes += bytes;
  if (bulkBytes < BULK.bytesLeast) return;
  if (bulkBytes < Math.min(BULK.bytesMost, BULK.perHeapByte * getHeapStatistics().used_heap_size)) return;
  bulkBytes = 0;
  // `collectGarbage` would stop the thread until it is done, while V8's own runs beside the work. The ballast is never touched.
  Buffer.allocUnsafeSlow(BALLAST_BYTES);
}

/** This thread's objects and Buffers, garbage included. */
export function heldBytes(): number {
  const { used_heap_size: heapBytes, external_memory: bufferBytes } = getHeapStatistics();
  return heapBytes + bufferBytes + bulkBytes;
}

/** V8 collects only while a thread allocates, so each thread would keep what its last large job has left behind. */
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
