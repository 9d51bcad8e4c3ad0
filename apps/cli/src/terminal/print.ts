import { once } from 'node:events';
import { fstatSync, writeFileSync } from 'node:fs';
import { isBinary, type OutputFormat } from '#formats';
import { usageError } from '../exit.js';
import { clearProgress } from './progress-bar.js';
import { printable } from './report.js';

export function requirePrintable(format: OutputFormat): void {
  if (process.stdout.isTTY && isBinary(format))
    throw usageError(`The format ${format} is binary, and no use on a terminal. Add > results.${format} to save it.`);
}

let isFile: boolean | undefined;

/** Writes to standard output, and waits while its reader is behind. */
export async function print(output: Buffer | string): Promise<void> {
  if (output.length === 0) return;
  // A file is written directly, because `process.stdout` doesn't notice when a full disk cuts a write short.
  if ((isFile ??= fstatSync(1).isFile())) return writeFileSync(1, output);
  if (process.stdout.isTTY) clearProgress();
  if (!process.stdout.write(output)) await once(process.stdout, 'drain');
}

/** Prints lines that may contain users' text, with its control characters escaped. */
export function printLines(lines: readonly string[]): Promise<void> {
  return print(`${printable(lines.join('\n'))}\n`);
}
