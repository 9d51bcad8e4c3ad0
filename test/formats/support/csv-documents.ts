import fc from 'fast-check';
import Papa from 'papaparse';
import { madeOf } from './arbitraries.js';

export const DELIMITERS = { comma: ',', semicolon: ';', tab: '\t', pipe: '|' };

const number = fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true })).map(String);
const text = madeOf([...'ab ,;|\t"\'\n#é🔭', '\r\n']);

/** A table as papaparse writes it. A first column of numbers keeps rows from being empty or comments. */
export const csvTable = fc
  .record({
    width: fc.integer({ min: 1, max: 4 }),
    rows: fc.array(fc.tuple(number, fc.array(fc.oneof(number, text), { minLength: 4, maxLength: 4 })), {
      maxLength: 45,
      size: 'max',
    }),
    delimiter: fc.constantFrom(...(Object.keys(DELIMITERS) as (keyof typeof DELIMITERS)[])),
    newline: fc.constantFrom('\n', '\r\n', '\r'),
    quotesAll: fc.boolean(),
    hasLastBreak: fc.boolean(),
  })
  .map(({ width, rows, delimiter, newline, quotesAll, hasLastBreak }) => {
    const header = ['id', 'ra', '1RXS', 'B-V', 'flux é'].slice(0, width + 1);
    const table = [header, ...rows.map(([id, cells]) => [id, ...cells.slice(0, width)])];
    // Tabs around an unquoted cell are padding, which papaparse would keep.
    const quotes = (cell: string) => quotesAll || cell.includes('\t');
    const content = Papa.unparse(table, { delimiter: DELIMITERS[delimiter], newline, quotes });
    return { content: hasLastBreak ? content + newline : content, delimiter, newline };
  });

const LINES = [
  'Title',
  '# a remark',
  '',
  'ra;dec',
  '#ra;dec',
  'deg;deg',
  '---;---',
  '1,5;2',
  '3;4',
  'x;null',
  ';',
  '"#";" "',
];

/** The lines that users' tables have, in any order. */
export const untidyTable = fc
  .tuple(
    fc.array(fc.constantFrom(...LINES, '1.5;"a\nb"', 'Total;7'), { maxLength: 4 }),
    fc.array(fc.constantFrom(...LINES.slice(1)), { maxLength: 40, size: 'max' }),
    fc.constantFrom(';', '\t', ' '),
    fc.constantFrom('\n', '\r\n', '\r'),
  )
  .map(([top, rest, delimiter, newline]) => [...top, ...rest].join(newline).replaceAll(';', delimiter));

export const CSV_DAMAGE = [...'",;\t\r\n# é'];
