import { coordinateSystem, takesTablesFrame } from '../../coordinates/coordinate-system.js';
import type { InputPage } from '../../reading/page.js';
import type { ReadOptions } from '../../reading/read-options.js';
import { SYNTAXES } from '../../table/text-syntax.js';
import type { FixedColumn, FixedTable } from './fixed-table.js';
import { linesOf, type Line } from './lines.js';

const DESCRIPTION = /^\s*Byte-(?:by|per)-byte Description(?: of(?: files?)?)?:?(.*)/i;
const COLUMN = /^\s*(?:(\d+) ?- *)?(\d+)\s+(\d*)([AIFED])(\d+)(?:\.\d+)?\s+(\S+)\s+(\S+)(?:\s+(.*))?$/i;
/** An explanation may start with a note's mark, the limits, and the text of a missing value: `*[0/90]?=-99`. */
const BLANK = /^\*?(?:[[\]]\S*[[\]])?\*?\?=(\S+)/;
const OLD_EQUINOX = /\b(B1[89]\d\d)\b|(?:\(|equinox[ =:]*)(1[89]\d[05])(?:\.0)?\b/i;
const PROSE = /^\s*(?:(?:Global )?Notes?\b.*:|(?:Acknowledge?ments?|Nomenclature Notes|History|References|See also):)/i;
const END = /^\(End\)/;
const TYPES = { A: 'string', I: 'int64', F: 'float64', E: 'float64', D: 'float64' } as const;
/** Each section's first line is tried against all columns, so the numbers of both are limited. */
const COLUMNS_MAX = 10_000;
const SECTIONS_MAX = 1000;
const FILES_SHOWN_MAX = 20;
/** How many columns may share a byte, on average. */
const OVERLAP_MAX = 4;

/** The columns of the files that one heading names. */
interface CdsDescription {
  readonly start: number;
  files: readonly string[];
  readonly columns: FixedColumn[];
}

export function isCdsRule({ text }: Line): boolean {
  return /^(?:-{6,}|={6,})$/.test(text);
}

export function isCdsHeading({ text }: Line): boolean {
  return DESCRIPTION.test(text);
}

/** Parses one line of a description. A format such as 3F6.2 gives three columns, named as in a SExtractor vector. */
function readColumns(page: InputPage, line: Line, count: number, total: number): FixedColumn[] {
  const [, first, last, repeats, code, width, unit, label, explanation = ''] = COLUMN.exec(line.text) ?? [];
  if (label === undefined) {
    if (/^\s*\d+ ?- *\d+\s+\d*[A-Z]\d/.test(line.text) || count === 0)
      page.fail(line.start, 'a column is described by its bytes, a format such as A8, I4 or F7.3, a unit and a label.');
    return [];
  }
  const start = Number(first ?? last) - 1;
  const members = Number(repeats || 1);
  const size = members === 1 ? Number(last) - start : Number(width);
  if (start < 0 || size <= 0 || members === 0 || start + members * size !== Number(last))
    page.fail(line.start, `the bytes of the column "${label}" don't fit its format.`);
  if (total + members > COLUMNS_MAX) page.fail(line.start, `the header has more than ${COLUMNS_MAX} columns.`);
  const name = label === '---' ? `column${count + 1}` : label;
  const equinox = /ICRS|2000/.test(explanation) ? undefined : OLD_EQUINOX.exec(explanation)?.slice(1).find(Boolean);
  return Array.from({ length: members }, (_, i) => ({
    name: i === 0 ? name : `${name}_${i}`,
    declared: TYPES[code.toUpperCase() as keyof typeof TYPES],
    unit: /^-+$/.test(unit) ? undefined : unit,
    coordinateSystem: equinox && takesTablesFrame({ name, unit }) ? coordinateSystem(undefined, equinox) : undefined,
    blank: BLANK.exec(explanation)?.[1],
    start: start + i * size,
    end: start + (i + 1) * size,
  }));
}

/** Makes the test for cells that overflow their columns. Bytes between columns may still hold marks such as `:`. */
function strayFinder(columns: readonly FixedColumn[]): FixedTable['findStray'] {
  const sorted = columns.toSorted((a, b) => a.start - b.start);
  const edges: { outside: number; inside: number; pattern: RegExp }[] = [];
  let covered = 0;
  sorted.forEach(({ start, end, declared }, i) => {
    const isText = declared === 'string';
    if (start > covered && !isText) edges.push({ outside: start - 1, inside: start, pattern: /[\d.+-]/ });
    covered = Math.max(covered, end);
    if (end === covered && (sorted.at(i + 1)?.start ?? Infinity) > end)
      edges.push({ outside: end, inside: end - 1, pattern: isText ? /[\p{L}\d]/u : /[\d.]/ });
  });
  return (row) =>
    edges.find(({ outside, inside, pattern }) => pattern.test(row.charAt(outside)) && row.charAt(inside).trim() !== '')
      ?.outside;
}

function checkOverlap(page: InputPage, { start, columns }: CdsDescription): void {
  const bytes = columns.reduce((sum, column) => sum + column.end - column.start, 0);
  if (bytes > OVERLAP_MAX * Math.max(...columns.map(({ end }) => end)))
    page.fail(start, `these columns cover their line more than ${OVERLAP_MAX} times.`);
}

function isRowOf({ columns }: CdsDescription, { text }: Line): boolean {
  const fits = ({ declared = 'string', start, end, blank }: FixedColumn): boolean => {
    const cell = text.slice(start, end).trim();
    return cell === blank || SYNTAXES[declared].normalize(cell) !== undefined;
  };
  return !PROSE.test(text) && columns.every(fits) && strayFinder(columns)(text) === undefined;
}

function matches(pattern: string, name: string): boolean {
  const [head, ...rest] = pattern.split('*');
  const tail = rest.at(-1);
  return tail === undefined ? name === head : name.startsWith(head) && name.endsWith(tail);
}

function choose(page: InputPage, descriptions: readonly CdsDescription[], wanted: string | undefined): CdsDescription {
  if (descriptions.length === 0) page.fail(0, 'a CDS table has a "Byte-by-byte Description", and this input has none.');
  const chosen = descriptions.filter(({ files }) => wanted === undefined || files.some((own) => matches(own, wanted)));
  if (chosen.length === 1) return chosen[0];
  const names = descriptions
    .flatMap(({ files }) => files)
    .slice(0, FILES_SHOWN_MAX)
    .join(', ');
  return page.fail(
    (chosen.at(1) ?? descriptions[0]).start,
    `this describes the files ${names}. Name the one whose rows follow with the option extension.`,
  );
}

function tableOf({ columns }: CdsDescription, dataStart: number): FixedTable {
  let isClosed = false;
  return {
    columns,
    dataStart,
    skips(page, line) {
      if (isCdsRule(line) || END.test(line.text)) return (isClosed = true);
      if (isClosed || isCdsHeading(line) || line.text.startsWith('Title:'))
        page.fail(
          line.start,
          'text or another table follows the rows. To leave out the last N lines, give the option footer=N.',
        );
      return false;
    },
    findStray: strayFinder(columns),
  };
}

/**
 * Reads the header of the CDS's format, which the journals call MRT. Lines of dashes divide a file into the columns'
 * description, perhaps notes, and the rows. The rows are the first section that starts with one, or follow "(End)".
 */
export function readCdsHeader(page: InputPage, { extension }: ReadOptions): FixedTable | undefined {
  const descriptions: CdsDescription[] = [];
  let state: 'prose' | 'heading' | 'columns' | 'section' | 'ended' = 'prose';
  /** `skipped` is the first line of the last section, unless that section was notes that a rule has closed. */
  let skipped: Line | undefined;
  let sections = 0;
  let columnCount = 0;
  for (const line of linesOf(page, 0)) {
    if ((isCdsRule(line) || isCdsHeading(line)) && ++sections > SECTIONS_MAX)
      page.fail(line.start, `the header has more than ${SECTIONS_MAX} sections.`);
    const description = descriptions.at(-1) as CdsDescription;
    if (state === 'ended') {
      if (!isCdsRule(line)) return tableOf(choose(page, descriptions, extension), line.start);
    } else if (isCdsHeading(line)) {
      const files = (DESCRIPTION.exec(line.text)?.[1] ?? '').split(/[,\s]+/).filter(Boolean);
      if (state === 'heading') description.files = description.files.concat(files);
      else descriptions.push({ start: line.start, files, columns: [] });
      state = 'heading';
      skipped = undefined;
    } else if (state === 'heading') {
      if (/^\s*Bytes\s+Format/i.test(line.text)) state = 'columns';
    } else if (state === 'columns') {
      const { columns } = description;
      if (!isCdsRule(line)) {
        const added = readColumns(page, line, columns.length, columnCount);
        columns.push(...added);
        columnCount += added.length;
      } else if (columns.length > 0) {
        checkOverlap(page, description);
        state = 'section';
      }
    } else if (descriptions.length === 0) continue;
    else if (END.test(line.text)) {
      state = 'ended';
      skipped = line;
    } else if (isCdsRule(line)) {
      state = 'section';
      if (skipped && PROSE.test(skipped.text)) skipped = undefined;
    } else if (state === 'section') {
      if (descriptions.some((own) => isRowOf(own, line)))
        return tableOf(choose(page, descriptions, extension), line.start);
      state = 'prose';
      skipped = line;
    }
  }
  if (!page.isLast) return undefined;
  if (state === 'heading' || state === 'columns')
    page.fail(page.end, "the input ends inside the columns' description. It may be cut off.");
  const chosen = choose(page, descriptions, extension);
  if (skipped && (state === 'ended' || PROSE.test(skipped.text)))
    page.fail(
      skipped.start,
      'no line of dashes and no rows follow. If they are in another file, put them after this one.',
    );
  // A last section that is not notes must be rows, of which the first is faulty.
  return tableOf(chosen, skipped?.start ?? page.end);
}
