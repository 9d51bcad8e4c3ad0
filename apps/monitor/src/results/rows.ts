import { parse } from 'lossless-json';

const COORDINATE_NAMES = [/^_?ra(?:_?(?:j2000|icrs|deg))?$/i, /^_?dec?(?:l|_?(?:j2000|icrs|deg))?$/i];
const NUMBER = /^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/i;

/** Flattens a value into cells, by path. The members of an array share a path, and so a cell. */
function collect(value: unknown, path: string, cells: Map<string, string>): void {
  if (Array.isArray(value)) for (const member of value) collect(member, path, cells);
  else if (typeof value === 'object')
    for (const [name, member] of Object.entries(value ?? {})) collect(member, path ? `${path}/${name}` : name, cells);
  else cells.set(path, cells.has(path) ? `${cells.get(path)}, ${value as string}` : `${value as string}`);
}

/** Parses a line of NDJSON into its values, by path. Numbers stay as they were written, so ids keep every digit. */
export function cellsOf(line: string): Map<string, string> {
  const cells = new Map<string, string>();
  collect(parse(line, undefined, { parseNumber: String }), '', cells);
  return cells;
}

/** One result. It is parsed only when it is first shown, since most results of a fast stream never are. */
export class ResultRow {
  #cells: ReadonlyMap<string, string> | undefined;

  constructor(
    readonly number: number,
    readonly line: string,
  ) {}

  get cells(): ReadonlyMap<string, string> {
    return (this.#cells ??= cellsOf(this.line));
  }

  /** Returns NaN if the cell is missing or holds no number. */
  numberAt(path: string): number {
    const text = this.cells.get(path) ?? '';
    return NUMBER.test(text) ? Number(text) : NaN;
  }
}

export function pathsOf(rows: readonly ResultRow[]): string[] {
  return [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))];
}

export function lastStepOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1).replace(/^@/, '');
}

/** Finds the paths of the right ascension and the declination by their names. Of several, the least deep wins. */
export function findCoordinates(paths: readonly string[]): [ra: string, dec: string] | undefined {
  const byDepth = paths.toSorted((a, b) => a.split('/').length - b.split('/').length);
  const [ra, dec] = COORDINATE_NAMES.map((name) => byDepth.find((path) => name.test(lastStepOf(path))));
  return ra === undefined || dec === undefined ? undefined : [ra, dec];
}
