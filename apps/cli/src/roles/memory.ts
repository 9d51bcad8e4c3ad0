import { totalmem } from 'node:os';
import { MEGABYTE } from '#formats';

export interface MemoryOptions {
  readonly memoryMegabytes?: number;
}

/** In one process, the peers hold the queries' state, and the gateway only what passes through it. */
export const EMBEDDED_MEMORY_SHARES = { peers: 0.7, gateway: 0.3 };

/** The process's budget. A container's limit counts as the machine's memory. */
export function memoryBytesOf({ memoryMegabytes }: MemoryOptions): number {
  if (memoryMegabytes !== undefined) return memoryMegabytes * MEGABYTE;
  return Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2;
}
