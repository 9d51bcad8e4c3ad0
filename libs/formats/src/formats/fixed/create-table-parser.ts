import type { InputPage } from '../../reading/page.js';
import type { Parser } from '../../reading/parser.js';
import type { ReadOptions } from '../../reading/read-options.js';
import { CsvParser } from '../csv/csv-parser.js';
import { SAMPLE_BYTES, SAMPLE_RECORDS } from '../csv/csv-sample.js';
import { isCdsHeading, isCdsRule, readCdsHeader } from './cds-header.js';
import { FixedParser } from './fixed-parser.js';
import type { HeaderReader } from './fixed-table.js';
import { isIpacKeyword, opensIpac, readIpacHeader } from './ipac-header.js';
import { linesOf, type Line } from './lines.js';

/** A ReadMe's abstract and list of files may take this many lines before its first description. */
const README_LINES_MAX = 1000;

/** Picks the header reader that the first lines call for, or "none". Returns undefined if the page ends too early. */
function findHeaderReader(page: InputPage): HeaderReader | 'none' | undefined {
  const lines: Line[] = [];
  let linesMax = SAMPLE_RECORDS;
  let hasKeywords = false;
  for (const line of linesOf(page, 0)) {
    if (line.start > SAMPLE_BYTES) return hasKeywords ? readIpacHeader : 'none';
    if (lines.length === 0 && isIpacKeyword(line)) {
      hasKeywords = true;
      continue;
    }
    lines.push(line);
    if (lines.length === 1 && hasKeywords && line.text.startsWith('|')) return readIpacHeader;
    if (lines.length === 2 && opensIpac(lines[0], line)) return readIpacHeader;
    if (isCdsHeading(line)) return readCdsHeader;
    if ((isCdsRule(line) && line.text.startsWith('=')) || lines[0].text.startsWith('Title:'))
      linesMax = README_LINES_MAX;
    if (lines.length >= linesMax) return 'none';
  }
  return page.isLast || page.end > 2 * SAMPLE_BYTES ? 'none' : undefined;
}

/** Reads a text table of any kind. IPAC and CDS tables have no extension of their own, so their first lines tell. */
export function createTableParser(options: ReadOptions): Parser {
  if (options.delimiter ?? options['header-line']) return new CsvParser(options);
  let chosen: Parser | undefined;
  return {
    get schema() {
      return chosen?.schema;
    },
    get dates() {
      return chosen?.dates;
    },
    parse(page) {
      const reader = chosen ? undefined : findHeaderReader(page);
      if (reader) chosen = reader === 'none' ? new CsvParser(options) : new FixedParser(reader, options);
      return chosen?.parse(page) ?? 0;
    },
    frame: (items) => (chosen as Parser).frame(items),
    sizeOf: (item) => chosen?.sizeOf?.(item) ?? item.length,
  };
}
