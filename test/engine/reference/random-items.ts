import fc from 'fast-check';
import type { Cell, Fields } from './items.js';

export const IDS = ['170587115523932323', '170587115523932324', '-9223372036854775807', '9007199254740993'];
export const NUMBERS = ['0', '1', '2', '3', '10', '-1', '0.1', '0.5', '1.3', '2.5', '-0.7', '60000.25'];
export const WORDS = ['a', 'ab', 'B', 'n/a', '007', '7.0'];
/** As text these sort otherwise than as instants, and the first three are one instant. */
export const DATES = [
  '2024-03-01',
  '2024-03-01T02:00:00+02:00',
  '1 Mar 2024 00:00:00 UTC',
  '2024-03-01T01:00:00+02:00',
  '15 Dec 2023 12:00:00 UTC',
];

function bareOrQuoted(...texts: string[]): fc.Arbitrary<Cell> {
  return fc.record({ text: fc.constantFrom(...texts), bare: fc.constantFrom(true, true, false) });
}

function quoted(...texts: string[]): fc.Arbitrary<Cell> {
  return fc.constantFrom(...texts).map((text) => ({ text, bare: false }));
}

const missing = fc.oneof(fc.constant(null), quoted(''), bareOrQuoted('NaN'));
const cell = fc.oneof(
  { weight: 8, arbitrary: bareOrQuoted(...NUMBERS) },
  bareOrQuoted(...IDS),
  quoted(...WORDS),
  quoted(...DATES),
  missing,
);

function mostly<Usual, Odd>(usual: fc.Arbitrary<Usual>, odd: fc.Arbitrary<Odd>): fc.Arbitrary<Usual | Odd | undefined> {
  return fc.oneof({ weight: 12, arbitrary: usual }, odd, fc.constant(undefined));
}

const cells = fc.array(cell, { maxLength: 3 });
const fields = fc.record({
  id: mostly(bareOrQuoted(...IDS), missing),
  en: mostly(cell, cells),
  mag: mostly(cell, missing),
  name: mostly(quoted(...WORDS.slice(0, 3)), cells),
  band: mostly(bareOrQuoted('2', '10'), missing),
  seen: mostly(quoted(...DATES), fc.array(quoted(...DATES), { maxLength: 3 })),
  tag: cells,
  pt: fc.array(fc.record({ m: mostly(cell, cells), f: mostly(cell, missing) }), { maxLength: 3 }),
});

/** How an item's time relates to the stream's, in tenths: the stream moves on, and the item may lag behind. */
const timing = fc.record({
  advance: fc.constantFrom(0, 0, 1, 1, 1, 2, 3, 25),
  lag: fc.oneof({ weight: 2, arbitrary: fc.constant(0) }, fc.nat(15)),
  instead: fc.oneof({ weight: 10, arbitrary: fc.constant(undefined) }, fc.oneof(missing, quoted('soon'))),
});

export const randomItems: fc.Arbitrary<Fields[]> = fc
  .tuple(
    fc.constantFrom(-12, 0, 600_001),
    fc.array(fc.tuple(fields, timing), { minLength: 1, maxLength: 40, size: 'max' }),
  )
  .map(([start, items]) => {
    let now = start;
    return items.map(([item, { advance, lag, instead }]) => {
      now += advance;
      return { t: instead === undefined ? { text: String((now - lag) / 10), bare: true } : instead, ...item };
    });
  });
