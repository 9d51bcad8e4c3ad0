import { MEGABYTE } from '#formats';

/**
 * A gateway's pools of threads. Work that can't be cut into short turns, such as decoding a sky map or choosing a
 * table's columns, goes to `bulk`, so that it never holds up the live items and results in the other two.
 */
export const POOLS = ['publishing', 'following', 'bulk'] as const;
export type PoolName = (typeof POOLS)[number];

/** A pool has at least two threads, so that one busy owner leaves a thread to the others. */
const THREADS_PER_POOL = { min: 2, max: 8 };
/** A pool gets a thread for each this many megabytes of its part of the budget. */
const THREAD_MEGABYTES = 256;
/**
 * The bounds of a thread's heap. The largest items need `forLargestItems`, and few heaps are full at once, so each may
 * have that much if the threads' whole share does. Below `min`, the cache of shapes alone could fill a heap.
 */
const HEAP_MEGABYTES = { min: 128, forLargestItems: 2048 };

interface Budget {
  readonly uploadBytes: number;
  readonly threadsPerPool: number;
  readonly heapMegabytes: number;
}

/** Divides the gateway's memory: a third each for the uploads that it holds, for the pools, and for backtests. */
export function budgetOf(memoryBytes: number): Budget {
  const thirdBytes = memoryBytes / 3;
  const poolMegabytes = thirdBytes / POOLS.length / MEGABYTE;
  const affordable = Math.floor(poolMegabytes / THREAD_MEGABYTES);
  const threadsPerPool = Math.min(THREADS_PER_POOL.max, Math.max(THREADS_PER_POOL.min, affordable));
  const heapMegabytes = Math.floor(
    Math.max(
      HEAP_MEGABYTES.min,
      Math.min(HEAP_MEGABYTES.forLargestItems, thirdBytes / MEGABYTE),
      poolMegabytes / threadsPerPool,
    ),
  );
  return { uploadBytes: thirdBytes, threadsPerPool, heapMegabytes };
}
