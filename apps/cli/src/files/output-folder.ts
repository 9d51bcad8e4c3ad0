import { existsSync, mkdirSync, statSync } from 'node:fs';
import { usageError } from '../exit.js';
import type { InputFile } from './input-files.js';

/** Identifies a file, whichever of its names is given. Returns undefined if there is no such file. */
function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev} ${stats.ino}`;
}

export function refuseOverwriting(outputs: readonly string[], inputs: readonly string[]): void {
  // Existence is tested first, since a stat would throw if --out is a file, which gets its own message elsewhere.
  const existing = outputs.filter((path) => existsSync(path));
  if (existing.length === 0) return;
  const kept = new Set(inputs.flatMap((path) => identityOf(path) ?? []));
  const victim = existing.find((path) => kept.has(identityOf(path) ?? ''));
  if (victim) throw usageError(`The results would overwrite the input ${victim}. Choose another folder with --out.`);
}

/** Creates the folder for results. An input folder is refused, since the next run would read the results as items. */
export function makeOutputFolder(path: string, inputs: readonly InputFile[]): void {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() === false)
    throw usageError(`${path} is a file, but --out takes a folder.`);
  const identity = identityOf(path);
  const inputFolders = [...new Set(inputs.flatMap(({ folder }) => folder ?? []))];
  if (identity !== undefined && inputFolders.some((folder) => identityOf(folder) === identity))
    throw usageError(
      `All files in ${path} are read as input, as the results would be. Choose another folder with --out.`,
    );
  mkdirSync(path, { recursive: true });
}
