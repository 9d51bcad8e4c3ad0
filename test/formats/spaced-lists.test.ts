import fc from 'fast-check';
import { SEED } from './support/arbitraries.js';
import { read, treesOf } from './support/read.js';

const HEADER = ['name', 'ra', 'dec', 'mag'];
const NAMES = [
  'Crab',
  'M 87',
  'M 1',
  'NGC 1275',
  'Vela X',
  '3C 273',
  '47 Tuc',
  'eta Car',
  'PSR B1919+21',
  'ZTF18abcdefg',
];

const decimal = (min: number, max: number, digits: number) =>
  fc.integer({ min: min * 1000, max: max * 1000 }).map((value) => (value / 1000).toFixed(digits));
const target = fc.tuple(
  fc.constantFrom(...NAMES),
  decimal(0, 359, 3),
  decimal(-89, 89, 3),
  fc.oneof({ arbitrary: decimal(0, 20, 1), weight: 3 }, fc.constant('')),
);
const targets = fc.array(target, { minLength: 1, maxLength: 30, size: 'max' });

function layOut(
  rows: readonly string[][],
  sides: readonly ('left' | 'right')[],
  gap: number,
  hasDashes: boolean,
): string {
  const widths = HEADER.map((name, i) => Math.max(name.length, ...rows.map((cells) => cells[i].length)));
  const pad = (cell: string, i: number) => (sides[i] === 'left' ? cell.padEnd(widths[i]) : cell.padStart(widths[i]));
  const lines = [HEADER, ...(hasDashes ? [widths.map((width) => '-'.repeat(width))] : []), ...rows];
  return lines.map((cells) => `${cells.map(pad).join(' '.repeat(gap))}\n`).join('');
}

async function readingOf(content: string) {
  const { batches, error } = await read('a.txt', content);
  const rows = treesOf(batches).map(({ children = [] }) => children.map((column) => column.children?.[0].text));
  return { rows, error };
}

const sides = fc.array(fc.constantFrom<'left' | 'right'>('left', 'right'), { minLength: 4, maxLength: 4 });
const gap = fc.integer({ min: 1, max: 3 });

test('a list under dashes is always read', async () => {
  await fc.assert(
    fc.asyncProperty(targets, sides, gap, async (rows, ownSides, ownGap) => {
      expect(await readingOf(layOut(rows, ownSides, ownGap, true))).toEqual({ rows });
    }),
    { seed: SEED, numRuns: 100 },
  );
});

test('a list without dashes, aligned or not, is read rightly as far as it is read', async () => {
  const typed = fc.tuple(targets, gap).map(([rows, width]) => ({
    rows,
    content: [HEADER, ...rows].map((cells) => `${cells.join(' '.repeat(width))}\n`).join(''),
  }));
  const aligned = fc
    .tuple(targets, sides, gap)
    .map(([rows, ...style]) => ({ rows, content: layOut(rows, ...style, false) }));
  let whole = 0;
  await fc.assert(
    fc.asyncProperty(fc.oneof(typed, aligned), async ({ rows, content }) => {
      const reading = await readingOf(content);
      expect(reading.rows).toEqual(reading.error === undefined ? rows : rows.slice(0, reading.rows.length));
      if (reading.error === undefined) whole++;
    }),
    { seed: SEED, numRuns: 300 },
  );
  expect(whole).toBeGreaterThan(100);
});
