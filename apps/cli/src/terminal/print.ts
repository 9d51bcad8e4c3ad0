import { once } from 'node:events';
import { clearProgress } from './progress-bar.js';

/** Writes to standard output, and waits while its reader is behind. */
export async function print(output: Buffer | string): Promise<void> {
  if (output.length === 0) return;
  if (process.stdout.isTTY) clearProgress();
  if (!process.stdout.write(output)) await once(process.stdout, 'drain');
}
