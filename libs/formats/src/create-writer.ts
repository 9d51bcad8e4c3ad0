import type { ResultLayout } from '#plan';
import { ARROW_FORMAT } from './arrow/arrow-writer.js';
import { CsvWriter } from './csv/csv-writer.js';
import { FITS_FORMAT } from './fits/fits-writer.js';
import { ndjsonWriterFor } from './json/ndjson-writer.js';
import { TableWriter } from './table/table-writer.js';
import { createTarWriter } from './tar/tar-writer.js';
import { VOTABLE_FORMAT } from './votable/votable-writer.js';
import type { Writer, WriterOptions } from './writer.js';
import { xmlWriterFor } from './xml/xml-writer.js';

export const OUTPUT_FORMATS = ['xml', 'ndjson', 'csv', 'votable', 'fits', 'arrow', 'tar'] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

const CSV_LOOK_AHEAD_RESULTS = 10_000;

export function isBinary(format: OutputFormat): boolean {
  return format === 'fits' || format === 'arrow' || format === 'tar';
}

/** Its header gives the columns' types, so unless its writer is live, it holds back all results until it is closed. */
export function isTyped(format: OutputFormat): boolean {
  return format === 'votable' || format === 'fits' || format === 'arrow';
}

export function canBeLive(format: OutputFormat): boolean {
  return format !== 'fits';
}

export function createWriter(format: OutputFormat, { root, columns }: ResultLayout, options: WriterOptions): Writer {
  switch (format) {
    case 'xml':
      return xmlWriterFor(root);
    case 'ndjson':
      return ndjsonWriterFor(columns);
    case 'csv':
      return new CsvWriter(columns, options.isLive ? 0 : CSV_LOOK_AHEAD_RESULTS);
    case 'votable':
      return new TableWriter(VOTABLE_FORMAT, columns, options);
    case 'fits':
      return new TableWriter(FITS_FORMAT, columns, { ...options, isLive: false });
    case 'arrow':
      return new TableWriter(ARROW_FORMAT, columns, options);
    case 'tar':
      return createTarWriter(options.before);
  }
}
