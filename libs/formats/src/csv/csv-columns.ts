import type { Shape } from '#batch';
import type { ExpectedColumn } from '#plan';
import { leavesOf } from '../leaves.js';

/** A list of columns, as each one's successor. The first follows `undefined`. */
type Successors = Map<string | undefined, string | undefined>;

/** Puts each new path after the one that precedes it in its result, or else beside the expected column that it is under. */
function merge(next: Successors, paths: Iterable<string>, expected: readonly ExpectedColumn[]): void {
  let previous: string | undefined;
  for (const path of paths) {
    if (!next.has(path)) {
      const parent = expected.find((column) => !column.isResult && path.startsWith(`${column.path}/`))?.path;
      const anchor = parent === undefined || previous?.startsWith(`${parent}/`) ? previous : parent;
      next.set(path, next.get(anchor)).set(anchor, path);
    }
    previous = path;
  }
}

/** The columns that the query names, with those that its first results turn out to have. */
export function chooseColumns(expected: readonly ExpectedColumn[], shapes: Iterable<Shape>): string[] {
  const named = [...new Set(expected.map(({ path }) => path))];
  const next: Successors = new Map([undefined, ...named].map((path, i) => [path, named.at(i)]));
  const found = new Set<string>();
  const parents = new Set<string>();
  for (const shape of shapes) {
    const paths = [...leavesOf(shape).keys()];
    merge(next, paths, expected);
    for (const path of paths) found.add(path);
    if (paths.length > 0) parents.add(shape.label.name);
  }
  const isReplaced = ({ path, isResult }: ExpectedColumn): boolean =>
    !found.has(path) && (isResult ? parents.has(path) : [...found].some((other) => other.startsWith(`${path}/`)));
  const replaced = new Set(expected.filter(isReplaced).map(({ path }) => path));
  const columns: string[] = [];
  for (let path = next.get(undefined); path !== undefined; path = next.get(path)) columns.push(path);
  return columns.filter((path) => !replaced.has(path));
}
