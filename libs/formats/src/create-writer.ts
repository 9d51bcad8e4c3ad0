import type { ResultLayout } from '#plan';
import { CsvWriter } from './csv/csv-writer.js';
import { createNdjsonWriter } from './json/ndjson-writer.js';
import type { Writer, WriterOptions } from './writer.js';
import { createXmlWriter } from './xml/xml-writer.js';

export const OUTPUT_FORMATS = ['xml', 'ndjson', 'csv'] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

const CSV_LOOK_AHEAD_RESULTS = 10_000;

export function isBinary(format: string): boolean {
  return format === 'fits' || format === 'arrow';
}

export function createWriter(format: OutputFormat, layout: ResultLayout, options: WriterOptions): Writer {
  const writer = writerOf(format, layout, options);
  return Object.assign(writer, { end: () => Buffer.concat([...writer.close()]) });
}

function writerOf(
  format: OutputFormat,
  { root, columns }: ResultLayout,
  { isLive }: WriterOptions,
): Omit<Writer, 'end'> {
  switch (format) {
    case 'xml':
      return createXmlWriter(root);
    case 'ndjson':
      return createNdjsonWriter(columns);
    case 'csv':
      return new CsvWriter(columns, isLive ? 0 : CSV_LOOK_AHEAD_RESULTS);
  }
}
