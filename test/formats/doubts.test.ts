import { decodeDocument, toReadOptions, type ReadOptions } from '#formats';
import { objectsOf } from './support/read.js';
import { linesOf, tableOf } from './support/text-tables.js';

const optionOf = (text: string) => toReadOptions([text.split('=') as [string, string]], 'a.txt');

/** A table, the line in doubt, and for each option that the refusal names, the table that it gives. */
const DOUBTS: [string, number, Record<string, string[]>][] = [
  ['a,n\nx,1\ny,2\nTotal,3\n', 4, { 'footer=1': ['a|n', 'x|1', 'y|2'], 'footer=0': ['a|n', 'x|1', 'y|2', 'Total|3'] }],
  ['a,n\nx,1\nMEAN:,1\n,\nFrom ATNF\n\n', 3, { 'footer=2': ['a|n', 'x|1'] }],
  ['a,n\nx,1\ny,2\n,3\n', 4, { 'footer=1': ['a|n', 'x|1', 'y|2'], 'footer=0': ['a|n', 'x|1', 'y|2', '|3'] }],
  ['a n\nx 1\ny 2\nsum 3\n', 4, { 'footer=1': ['a|n', 'x|1', 'y|2'] }],
  ['a,n\nx,1\n,\nFrom ATNF,\n', 4, { 'footer=1': ['a|n', 'x|1'] }],
  [
    'a,n\n,furlong\nx,1\n',
    2,
    { 'units-line=2': ['a|n [furlong]', 'x|1'], 'units-line=none': ['a|n', '|furlong', 'x|1'] },
  ],
  [
    '# t f\n# s counts\n1 2\n',
    2,
    { 'header-line=1': ['t [s]|f [counts]', '1|2'], 'header-line=2': ['s|counts', '1|2'] },
  ],
  ['a,n\n,-\nx,1\n', 2, { 'units-line=2': ['a|n', 'x|1'], 'units-line=none': ['a|n', '|-', 'x|1'] }],
  ['x,05:34:31\ny,08:35:20\n', 1, { 'header-line=none': ['column1|column2', 'x|05:34:31', 'y|08:35:20'] }],
  ['x,2024-03-01\ny,2024-03-02\n', 1, { 'header-line=none': ['column1|column2', 'x|2024-03-01', 'y|2024-03-02'] }],
  ['x,n/a\ny,1\n', 1, { 'header-line=none': ['column1|column2', 'x|n/a', 'y|1'] }],
  ['ZTF18abc\nZTF19xyz\n', 1, { 'header-line=none': ['column1', 'ZTF18abc', 'ZTF19xyz'] }],
  ['x,star\ny,star\n', 1, { 'header-line=none': ['column1|column2', 'x|star', 'y|star'] }],
  [
    'a,2024\nx,1\n',
    1,
    { 'header-line=1': ['a|2024', 'x|1'], 'header-line=none': ['column1|column2', 'a|2024', 'x|1'] },
  ],
  ['Seen,today\na,b,c\n1,2,3\n', 1, { 'header-line=2': ['a|b|c', '1|2|3'] }],
  ['By,me\nRows,1\n\na,b\n1,2\n', 4, { 'header-line=4': ['a|b', '1|2'] }],
  [
    'a;b\n1,200;0.5\n',
    2,
    {
      'thousands=comma': ['a|b', '1200|0.5'],
      'decimal=comma': ['a|b', '1.200|0.5'],
      'thousands=none': ['a|b', '1,200|0.5'],
    },
  ],
  ['a,b\n"1,5",2\n', 2, { 'decimal=comma': ['a|b', '1.5|2'] }],
  [
    'a;b\n950;1\n1.200;2\n',
    3,
    { 'decimal=point': ['a|b', '950|1', '1.200|2'], 'thousands=point': ['a|b', '950|1', '1200|2'] },
  ],
  ['a;b\n1,5;1.200\n', 2, { 'thousands=point': ['a|b', '1.5|1200'] }],
  ['a,b\n#1,2\n3,4\n', 2, { 'comment=hash': ['a|b', '3|4'], 'comment=none': ['a|b', '#1|2', '3|4'] }],
];

