import { statfsSync } from 'node:fs';
import { DiskFull } from '#common';
import type { LogTables } from './log-tables.js';

/** The disk space that a write must leave free. Items stop first, so that results, metastore and deletions go on. */
export const DISK_MARGINS = { itemBytes: 64 * 2 ** 20, resultBytes: 32 * 2 ** 20 };

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/** Reserves disk space for a write. Throws DiskFull unless the margin stays free. */
export type ReserveSpace = (bytes: number, marginBytes: number) => void;

/** Runs the log's transactions, and keeps them from filling the disk. */
export class DiskSpace {
  /** The bytes that are reserved for writes which the file system doesn't count yet. */
  #promisedBytes = 0;

  constructor(
    private readonly folder: string,
    private readonly store: LogTables,
  ) {}

  async transact<Result>(change: (reserve: ReserveSpace) => Result): Promise<Result> {
    let reserved = 0;
    const reserve: ReserveSpace = (bytes, marginBytes) => {
      const lacking = this.#promisedBytes + bytes + marginBytes - freeBytes(this.folder);
      if (lacking > 0 && lacking > this.store.reusableBytes()) throw new DiskFull();
      this.#promisedBytes += bytes;
      reserved += bytes;
    };
    try {
      return await this.store.transact(() => change(reserve));
    } finally {
      this.#promisedBytes -= reserved;
    }
  }
}
