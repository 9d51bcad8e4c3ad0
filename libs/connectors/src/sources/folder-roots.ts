import { realpath } from 'node:fs/promises';
import { isAbsolute, relative, sep } from 'node:path';

/** By the paths' text alone. */
export function isWithin(path: string, root: string): boolean {
  const way = relative(root, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Where a path leads once its links are followed; undefined if that is outside all the roots. */
export async function resolveWithin(path: string, roots: readonly string[]): Promise<string | undefined> {
  const real = await realpath(path);
  const realRoots = await Promise.all(roots.map((root) => realpath(root).catch(() => root)));
  return realRoots.some((root) => isWithin(real, root)) ? real : undefined;
}
