import { coordinateSystem, takesTablesFrame } from '../../coordinates/coordinate-system.js';
import type { InputPage } from '../../reading/page.js';
import type { FixedColumn, FixedTable, FixedType } from './fixed-table.js';
import { linesOf, type Line } from './lines.js';

/** The header has at most four lines, for names, types, units and nulls. */
const HEADER_LINES_MAX = 4;
/** A type's name may be abbreviated. The first match counts, so "d" is a double. */
const TYPES = [
  ['integer', 'int64'],
  ['long', 'int64'],
  ['double', 'float64'],
  ['float', 'float64'],
  ['real', 'float64'],
  ['char', 'string'],
  ['date', 'string'],
] as const;
const EQUINOX = /^\\\s?EQUINOX\s*=\s*['"]?([BJ]?\d{4}(?:\.\d*)?)/i;

function cellsOf({ text }: Line): string[] {
  return text.split('|').slice(1, -1);
}

function withoutDashes(cell: string): string {
  let end = cell.length;
  while (end > 0 && ' -'.includes(cell[end - 1])) end--;
  return cell.slice(0, end).replace(/^[ -]+/, '');
}

function typeOf(cell: string): FixedType | undefined {
  const written = withoutDashes(cell).toLowerCase();
  return written === '' ? undefined : TYPES.find(([name]) => name.startsWith(written))?.[1];
}

export function isIpacKeyword({ text }: Line): boolean {
  return text.startsWith('\\');
}

/** Whether two lines start an IPAC table: names between bars, and then types or a row without bars. */
export function opensIpac(first: Line, second: Line | undefined): boolean {
  if (!/^\|.*\|$/.test(first.text) || !second) return false;
  if (!second.text.startsWith('|')) return second.text.startsWith(' ') && !second.text.includes('|');
  const types = cellsOf(second);
  return types.length > 0 && types.every(typeOf);
}

function columnsOf(page: InputPage, lines: readonly Line[], equinox: string | undefined): FixedColumn[] {
  const [names, types, units, blanks] = lines.map(cellsOf) as [string[], ...(string[] | undefined)[]];
  const uneven = lines.find((line) => !line.text.endsWith('|') || cellsOf(line).length !== names.length);
  if (uneven || names.length === 0)
    page.fail((uneven ?? lines[0]).start, 'each line of an IPAC header has a bar before and after each column.');
  let next = 1;
  return names.map((written, i) => {
    const start = next;
    next += written.length + 1;
    const name = withoutDashes(written) || `column${i + 1}`;
    const declared = types && typeOf(types[i]);
    if (types && !declared)
      page.fail(lines[1].start, `the column "${name}" has the unknown type "${types[i].trim()}".`);
    const unit = units?.[i].trim().replace(/^(?:-+|null)$/, '');
    const system = equinox && takesTablesFrame({ name, unit }) ? coordinateSystem(undefined, equinox) : undefined;
    return { name, declared, unit, coordinateSystem: system, blank: blanks?.[i].trim(), start, end: next - 1 };
  });
}

/** Reads the header of an IPAC table: keywords after a backslash, and then up to four lines with bars. */
export function readIpacHeader(page: InputPage): FixedTable | undefined {
  const lines: Line[] = [];
  let equinox: string | undefined;
  let isComplete = page.isLast;
  for (const line of linesOf(page, 0)) {
    if (lines.length === 0 && isIpacKeyword(line)) equinox ??= EQUINOX.exec(line.text)?.[1];
    else if (line.text.startsWith('|') && lines.length < HEADER_LINES_MAX) lines.push(line);
    else {
      if (lines.length === 0) page.fail(line.start, "an IPAC table has its columns' names here, between bars.");
      isComplete = true;
      break;
    }
  }
  if (!isComplete) return undefined;
  if (lines.length === 0) page.fail(page.end, "the input ends before the columns' names. It may be cut off.");
  const columns = columnsOf(page, lines, equinox);
  const rowEnd = (columns.at(-1) as FixedColumn).end;
  let repeated = 0;
  return {
    columns,
    dataStart: (lines.at(-1) as Line).end,
    skips(own, line) {
      const text = line.text.replace(/^\ufeff/, '');
      if (!text.startsWith('|')) return text.startsWith('\\');
      if (text !== lines[repeated++ % lines.length].text)
        own.fail(line.start, 'a table with other columns starts here. Read the tables as files of their own.');
      return true;
    },
    findStray: (row) =>
      columns.map(({ start }) => start - 1).find((bar) => bar < row.length && row[bar] !== ' ') ??
      (row.length > rowEnd ? rowEnd : undefined),
  };
}
