import { MEGABYTE, type ReadOptions } from '#formats';
import { batchesOf, errorOf, items, objectsOf, read } from './support/read.js';

const ROWS = [
  { name: 'Vela', dec: -45.2 },
  { name: 'Crab', dec: 22.5 },
];

test.each([
  ['commas', 'name,dec\nVela,-45.2\nCrab,22.5\n'],
  ['tabs and CR LF', 'name\tdec\r\nVela\t-45.2\r\nCrab\t22.5'],
  ['pipes, padding and CR', ' name | dec \r Vela | -45.2\r Crab |  22.5\r'],
  ['semicolons and decimal commas', 'name;dec\nVela;-45,2\nCrab;22,5'],
  ['quotes everywhere', '"name","dec"\n"Vela","-45.2"\n"Crab","22.5"'],
  ['comments and empty rows', '# from a paper\nname,dec\n\nVela,-45.2\n,\n  # bright\nCrab,22.5\n,\n'],
  ['a title', 'Pulsars\n\nname,dec\nVela,-45.2\nCrab,22.5'],
  ["a spreadsheet's title", 'Pulsars,\n,\nname,dec\nVela,-45.2\nCrab,22.5'],
  ['a delimiter at the end of each line', 'name,dec,\nVela,-45.2,\nCrab,22.5,'],
  ['a repeated header', 'name,dec\nVela,-45.2\nname,dec\nCrab,22.5'],
  ['a repeated header with its byte order mark', '\ufeff"name","dec"\nVela,-45.2\n\ufeff"name","dec"\nCrab,22.5'],
  ["Excel's sep= line", 'sep=;\nname;dec\nVela;-45.2\nCrab;22.5'],
  ["VizieR's units and dashes", '#RESOURCE\n\nname\tdec\n \tdeg\n----\t-----\nVela\t-45.2\nCrab\t22.5'],
  [
    'two VizieR files joined',
    'name\tdec\n \tdeg\n----\t---\nVela\t-45.2\n\n#RESOURCE\nname\tdec\n \tdeg\n----\t---\nCrab\t22.5',
  ],
  ['the header behind a #', '# name,dec\nVela,-45.2\nCrab,22.5'],
  ['a typeset minus sign', 'name,dec\nVela,−45.2\nCrab,+22.5'],
  ['a typeset minus sign and decimal commas', 'name;dec\nVela;−45,2\nCrab;22,5'],
])('a table with %s', async (_, content) => {
  const { batches, notes, error } = await read('a.csv', content);
  expect({ items: objectsOf(batches), notes, error }).toEqual({ items: ROWS, notes: [] });
  const dec = batches.flatMap(({ cells, bases }) => [...bases].map((base) => cells.number(base, 1)));
  expect(dec).toEqual([-45.2, 22.5]);
});

test.each<[string, string, object[], ReadOptions?]>([
  [
    'spaces between numbers',
    '# ra  dec\n 1.5   2\n10.5\t3\n11 4',
    [
      { ra: 1.5, dec: 2 },
      { ra: 10.5, dec: 3 },
      { ra: 11, dec: 4 },
    ],
  ],
  ['spaces in a column of text', 'name\nCrab Nebula\nVela X', [{ name: 'Crab Nebula' }, { name: 'Vela X' }]],
  ['null', 'a,b,c,d\n1,null,NULL,"null"', [{ a: 1, b: null, c: null, d: 'null' }]],
  ['a column without a name', ',a\n0,1\n,a', [{ column1: 0, a: 1 }]],
  ['a repeated header that starts with a digit', '1RXS,a\nJ0835,1\n1RXS,a', [{ '1RXS': 'J0835', a: 1 }]],
  ['points between thousands', 'a;b\n1.234,5;2', [{ a: 1234.5, b: 2 }]],
  ['only a header', 'a,b\n', []],
  ['nothing', '', []],
  ['the option decimal', 'a;b\n1,234;5', [{ a: 1.234, b: 5 }], { decimal: 'comma' }],
  ['the option delimiter', 'a,b|c\nx,y|z', [{ 'a,b': 'x,y', c: 'z' }], { delimiter: 'pipe' }],
  ['the option header-line', 'a,b\r\nc,d\r\n1,2\r\n3,4', [{ 1: 3, 2: 4 }], { 'header-line': '3' }],
])('%s', async (_, content, expected, options = {}) => {
  expect(await items('a.csv', content, { options })).toEqual(expected);
});

test('joined VizieR files with different units are refused', async () => {
  const text = ['deg', 'rad'].map((unit) => `name\tdec\n\t${unit}\n---\t---\nVela\t1\n`).join('');
  await expect(batchesOf('a.tsv', text)).rejects.toThrow(/line 6.*other units/);
});

test('the header is the schema, with the units of VizieR', async () => {
  const { parts } = await read('a.tsv', 'name\tdec\n\tdeg\n---\t---\nVela\t1');
  expect(parts.at(-1)?.schema).toMatchObject([{ children: [{ name: 'name' }, { name: 'dec', unit: 'deg' }] }]);
});

test.each([
  ['a,a\n1,2', [{ a: [1, 2] }], 'line 1: several columns are named "a"'],
  ['Seen, today\na,b,c\n1,2,3', [{ a: 1, b: 2, c: 3 }], 'line 1: this is a title'],
])('%j is read with a warning', async (content, expected, note) => {
  const { batches, notes } = await read('a.csv', content);
  expect(objectsOf(batches)).toEqual(expected);
  expect(notes).toEqual([expect.stringContaining(`a.csv, ${note}`)]);
});

test.each<[string, string, ReadOptions?]>([
  ['a,b\n1,2\n3', 'line 3, column 1: this row has 1 cell, but the header has 2. The line may be cut off.'],
  ['a,b\r1,2\r3,4,5', 'line 3, column 1: this row has 3 cells, but the header has 2. A cell that contains "," needs'],
  ['a;b\n1,234;5', 'line 2, column 1: the comma in "1,234" is ambiguous.'],
  ['a;b\n1,5;2.5', 'line 2, column 1: the comma in "1,5" is ambiguous.'],
  ['1.5,2\n3,4', `line 1, column 1: found "1.5" where the columns' names should be.`],
  ['a,b\n1,2\n3,"x', 'line 3, column 3: this quote is never closed.'],
  ['a,b\n1,2\n3,"x"y', 'line 3, column 6: text follows a closing quote.'],
  ['a;b\n1,5;1.200', 'line 2, column 1: "1.200" is ambiguous in a table with decimal commas.'],
  ['a,b\n1,2', 'line 2, column 4: the input ends before line 5', { 'header-line': '5' }],
])('%j is refused', async (content, message, options = {}) => {
  expect(await errorOf('a.csv', content, { options })).toContain(`a.csv, ${message}`);
});

test('a quote that only another delimiter leaves open does not hold up the table', async () => {
  const content = `a,b\n1,size 5 "\n${`2,${'x'.repeat(1000)}\n`.repeat(2000)}`;
  const batches = await batchesOf('a.csv', content, { sizes: [MEGABYTE / 2] });
  // The last batch is the one that the input's end brings.
  expect(batches.slice(0, -1).reduce((sum, batch) => sum + batch.length, 0)).toBe(2001);
});
