import { realpath } from 'node:fs/promises';
import { isAbsolute, relative, sep } from 'node:path';

/** Whether a path is inside a root, judged by their text alone and without following links. */
export function isWithin(path: string, root: string): boolean {
  const way = relative(root, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Resolves a path's links. Returns undefined if it then lies outside all the roots. */
export async function resolveWithin(path: string, roots: readonly string[]): Promise<string | undefined> {
  const real = await realpath(path);
  const realRoots = await Promise.all(roots.map((root) => realpath(root).catch(() => root)));
  return realRoots.some((root) => isWithin(real, root)) ? real : undefined;
}
