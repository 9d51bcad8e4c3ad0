import type { Shape } from '#batch';
import type { ExpectedColumn } from '#plan';
import { leavesOf } from '../leaves.js';

/** Puts each new path after the one that precedes it in its result, or else beside the expected column that it is under. */
function merge(columns: string[], paths: Iterable<string>, expected: readonly ExpectedColumn[]): void {
  const known = new Set(columns);
  let previous: string | undefined;
  for (const path of paths) {
    if (!known.has(path)) {
      const parent = expected.find((column) => !column.isResult && path.startsWith(`${column.path}/`))?.path;
      const anchor = parent === undefined || previous?.startsWith(`${parent}/`) ? previous : parent;
      columns.splice(anchor === undefined ? 0 : columns.lastIndexOf(anchor) + 1, 0, path);
      known.add(path);
    }
    previous = path;
  }
}

/** The columns that the query names, with those that its first results turn out to have. */
export function chooseColumns(expected: readonly ExpectedColumn[], shapes: Iterable<Shape>): string[] {
  const columns = [...new Set(expected.map(({ path }) => path))];
  const found = new Set<string>();
  const parents = new Set<string>();
  for (const shape of shapes) {
    const paths = [...leavesOf(shape).keys()];
    merge(columns, paths, expected);
    for (const path of paths) found.add(path);
    if (paths.length > 0) parents.add(shape.label.name);
  }
  const isReplaced = ({ path, isResult }: ExpectedColumn): boolean =>
    !found.has(path) && (isResult ? parents.has(path) : [...found].some((other) => other.startsWith(`${path}/`)));
  const replaced = new Set(expected.filter(isReplaced).map(({ path }) => path));
  return columns.filter((path) => !replaced.has(path));
}
