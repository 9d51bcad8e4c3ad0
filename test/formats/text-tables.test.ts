import { parseNumeric } from '#batch';
import type { ReadOptions } from '#formats';
import { TEXT_TABLES } from './support/table-files.js';
import { linesOf, tableOf } from './support/text-tables.js';

const valueOf = (cell: string | null) => (cell ? String(parseNumeric(cell) ?? cell) : '');
const contentOf = (name: string) => TEXT_TABLES.find((own) => own.name === name)!.content;

test.each(TEXT_TABLES)('$name has the values that its writer reads back', async ({ content, expected }) => {
  const { columns, rows, notes, error } = await tableOf(content);
  expect({ notes, error }).toEqual({ notes: [] });
  expect(columns.map(({ name }, i) => [name, rows.map((cells) => valueOf(cells[i]))])).toEqual(
    Object.entries(expected.columns).map(([name, cells]) => [name, cells.map(valueOf)]),
  );
  // astropy spells SExtractor's counts in its own way.
  if (expected.units) expect(columns.map(({ unit = '' }) => unit.replace('count', 'ct'))).toEqual(expected.units);
});

test.each([
  'astropy-ipac.txt',
  'stilts-ipac.txt',
  'stilts-ascii.txt',
  'astropy-fixed_width_two_line.txt',
  'sextractor.txt',
])('files such as %s can be joined', async (name) => {
  const [header, ...rows] = await linesOf(contentOf(name));
  expect(await linesOf(contentOf(name).repeat(8))).toEqual([header, ...Array(8).fill(rows).flat()]);
});

describe('IPAC', () => {
  const TABLE = "\\EQUINOX = 'B1950'\n|---ra--|  n| code|\n|      d|  i|    c|\n";

  test('types may be cut short, and the equinox gives the frame', async () => {
    const { columns, rows } = await tableOf(`${TABLE}  1.5D+1   7   007\n`);
    expect(columns).toMatchObject([
      { name: 'ra', declared: 'float64', frame: 'FK4 B1950' },
      { name: 'n', declared: 'int64' },
      { name: 'code', declared: 'string' },
    ]);
    expect(rows).toEqual([['15', '7', '007']]);
  });

  test('without types, the first rows tell numbers from text', async () => {
    const { columns, rows } = await tableOf('|name|  n|\n Crab   1\n M 87 2.5\n');
    expect([columns.map(({ declared }) => declared), rows.flat()]).toEqual([
      ['string', 'float64'],
      ['Crab', '1', 'M 87', '2.5'],
    ]);
  });

  test.each([
    ['     12.345 7     a', 'line 4, column 9: "3" stands outside the columns'],
    ['     1.5   7  abcdefg', 'line 4, column 19: "e" stands outside the columns'],
    ['     1.5   x     a', 'line 4, column 1: the column "n" has "x", which is no int64'],
    ['     1.5   7     a\n|  other|  n| code|', 'line 5, column 1: a table with other columns starts here'],
  ])('the row %j is refused', async (row, message) => {
    expect((await tableOf(`${TABLE}${row}\n`)).error).toContain(message);
  });
});

