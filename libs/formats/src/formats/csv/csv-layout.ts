import { INPUT_LIMITS } from '../../limits.js';
import { findDateOrder } from '../../reading/date-order.js';
import type { InputPage } from '../../reading/page.js';
import { DELIMITERS, type DateOptions, type ReadOptions } from '../../reading/read-options.js';
import { chooseSample } from './csv-delimiter.js';
import { findHead, type CsvHead } from './csv-head.js';
import { givenHeader, namesOf } from './csv-header.js';
import { hasValue, lineEnd, type CsvSample } from './csv-sample.js';
import { findRuledSubheader } from './csv-units.js';
import { findMarks, type NumberMarks } from './number-marks.js';
import { readAnnouncements } from './vizier-comments.js';

/** What the top of a table says about the rest. */
export interface CsvLayout extends Omit<CsvHead, 'body' | 'start'> {
  readonly delimiter: CsvSample['delimiter'];
  readonly marks: NumberMarks;
  readonly ucds: readonly (string | undefined)[];
  /** The name that VizieR gives the table. */
  readonly title?: string;
  readonly dates: DateOptions;
  /** Whether the first rows have any numbers, angles or dates. */
  readonly hasValues: boolean;
  /** Where the last sampled row starts. It is infinite if the table ends with the sample. */
  readonly sampleEnd: number;
}

/** Returns the offset of the line with this number, or -1 if the page ends first. */
function startOfLine(page: InputPage, line: number): number {
  let at = 0;
  for (let passed = 1; passed < line; passed++) {
    at = lineEnd(page, at);
    if (at + 1 >= page.end)
      return page.isLast
        ? page.fail(page.end, `the input ends before line ${line}, which was given as its header.`)
        : -1;
    at += page.bytes[at] === 0x0d && page.bytes[at + 1] === 0x0a ? 2 : 1;
  }
  return at;
}

function checkWidth(page: InputPage, start: number, width: number): void {
  if (width > INPUT_LIMITS.namesPerItem)
    page.fail(start, `the table has more than ${INPUT_LIMITS.namesPerItem} columns.`);
}

/** Reads the head of a stored document, which has the names, perhaps the units, and a line of dashes. */
function headOfDocument(page: InputPage, sample: CsvSample): CsvHead {
  const header = givenHeader(page, sample);
  const ruled = findRuledSubheader(header, sample.rows.slice(1));
  const last = ruled?.last ?? header;
  const names = namesOf(header, [last]);
  const units = ruled?.units ?? [];
  return { names, units, hasRule: true, quoting: 'csv', start: header.start, dataStart: last.end, body: [] };
}

/** Works out a table's layout. Returns undefined if the page ends too early to tell, or the input has no rows. */
export function findLayout(page: InputPage, options: ReadOptions): CsvLayout | undefined {
  // Excel states the delimiter in a first line such as "sep=;".
  const [directive = '', stated] = /^"?sep=(.)"?(?=[\r\n])/i.exec(page.bytes.toString('utf8', 0, 8)) ?? [];
  const delimiter =
    options.delimiter ??
    (Object.keys(DELIMITERS) as CsvLayout['delimiter'][]).find((name) => DELIMITERS[name] === stated);
  if (stated && !delimiter)
    page.fail(0, `"${stated}" is no delimiter that StarGlobe reads. Save the table with commas.`);
  const headerLine = Number(options['header-line']);
  const from = headerLine ? startOfLine(page, headerLine) : directive.length;
  const sample = from < 0 ? undefined : chooseSample(page, from, { ...options, delimiter });
  if (!sample || sample.rows.length === 0) return undefined;

  checkWidth(page, sample.rows[0].start, sample.width);
  const { body, start, ...head } = options.framed ? headOfDocument(page, sample) : findHead(page, sample, options);
  const { names, hasRule } = head;
  checkWidth(page, start, names.length);
  const announced = readAnnouncements(page.bytes.toString('utf8', 0, start), names);
  const isVizier = announced.title !== undefined;
  const spoiled = body
    .slice(0, 2)
    .find(({ cells }) => cells.filter((cell) => /^-{3,}$/.test(cell)).length >= cells.length / 2);
  if (isVizier && !hasRule && spoiled)
    page.fail(spoiled.start, `this line of VizieR's has more than dashes. Put "#" in front of it and of the units.`);
  const rows = body.map(({ cells }) => cells);
  const found = findMarks(names, rows, sample.delimiter, options);
  // VizieR has commas only in text, such as its lists of references. A spreadsheet may have changed that.
  const hasOnlyText = isVizier && found.decimal === 'point' && options.thousands === undefined;
  return {
    ...head,
    ...announced,
    delimiter: sample.delimiter,
    marks: hasOnlyText ? { ...found, thousands: 'none' } : found,
    dates: findDateOrder(
      names.map((name, i) => name || `column${i + 1}`),
      rows,
    ),
    hasValues: body.some(hasValue),
    sampleEnd: sample.isWhole ? Infinity : (body.at(-1)?.start ?? 0),
  };
}
