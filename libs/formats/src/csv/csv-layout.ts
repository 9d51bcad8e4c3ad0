import { findDateOrder, type DateOptions } from '../date-order.js';
import { INPUT_LIMITS } from '../limits.js';
import type { Page } from '../page.js';
import { DELIMITERS, type ReadOptions } from '../read-options.js';
import { findDecimalMark } from './csv-decimals.js';
import { findHeader, givenHeader, namesOf, noteOtherHeader, usedWidth } from './csv-header.js';
import { chooseSample, isNumber, isRule, lineEnd, type Sample } from './csv-sample.js';
import { readAnnouncements } from './vizier-comments.js';

/** What the top of a table says about the rest. */
export interface Layout {
  readonly delimiter: Sample['delimiter'];
  readonly decimal: NonNullable<ReadOptions['decimal']>;
  /** As written. A column without a name has "". */
  readonly names: readonly string[];
  readonly units: readonly string[];
  readonly ucds: readonly (string | undefined)[];
  /** The name that VizieR gives the table. */
  readonly title?: string;
  /** Whether a line of dashes stands above the rows. */
  readonly hasRule: boolean;
  readonly dates: DateOptions;
  readonly dataStart: number;
}

/** -1 if the page ends first. */
function startOfLine(page: Page, line: number): number {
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

/** Undefined if the page ends too early to tell, or the input has no rows. */
export function findLayout(page: Page, options: ReadOptions): Layout | undefined {
  // Excel's way to state the delimiter.
  const [directive = '', stated] = /^"?sep=(.)"?(?=[\r\n])/i.exec(page.bytes.toString('utf8', 0, 8)) ?? [];
  const delimiter =
    options.delimiter ?? (Object.keys(DELIMITERS) as Layout['delimiter'][]).find((name) => DELIMITERS[name] === stated);
  if (stated && !delimiter)
    page.fail(0, `"${stated}" is no delimiter that StarGlobe reads. Save the table with commas.`);
  const headerLine = options['header-line'];
  const from = headerLine === undefined ? directive.length : startOfLine(page, Number(headerLine));
  const sample = from < 0 ? undefined : chooseSample(page, from, delimiter);
  if (!sample || sample.rows.length === 0) return undefined;

  const { rows } = sample;
  const header = headerLine === undefined ? findHeader(page, sample) : givenHeader(page, sample);
  if (header.cells.length > INPUT_LIMITS.namesPerItem)
    page.fail(header.start, `the header has more than ${INPUT_LIMITS.namesPerItem} columns.`);
  const skipped = rows.find((row) => row.start < header.start && usedWidth(row) > 1);
  if (skipped)
    page.note(
      skipped.start,
      `this was taken for a title, and left out with all that is above the header in line ${page.placeOf(header.start).line}.`,
    );
  // VizieR puts a line of units and a line of dashes under the names.
  const body = rows.filter((row) => row.start > header.start);
  const below = body.slice(0, 2);
  const rule = below[0]?.cells.some(isNumber)
    ? -1
    : below.findIndex((row) => isRule(row) && row.cells.length >= usedWidth(header));
  const hasRule = rule >= 0;
  if (!hasRule) noteOtherHeader(page, body);
  const names = namesOf(header, hasRule ? [below[rule]] : body);
  const announced = readAnnouncements(page.bytes.toString('utf8', 0, header.start), names);
  const spoiled = below.find(({ cells }) => cells.filter((cell) => /^-+$/.test(cell)).length > cells.length / 2);
  if (!hasRule && spoiled && announced.title !== undefined)
    page.note(
      spoiled.start,
      'this line has more than dashes, so it and the units were read as rows. Put "#" in front of both.',
    );
  return {
    delimiter: sample.delimiter,
    decimal: options.decimal ?? findDecimalMark(page, body, { delimiter: sample.delimiter, hasRule }),
    names,
    ...announced,
    hasRule,
    dates: findDateOrder(
      names.map((name, i) => name || `column${i + 1}`),
      body.map(({ cells }) => cells),
    ),
    units: rule === 1 ? below[0].cells : [],
    dataStart: (below[rule] ?? header).end,
  };
}