describe('CDS', () => {
  const RULE = `${'-'.repeat(40)}\n`;
  const describing = (file: string, ...columns: string[]) =>
    `Byte-by-byte Description of file: ${file}\n${RULE}  Bytes Format Units Label Explanations\n${RULE}${columns.join('\n')}\n${RULE}`;
  const STARS = describing(
    'stars.dat',
    '  1-  4  A4    ---  Name   Name, on',
    '                           2 lines (1)',
    '  5- 10  F6.2  deg  RAdeg  [0/360] Right ascension (B1950)',
    ' 12- 14  I3    K    T      *[1/999]?=-99 Temperature',
    '     15  A1    ---  u_T    Flag',
    ' 17- 20  2I2   ---  N      ?=- Counts',
  );
  const NOTES = `Note (1): One of\n  1 = a list\n${RULE}`;
  const PREFACE = `A catalogue, by A, B and C\n${'='.repeat(40)}\n${'Some words, and more words.\n'.repeat(40)}`;
  const OTHER = describing('refs.dat', '  1-  2  I2  ---  Ref  Number');
  const ROWS = 'M 87187.07 -99   1 -\nVega278.81 960:\n';
  const LINES = ['Name|RAdeg [deg]|T [K]|u_T|N|N_1', 'M 87|187.07|||1|', 'Vega|278.81|960|:||'];

  test.each<[string, string, ReadOptions?]>([
    ['alone', STARS + ROWS],
    ['with notes and a closing line', STARS + NOTES + ROWS + RULE],
    ['after its ReadMe', `${PREFACE}${STARS}${NOTES}\nHistory: new\n${RULE}(End)  1-Jan-2020\n${ROWS}`],
    ['after a ReadMe of several', `${PREFACE}${OTHER}${STARS}(End)\n${ROWS}`, { extension: 'stars.dat' }],
    ['above a remark', `${STARS}${ROWS}${RULE}From a paper\n`, { footer: '1' }],
  ])('a table %s', async (...[, content, options]) => {
    expect(await linesOf(content, options)).toEqual(LINES);
  });

  test('an explanation gives the frame', async () => {
    expect((await tableOf(STARS + ROWS)).columns[1].frame).toBe('FK4 B1950');
  });

  test.each([
    [`${OTHER}${STARS}(End)\n${ROWS}`, /line 7, .* refs.dat, stars.dat.* option extension/],
    [`${STARS}(End)\n`, /line 12, .* in another file/],
    [`${STARS}Note (1): not closed\n${ROWS}`, /line 12, .* no line of dashes/],
    [`${STARS}M 87187.07 1x0\n${ROWS}${RULE}`, /line 12, .* "T" has "1x0"/],
    [`${STARS}${ROWS}Vega278.8125 60\n`, /line 14, column 11: "2" stands outside/],
    [`${STARS}${ROWS}${RULE}Sum 465.88\n`, /line 15, .* option footer/],
    [STARS.replace('F6.2', 'X6') + ROWS, /line 7, .* a format such as/],
    [describing('a', '1-20002 10001I2 --- N x'), /more than 10000 columns/],
    [STARS + RULE.repeat(1000), /more than 1000 sections/],
    [describing('a', ...Array(5).fill('1-9 A9 --- N x')), /more than 4 times/],
    [STARS.slice(0, 250), /may be cut off/],
  ])('a fault is refused (%#)', async (content, message) => {
    expect((await tableOf(content)).error).toMatch(message);
  });
});

