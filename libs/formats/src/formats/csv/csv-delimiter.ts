import type { InputPage } from '../../reading/page.js';
import { DELIMITERS, type ReadOptions } from '../../reading/read-options.js';
import { COMMA_DECIMAL, isDesignation } from './cell-kinds.js';
import {
  hasValue,
  hasValueAmongWords,
  isPadded,
  isRule,
  readComment,
  takeSample,
  textOf,
  type CsvSample,
} from './csv-sample.js';
import { readSextractorHeader } from './sextractor-header.js';

function agreement({ rows, width }: CsvSample): number {
  return width < 2 ? 0 : rows.filter((row) => row.cells.length === width).length / rows.length;
}

/** Whether the sample is an even table with decimal commas, which the delimiter comma would split evenly too. */
function hasDecimalCommas({ rows, width, delimiter }: CsvSample): boolean {
  const [header, ...body] = rows.slice(rows.findIndex(({ cells }) => cells.length === width));
  return (
    delimiter !== 'comma' &&
    !hasValue(header) &&
    body.every(({ cells }) => cells.length === width) &&
    body.some(({ cells }) => cells.some((cell) => COMMA_DECIMAL.test(cell)))
  );
}

/** Returns the index of the row of dashes that marks the columns under their names, or -1. */
export function findColumnRule(page: InputPage, { rows }: CsvSample): number {
  const top = rows.findIndex((row) => !isRule(row));
  return rows.findIndex(
    (row, i) =>
      i > top &&
      isRule(row) &&
      row.cells.length > 1 &&
      !textOf(page, row).includes('\t') &&
      (i === top + 1 || !hasValue(rows[i - 1])),
  );
}

/** Whether the spaces in a table without other delimiters separate columns, rather than the words of one column. */
function hasSpacedColumns(page: InputPage, sample: CsvSample): boolean {
  const { rows, width } = sample;
  const first = rows.findIndex(hasValueAmongWords);
  const commentWidths = sample.comments.slice(-2).map((start) => readComment(page, start, sample).cells.length);
  if (first < 0) {
    if (rows.filter((row) => isPadded(page, row)).length >= Math.max(1, rows.length / 2)) return true;
    const isOneName = /^(?:names?|id|designation)$/i.test(rows.at(0)?.cells[1] ?? '') && width === 2;
    const hasObjects = rows.some(({ cells }) => isDesignation(cells[0], cells[1]));
    const isRepeated = rows.length > 1 && rows[0].cells.join() === rows[1].cells.join();
    return (
      agreement(sample) === 1 &&
      !isRepeated &&
      (commentWidths.includes(width) || width > 2 || !(isOneName || hasObjects))
    );
  }
  const above = rows.slice(0, first).filter((row) => !isRule(row));
  const hasOneName = above.length > 0 && above.every(({ cells }) => cells.length === 1);
  return !hasOneName && rows.filter(hasValueAmongWords).length >= (rows.length - first) / 2;
}

/** Samples with the delimiter that gives the most rows one width. Spaces come last unless the header shows them. */
export function chooseSample(page: InputPage, from: number, options: ReadOptions): CsvSample | undefined {
  if (options.delimiter) return takeSample(page, from, options, options.delimiter);
  const samples = (Object.keys(DELIMITERS) as CsvSample['delimiter'][]).map((delimiter) =>
    takeSample(page, from, options, delimiter),
  );
  if (!samples.every((sample) => sample !== undefined)) return undefined;
  const spaced = samples.find(({ delimiter }) => delimiter === 'space') as CsvSample;
  const commas = samples.find(({ delimiter }) => delimiter === 'comma') as CsvSample;
  if (findColumnRule(page, spaced) >= 0 || readSextractorHeader(page, spaced)) return spaced;
  const marked = samples
    .filter((sample) => sample !== spaced && agreement(sample) > 0)
    .sort((a, b) => agreement(b) - agreement(a));
  if (marked.length === 0) return hasSpacedColumns(page, spaced) ? spaced : commas;
  const [best] = marked;
  // If only spaces reveal values, the other delimiter is part of the cells' text.
  if (!best.rows.some(hasValue) && agreement(spaced) === 1 && spaced.rows.some(hasValueAmongWords)) return spaced;
  return (best === commas && agreement(best) < 1 ? marked.find(hasDecimalCommas) : undefined) ?? best;
}
