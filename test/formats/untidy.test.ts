import { decodeDocument, type ReadOptions } from '#formats';
import { describeProblem, QueryRunner } from '#operators';
import { plan } from '../engine/run-query.js';
import { objectsOf, read } from './support/read.js';

const HEADER = ['id', 'name', 'dec', 'day'];
const ROWS = [
  ['007', 'Vela', '-45.176', '2024-03-01'],
  ['012', 'Crab', '22.01', '2024-03-02'],
  ['013', 'η Carinae', '-59.5', '2024-11-25'],
];
const WXQUERY = `for $r in stream("s") where $r/dec < -9
  return <r>{$r/id}{$r/name}<twice>{$r/dec * 2}</twice><mjd>{time:mjd($r/day)}</mjd></r>`;
const SQL = 'SELECT id, name, dec * 2 AS twice, time_mjd(day) AS mjd FROM s WHERE dec < -9';
const RESULTS = [
  { id: '007', name: 'Vela', twice: -90.352, mjd: 60370 },
  { id: '013', name: 'η Carinae', twice: -119, mjd: 60639 },
];

type Rows = readonly (readonly string[])[];
const TABLE: Rows = [HEADER, ...ROWS];
const EMPTY = HEADER.map(() => '');
const table = (rows: Rows, delimiter = ',') => rows.map((cells) => `${cells.join(delimiter)}\n`).join('');
const withCommas = (text: string) => text.replaceAll('.', ',');
const withDays = (...days: string[]) => table([HEADER, ...ROWS.map((cells, i) => cells.with(3, days[i]))], '\t');
const CSV = table(TABLE);
const GERMAN = withCommas(table(TABLE, ';'));
const OBJECTS = ROWS.map(([id, name, dec, day]) => ({ id, name, dec: Number(dec), day }));
const xml = (pad: (text: string) => string) =>
  `<?xml version="1.0"?>\n<rows>\n${ROWS.map(
    (cells) =>
      `<row>${cells.map((cell, i) => `<${HEADER[i]}>${i > 1 ? pad(cell) : cell}</${HEADER[i]}>`).join('\n')}</row>\n`,
  ).join('')}</rows>\n`;

