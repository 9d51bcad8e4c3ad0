import { once } from 'node:events';
import { isBinary, type OutputFormat } from '#formats';
import { usageError } from '../exit.js';
import { clearProgress } from './progress-bar.js';

export function requirePrintable(format: OutputFormat): void {
  if (process.stdout.isTTY && isBinary(format))
    throw usageError(`The format ${format} is binary, and no use on a terminal. Add > results.${format} to save it.`);
}

/** Writes to standard output, and waits while its reader is behind. */
export async function print(output: Buffer | string): Promise<void> {
  if (output.length === 0) return;
  if (process.stdout.isTTY) clearProgress();
  if (!process.stdout.write(output)) await once(process.stdout, 'drain');
}