test.each(DOUBTS)('%j is refused whole, and the options that are named settle it', async (content, line, readings) => {
  const { rows, error } = await tableOf(content);
  expect({ rows, error }).toEqual({ rows: [], error: expect.stringContaining(`a.txt, line ${line}, `) });
  for (const [option, lines] of Object.entries(readings)) {
    expect(error).toContain(option.replace(/^footer=[1-9]/, 'footer=N'));
    expect(await linesOf(content, optionOf(option))).toEqual(lines);
  }
});

test.each([
  ['Total;30', 'looks like a total'],
  [';30', 'looks like a total without a label'],
  ['y;1,200', 'the comma in "1,200"'],
  ['y;2,5', 'the comma in "2,5"'],
  ['y;1.200', 'the point in "1.200"'],
  ['#y;1', 'looks like a row'],
])('%s is doubted after the first rows too', async (last, cause) => {
  const { rows, error } = await tableOf(`a;n\n${'x;1\n'.repeat(30)}${last}\n`);
  expect([rows.length, error]).toEqual([30, expect.stringMatching(`line 32, .*${cause}`)]);
});

test.each<[string, string[], ReadOptions?]>([
  ['a,ra,f\n,deg,1e-14 erg/cm2/s\nx,1,2\n', ['a|ra [deg]|f [1e-14 erg/cm2/s]', 'x|1|2']],
  ['a,ra,z\n-,[h:m:s],1\nx,05:34:31,2\n', ['a|ra [h:m:s]|z [1]', 'x|05:34:31|2']],
  ['t,f\n(d),(mJy)\n1,2\nt,f\n(d),(mJy)\n3,4\n', ['t [d]|f [mJy]', '1|2', '3|4']],
  ['# mjd flux\n# [d] [mJy]\n1 2\n', ['mjd [d]|flux [mJy]', '1|2']],
  ['mjd,flux\n# d,Jy\n1,2\n', ['mjd [d]|flux [Jy]', '1|2']],
  ['a,mag\nx,n/a\ny,<20\nz,2\n', ['a|mag', 'x|n/a', 'y|<20', 'z|2']],
  ['kind,year\nTotal,2024\nPartial,2025\nTotal,2026\n', ['kind|year', 'Total|2024', 'Partial|2025', 'Total|2026']],
  ['a,n\nx,1\ny,2\n,7\n', ['a|n', 'x|1', 'y|2', '|7']],
  ['a\tb\n1,234,567\t2\n1,200\t3\n', ['a|b', '1234567|2', '1200|3']],
  ['a;b\n1.234,5;1.200\n', ['a|b', '1234.5|1200']],
  ['a;b\n1\u00a0200;0,5\n12 400,5;2\n', ['a|b', '1200|0.5', '12400.5|2']],
  ['a;ra\nx;83.633\n', ['a|ra', 'x|83.633']],
  ['mag;ngc\n8.4;5183,5184\n9.5;281\n', ['mag|ngc', '8.4|5183,5184', '9.5|281']],
  ['a,b\n# 1,2\n#see below\n3,4\n', ['a|b', '3|4']],
])('%j leaves no doubt', async (...[content, lines, options]) => {
  expect(await linesOf(content, options)).toEqual(lines);
});

test("the first release's documents keep all their rows as they were read", () => {
  const options = { format: 'csv', delimiter: 'space', decimal: 'point', 'header-line': '1' } as const;
  const bytes = Buffer.from('"a" "b\\"\n"---" "---"\n--- ---\nM 87\n\'x 1,200\nTotal 3\n');
  expect(objectsOf([decodeDocument({ options, bytes }, 'stored')])).toEqual([
    { a: '---', 'b\\': '---' },
    { a: 'M', 'b\\': 87 },
    { a: "'x", 'b\\': '1,200' },
    { a: 'Total', 'b\\': 3 },
  ]);
});
