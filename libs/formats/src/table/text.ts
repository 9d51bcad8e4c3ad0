import { buildTexts, scalarsOf, textAt, type ColumnValues, type Texts } from './chunk.js';
import type { OutputColumn } from './columns.js';

/** Returns one text for each row. A list becomes a JSON array, as in CSV, since few readers know arrays of text. */
export function rowTexts(values: ColumnValues, { isList }: OutputColumn): Texts {
  if (!isList) return scalarsOf(values);
  const { starts, emptyLists } = values;
  return buildTexts(starts.length - 1, (row) => {
    const length = starts[row + 1] - starts[row];
    const members = Array.from({ length }, (_, i) => textAt(values, starts[row] + i) || null);
    return length > 0 || emptyLists.has(row) ? JSON.stringify(members) : '';
  });
}

/** Escapes the characters that a format lacks as JSON does, and warns of that once for each column. */
export class Escaper {
  readonly #warned = new Set<string>();

  constructor(
    private readonly format: string,
    private readonly lacking: RegExp,
    private readonly warn: (message: string) => void,
  ) {}

  escape(text: string, { path }: OutputColumn): string {
    return text.replace(this.lacking, (character) => {
      const escaped = character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
      if (!this.#warned.has(path))
        this.warn(`the column "${path}" has characters that ${this.format} lacks. They are written as in ${escaped}.`);
      this.#warned.add(path);
      return escaped;
    });
  }
}

/**
 * Gives each column a name that differs from all others by `keyOf`. A column whose path is an allowed name has the
 * first right to it, and the others get a number if they need one.
 */
export function distinctNames(
  columns: readonly OutputColumn[],
  allowed: (path: string, suffix: string) => string,
  keyOf: (name: string) => string,
): string[] {
  const taken = new Set<string>();
  const take = (name: string): boolean => !taken.has(keyOf(name)) && Boolean(taken.add(keyOf(name)));
  const isKept = columns.map(({ path }) => allowed(path, '') === path && take(path));
  return columns.map(({ path }, i) => {
    if (isKept[i]) return path;
    let name = allowed(path, '');
    for (let number = 2; !take(name); number++) name = allowed(path, `_${number}`);
    return name;
  });
}