const SAVINGS = [
  (text: string) => text,
  (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  (text: string) => text.trimEnd().replaceAll('\n', '\r'),
];

/** What a query gives on the file, and on the documents that a hub would store of it. */
async function outcomeOf(query: string, source: string, content: string, options?: ReadOptions) {
  const { batches, parts, notes, error } = await read(source, content, { options, sizes: [16] });
  const stored = parts.flatMap((part) => [...part.documents()].map((own) => decodeDocument(own, 'stored')));
  expect(objectsOf(stored)).toEqual(objectsOf(batches));
  const runner = new QueryRunner(plan(query));
  const results = [];
  for (const batch of batches) results.push(...objectsOf([await runner.push(batch)]));
  results.push(...objectsOf([await runner.end()]));
  return { results, messages: [...notes, ...runner.problems.list().map(describeProblem), ...(error ? [error] : [])] };
}

describe.each([
  ['WXQuery', WXQUERY],
  ['SQL', SQL],
])('%s gives the clean result, with any line ends and a byte order mark', (_, query) => {
  test.each<[string, string, string, RegExp?, ReadOptions?]>([
    ['XML', 'a.xml', xml((text) => text)],
    ['XML with values on lines of their own', 'a.xml', xml((text) => `\n  ${text}\n`)],
    ['JSON', 'a.json', JSON.stringify(OBJECTS, undefined, 2)],
    ['NDJSON with empty lines', 'a.ndjson', OBJECTS.map((item) => `${JSON.stringify(item)}\n\n`).join('')],
    ['NDJSON files joined, with their marks', 'a.ndjson', OBJECTS.map((item) => JSON.stringify(item)).join('\n\ufeff')],
    ['CSV', 'a.csv', CSV],
    [
      'TSV with no-break spaces after its names',
      'a.tsv',
      table([HEADER.map((name) => `${name}\u00a0`), ...ROWS], '\t'),
    ],
    ['an empty line after each row', 'a.csv', CSV.replaceAll('\n', '\n\n')],
    ['an empty first column and row', 'a.csv', table(TABLE.toSpliced(2, 0, EMPTY).map((cells) => ['', ...cells]))],
    ['remarks in a column without a name', 'a.csv', table(TABLE.map((cells, i) => [...cells, i === 2 ? 'odd' : '']))],
    ['decimal commas, sep= and trailing separators', 'a.csv', `sep=;\n${GERMAN.replaceAll('\n', ';;\n')};;;;;\n`],
    ['decimal commas under titles with commas', 'a.csv', `Pulsars, bright\nSeen in March, by Swift\n${GERMAN}`],
    [
      'decimal commas in quotes',
      'a.csv',
      CSV.replace(/-?\d+\.\d+/g, (text) => `"${withCommas(text)}"`),
      undefined,
      { decimal: 'comma' },
    ],
    ['details above the table', 'a.csv', `Survey,ATNF\nRows,3\n\n${CSV}`, /line 1: this is a title/],
    ["a spreadsheet's details", 'a.csv', `Rows,3,,\nRelease,2,,\n,,,\n${CSV}`, /line 1: this is a title/],
    [
      'a second header in capitals',
      'a.csv',
      table(
        TABLE.toSpliced(
          2,
          0,
          HEADER.map((name) => name.toUpperCase()),
        ),
      ),
      /line 3: .* another letter case/,
    ],
    ['dates with slashes', 'a.tsv', withDays('01/03/2024', '02/03/2024', '25/11/2024')],
    ['dates with points', 'a.tsv', withDays('01.03.2024', '02.03.2024', '25.11.2024')],
    ["dates with months' names", 'a.tsv', withDays('1 Mar 2024', '2 Mar 2024', '25 Nov 2024')],
  ])('%s', async (...[, source, content, note, options]) => {
    for (const save of SAVINGS)
      expect(await outcomeOf(query, source, save(content), options)).toEqual({
        results: RESULTS,
        messages: note ? [expect.stringMatching(note)] : [],
      });
  });
});

test('SQL reads a header in any letter case', async () => {
  const content = table([['ID', 'Name', 'DEC', 'Day'], ...ROWS]);
  expect(await outcomeOf(SQL, 'a.csv', content)).toEqual({ results: RESULTS, messages: [] });
});

test.each<[string, string, RegExp]>([
  [
    'commas that may separate thousands',
    'id;dec\n1;-45,176\n2;22,014\n',
    /line 2, .* the comma in "-45,176".*decimal=comma/,
  ],
  ['decimal commas between commas', 'id,dec\n1,"-45,2"\n', /line 2, .* the comma in "-45,2".*decimal=comma/],
  ['points that may separate thousands', 'id;count\n1;34\n2;1.200\n', /line 3, .* the point in "1.200" is ambiguous/],
  ['one column with decimal commas', 'dec\n1,5\n2,25\n', /line 2, .* give the option delimiter=semicolon/],
  ['details as wide as the table', 'Survey,ATNF\nRows,2\n\nid,dec\n1,2\n', /line 4, .* give the option header-line=4/],
  ['a long preface', `${'Some remark\n'.repeat(25)}${CSV}`, /line 26, .* give the option header-line=26/],
  ['two tables', `star,n\n${'Vela,1\n'.repeat(5)}\n${CSV}`, /line 8, .* looks like a header/],
  [
    'joined files with columns in other orders',
    CSV + table(TABLE.map((cells) => cells.toReversed())),
    /line 5, .* another order/,
  ],
  ['a delimiter that is not read', `sep=:\n${table(TABLE, ':')}`, /line 1, .* ":" is no delimiter/],
  ['a grand total', `${CSV}Grand Total,,-82.666,\n`, /line 5, .* looks like a total/],
  ['a total above a remark', `${CSV},Summe,-82.666,\nFrom ATNF,,,\n`, /line 5, .* looks like a total/],
  ['a total without a label', `${CSV},,,\n,,-82.666,\n`, /line 6, .* stands apart/],
  ['a footnote', `${CSV},,,\nFrom ATNF,,,\n`, /line 6, .* stands apart/],
  ["a spreadsheet's numbers of days", withDays('45352', '45353', '45621'), /"45352" is no date but a number/],
])('%s: a message names the cause', async (_, content, cause) => {
  for (const save of SAVINGS)
    expect((await outcomeOf(WXQUERY, 'a.csv', save(content))).messages).toContainEqual(expect.stringMatching(cause));
});

test.each(['01/03/2024', '03-01-2024'])('a query on the date %s is refused if no row shows its order', async (day) => {
  await expect(outcomeOf(WXQUERY, 'a.csv', withDays(day, day, day))).rejects.toThrow(/line 2: .* dates=day-first/);
});

test('a column without a name is stored, whatever the later rows end with', async () => {
  const content = `a,b,\n${'1,2,x\n'.repeat(20)}3,4,y,\n`;
  const { results, messages } = await outcomeOf('stream("s")[a = 3]', 'a.csv', content);
  expect({ results, messages }).toEqual({ results: [{ a: 3, b: 4, column3: 'y' }], messages: [] });
});

describe('times', () => {
  const timesOf = (...texts: string[]) => table([['t'], ...texts.map((text) => [`"${text}"`])]);
  const MJD = 'for $r in stream("s") return time:mjd($r/t)';

  test.each([
    ['1.3.2024 18:00', 60370.75],
    ['1. March 2024', 60370],
    ['01-MAR-2024 06:00:00', 60370.25],
    ['Mar 1, 2024, 6:00 PM', 60370.75],
    ['March 1 2024 12:00\u202fAM', 60370],
    ['2024-03-01 12:00:00 pm', 60370.5],
    ['Fri, 01 Mar 2024 19:00:00 +0100', 60370.75],
    ['2024-Mar-01 18:00', 60370.75],
    ['2024 Sept. 1.25 UT', 60554.25],
  ])('%s is MJD %d', async (text, value) => {
    expect((await outcomeOf(MJD, 'a.csv', timesOf(text))).results).toEqual([{ value }]);
  });

  test.each(['25/13/2024', '01.03.24', '1-Mar-24', '30 Feb 2024', '1 Mai 2024', '2024-03-01 13:00 PM'])(
    '%s is reported',
    async (text) => {
      expect(await outcomeOf(MJD, 'a.csv', timesOf(text))).toEqual({
        results: [],
        messages: expect.arrayContaining([expect.stringContaining(`"${text}" is no `)]),
      });
    },
  );

  test('a window takes them in any spelling', async () => {
    const query =
      'for $w in stream("s") |time:mjd(t) diff 1| return <r><day>{window:start($w)}</day><n>{count($w)}</n></r>';
    const content = timesOf('2024-03-01 23:00', '2 Mar 2024 00:30 +0100', '02.03.2024');
    expect((await outcomeOf(query, 'a.csv', content)).results).toEqual([
      { day: 60370, n: 2 },
      { day: 60371, n: 1 },
    ]);
  });
});
