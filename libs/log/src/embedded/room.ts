import { statfsSync } from 'node:fs';
import { DiskFull } from '#common';
import type { Store } from './store.js';

/** What a write must leave free. Items stop first, so that their results, the catalogue and deletions can go on. */
export const DISK_MARGINS = { itemBytes: 64 * 2 ** 20, resultBytes: 32 * 2 ** 20 };

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/** Throws DiskFull unless the bytes leave the margin free. */
export type Take = (bytes: number, marginBytes: number) => void;

/** The space that the log can still use. */
export class Room {
  /** Granted to writes that the disk doesn't show yet. */
  #promisedBytes = 0;

  constructor(
    private readonly folder: string,
    private readonly store: Store,
  ) {}

  async transact<Result>(change: (reserve: Take) => Result): Promise<Result> {
    let reserved = 0;
    const reserve: Take = (bytes, marginBytes) => {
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
