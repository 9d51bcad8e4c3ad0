import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import type { AfterQueryEvent, BeforeQueryEvent, EntitySubscriberInterface } from 'typeorm';
import { DiskFull } from '#common';
import { Refusal } from '#control';
import { DISK_MARGINS, freeBytes } from '#log';

/** The room that must stay free. Postgres stops if it can't write its own log, which grows by 16 MB at a time. */
const MARGIN_BYTES = 20 * 2 ** 20;
const SPARE_BYTES = 24 * 2 ** 20;
const NEEDS_NO_ROOM = /^\s*(SELECT|COMMIT|ROLLBACK)/;
const POSTGRES_DISK_FULL = '53100';

function refusal(): Refusal {
  return new Refusal(507, new DiskFull().explanation);
}

/**
 * Keeps PGlite from writing to a full disk. It holds a spare file, and gives that up when something else has filled the
 * disk, so that the hub can still start and delete.
 */
export class DiskGuard implements EntitySubscriberInterface {
  constructor(readonly path: string) {}

  requireRoom(): void {
    if (!this.#makeRoom() || !this.#takesWrites()) throw refusal();
  }

  beforeQuery({ query, queryRunner }: BeforeQueryEvent): void {
    const isUnderWay = queryRunner.isTransactionActive && !query.startsWith('START');
    // Even a read may write a little, as it tidies pages.
    if (isUnderWay || NEEDS_NO_ROOM.test(query)) this.#makeRoom();
    else this.requireRoom();
  }

  afterQuery({ error }: AfterQueryEvent): void {
    if ((error as { code?: string } | undefined)?.code === POSTGRES_DISK_FULL) throw refusal();
  }

  #makeRoom(): boolean {
    const folder = dirname(this.path);
    const spare = `${this.path}.spare`;
    const free = freeBytes(folder);
    if (free < MARGIN_BYTES) {
      rmSync(spare, { force: true });
      return freeBytes(folder) >= MARGIN_BYTES;
    }
    try {
      // The bytes are random, since a file system may compress them.
      if (free > DISK_MARGINS.itemBytes + SPARE_BYTES && !existsSync(spare))
        writeFileSync(spare, randomBytes(SPARE_BYTES));
    } catch {
      rmSync(spare, { force: true });
    }
    return true;
  }

  /** Tries a write, since the free space shows neither a user's quota nor a limit on the size of files. */
  #takesWrites(): boolean {
    const probe = `${this.path}.probe`;
    try {
      const descriptor = openSync(probe, 'w');
      try {
        return writeSync(descriptor, '.', MARGIN_BYTES) > 0;
      } finally {
        closeSync(descriptor);
        rmSync(probe);
      }
    } catch {
      return false;
    }
  }
}
