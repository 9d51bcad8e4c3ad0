import type { InputPage } from '../../reading/page.js';
import { hasValue, lineEnd, textOf, type CsvSample } from './csv-sample.js';

const ENTRY = /^\s*#\s*(\d+)\s+([A-Za-z][\w-]*)(?:\s|$)/;
const UNIT = /\[([^[\]]+)\]$/;

interface SextractorColumn {
  /** The column's number, counted from 1. */
  readonly number: number;
  readonly name: string;
  readonly unit: string;
}

/** Parses a comment such as `#   4 MAG_AUTO  Kron magnitude  [mag]`. */
export function readSextractorEntry(line: string): SextractorColumn | undefined {
  const [, number, name] = ENTRY.exec(line) ?? [];
  return name === undefined ? undefined : { number: Number(number), name, unit: UNIT.exec(line.trim())?.[1] ?? '' };
}

/**
 * Reads the columns that the comments above the rows name by their numbers. The numbers that are left out belong to a
 * vector, whose members are named as astropy names them: FLUX_APER, FLUX_APER_1, and so on.
 */
export function readSextractorHeader(
  page: InputPage,
  sample: CsvSample,
): { names: string[]; units: string[] } | undefined {
  const first = sample.rows.at(0);
  if (!first || !hasValue(first)) return undefined;
  const lines = sample.comments.map((start) => textOf(page, { start, end: lineEnd(page, start) }));
  const entries = lines.flatMap((line) => readSextractorEntry(line) ?? []);
  const last = entries.at(-1);
  if (!last || entries[0].number !== 1) return undefined;
  if (entries.some(({ number }, i) => i > 0 && number <= entries[i - 1].number)) return undefined;
  // Numbered remarks may stand above an ordinary header. SExtractor's own names are in capitals.
  const isOwn = entries.every(({ name }) => name === name.toUpperCase());
  const endsComments = readSextractorEntry(lines.at(-1) as string) !== undefined;
  if (!isOwn && !(endsComments && last.number === sample.width)) return undefined;
  const width = first.cells.length;
  if (last.number > width)
    page.fail(first.start, `this row has ${width} cells, but the comments above it name column ${last.number}.`);
  const columns = entries.flatMap(({ number, name, unit }, i) =>
    Array.from({ length: (entries.at(i + 1)?.number ?? width + 1) - number }, (_, member) => ({
      name: member === 0 ? name : `${name}_${member}`,
      unit,
    })),
  );
  return { names: columns.map(({ name }) => name), units: columns.map(({ unit }) => unit) };
}