describe('between spaces', () => {
  const CRAB = 'Crab|83.63|22.01';
  const M87 = 'M 87|187.71|12.39';

  test.each<[string, string, string[], ReadOptions?]>([
    [
      'names of two words',
      'name ra dec\nM 87 187.71 12.39\nVela X 128.84 -45.18\n',
      ['name|ra|dec', M87, 'Vela X|128.84|-45.18'],
    ],
    ['a commented header', '# name ra dec\nM 87 187.71 12.39\nM 87 187.71 12.39\n', ['name|ra|dec', M87, M87]],
    ['a title', 'My five bright targets here\nname ra dec\nCrab 83.63 22.01\n', ['name|ra|dec', CRAB]],
    ['a title with a date', 'Targets for 2024-03-01\n\nname ra dec\nCrab 83.63 22.01\n', ['name|ra|dec', CRAB]],
    [
      'no header',
      'Crab 83.63 22.01\nM 87 187.71 12.39\n',
      ['column1|column2|column3', CRAB, M87],
      { 'header-line': 'none' },
    ],
    ['no number', 'name ra\nCrab 05:34:31.9\n', ['name|ra', 'Crab|05:34:31.9']],
    ['no value', 'name kind\nCrab pulsar\nVega star\n', ['name|kind', 'Crab|pulsar', 'Vega|star']],
    ['padded text', 'name    kind\nVela X  remnant\nM 87    galaxy\n', ['name|kind', 'Vela X|remnant', 'M 87|galaxy']],
    ['one column', 'Object name\nCrab Nebula\nM 87\n', ['Object name', 'Crab Nebula', 'M 87']],
    ['one column of angles', 'ra\n05 34 31.9\n12 30 49.4\n', ['ra', '05 34 31.9', '12 30 49.4']],
    [
      'empty cells in aligned columns',
      'name   ra     dec    mag\n       deg    deg\nCrab   83.63  22.01  8.4\nM 87   187.71 12.39\nVela X 128.84        12\n',
      ['name|ra [deg]|dec [deg]|mag', `${CRAB}|8.4`, `${M87}|`, 'Vela X|128.84||12'],
    ],
    [
      'spaces in names and angles',
      'Target name   RA (J2000)   Dec (J2000)\nCrab Nebula   05 34 31.9   +22 00 52\nM 87  12 30 49.4  +12 23 28\n',
      ['Target name|RA (J2000)|Dec (J2000)', 'Crab Nebula|05 34 31.9|+22 00 52', 'M 87|12 30 49.4|+12 23 28'],
    ],
    [
      'units above dashes',
      'name   ra    dec\n      deg    deg\n---- ------ -----\nCrab  83.63 22.01\nM 87 187.71 12.39\n',
      ['name|ra [deg]|dec [deg]', CRAB, M87],
    ],
    [
      'a frame of equals signs',
      '==== ====== =====\nname     ra   dec\n==== ====== =====\nM 87 187.71 12.39\n==== ====== =====\n',
      ['name|ra|dec', M87],
    ],
    ['commas and quotes under dashes', 'name n\n---- -\na, b 1\n"c,d 2\n', ['name|n', 'a, b|1', '"c,d|2']],
    [
      'rows that stand under the names by chance',
      'aaaa bbbb cccc\nCrab 2.25 3.25\nab 2 3.25\n',
      ['aaaa|bbbb|cccc', 'Crab|2.25|3.25', 'ab|2|3.25'],
    ],
    [
      'a row that ignores the aligned columns',
      `designation   ra      dec\n${'Crab          83.63   22.01\n'.repeat(20)}M 87 187.71   12.39\n`,
      ['designation|ra|dec', ...Array(20).fill(CRAB), M87],
    ],
    ['a no-break space after a name', 'name\u00a0 n\n----- -\nCrab  1\n', ['name|n', 'Crab|1']],
    ['a row of empty cells', '# a b\n1 "x, y"\n"" ""\n', ['a|b', '1|x, y', '|']],
    ['the option delimiter', 'band n flux\nM 87 1.5\n', ['band|n|flux', 'M|87|1.5'], { delimiter: 'space' }],
  ])('%s', async (...[, content, lines, options]) => {
    expect(await linesOf(content, options)).toEqual(lines);
  });

  test.each(['M 87', 'Vela X', '47 Tuc', 'Kepler 22', 'PKS 2155-304'])(
    '%s does not stand in for a missing cell, however late it comes',
    async (name) => {
      for (const count of [1, 30]) {
        const content = `name ra dec mag\n${'Crab 83.63 22.01 8.4\n'.repeat(count)}${name} 187.71 12.39\n`;
        const { rows, error } = await tableOf(content);
        expect(error).toContain(`line ${count + 2}, column 1: "${name}" may be one name`);
        expect(rows).toHaveLength(count === 1 ? 0 : count);
      }
    },
  );

  test.each([
    ['name ra dec\nCrab 83.63 22.01 8.4\n', /line 2, .* has 4 cells/],
    ['name n\n---- -\nCrab 1\nVela 2\n---- -\nAll  3\n', /line 6, .* under dashes.* footer=N/],
    ['# a b\n1 2\n# b a\n3 4\n', /line 3, .* another order/],
    ['# 1 A\n# 2 B\n1 2\n# 1 A\n# 2 C\n3 4\n', /line 5, .* other columns/],
    ['# 1 A\n# 3 B\n1 2\n', /line 3, .* name column 3/],
  ])('%j is refused', async (content, message) => {
    expect((await tableOf(content)).error).toMatch(message);
  });
});

test('among names with spaces, a row that lacks its last cell is refused whatever its decimals', async () => {
  const list = 'name ra dec\nHD 209458 330.79 18.88\nKepler 22 289.2\nVega 279.2 38.8\n';
  expect((await tableOf(list)).error).toMatch(/line 3.*"Kepler 22"/);
});
