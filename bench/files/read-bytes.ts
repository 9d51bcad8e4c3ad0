import { closeSync, openSync, readSync } from 'node:fs';

/* The ceiling: reads its files, and does nothing with them. */

/** A large buffer starts just past the start of a page, and some AMD processors copy slowly to such a place. */
const OFFSET = 112;
const chunk = Buffer.allocUnsafe(OFFSET + 512 * 1024).subarray(OFFSET);
for (const path of process.argv.slice(2)) {
  const file = openSync(path, 'r');
  while (readSync(file, chunk) > 0);
  closeSync(file);
}
