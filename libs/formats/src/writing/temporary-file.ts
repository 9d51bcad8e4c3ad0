import { mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Opens a temporary file and deletes its name at once, so that nothing is left behind however the process ends. */
export function openNameless(): number {
  const folder = mkdtempSync(join(tmpdir(), 'starglobe-'));
  try {
    return openSync(join(folder, 'data'), 'w+');
  } finally {
    rmSync(folder, { recursive: true });
  }
}
