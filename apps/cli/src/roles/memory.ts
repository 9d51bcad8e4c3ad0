import { totalmem } from 'node:os';
import { MEGABYTE } from '#formats';

export interface MemoryOptions {
  readonly memoryMegabytes?: number;
}

/** How an embedded hub divides its memory. The peers hold the queries' state, and the gateway only passing data. */
export const EMBEDDED_MEMORY_SHARES = { peers: 0.7, gateway: 0.3 };

/** The process's memory budget. By default it is half of the machine's memory, or of a container's limit. */
export function memoryBytesOf({ memoryMegabytes }: MemoryOptions): number {
  if (memoryMegabytes !== undefined) return memoryMegabytes * MEGABYTE;
  return Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2;
}
