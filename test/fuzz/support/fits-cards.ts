import type { Mutator } from './mutator.js';

const CARD = /^[A-Z\d]+ *= /;
/** The keywords that a header may lack. */
const KEYWORDS = 'THEAP TSCAL# TZERO# TNULL# TDIM#'.split(' ');
const VALUES =
  `0 1 2 3 8 16 -1 -32 0.5 1D2 0x10 1E999 Infinity 9223372036854775808 T '' '0J' '2PE' 'QD' 'PA' 'PX' '8A' '32X'
  'J' 'E' 'K' 'C' 'I4' 'F4.9' 'A0' '(2,2)' '(99,1)' '(0,1)'`.split(/\s+/);

/** Mostly changes whole cards, since any shift in a FITS file ends its reading at once. */
export function mutateFits(mutator: Mutator, samples: readonly Buffer[]) {
  if (mutator.below(5) === 0) return mutator.mutate({ samples });
  const file = Buffer.from(mutator.pick(samples));
  const cards = file.toString('latin1').match(/[^]{80}/g)!;
  const places = [...cards.keys()].filter((index) => CARD.test(cards[index]));
  const lastEnd = places[places.length - 1] + 1;
  const write = (index: number, card: string) => file.write(card.padEnd(80), 80 * index, 80, 'latin1');
  for (let left = 1 + mutator.below(2); left > 0; left--) {
    const index = mutator.pick(places);
    const value = mutator.pick(VALUES);
    const keyword = mutator.pick(KEYWORDS).replace('#', String(1 + mutator.below(3)));
    mutator.pick<() => unknown>([
      () => write(index, `${cards[index].slice(0, 10)}${value}`),
      () => write(index, mutator.mutate({ samples: [cards[index].trimEnd()] }).toString('latin1')),
      () => write(lastEnd, `${keyword.padEnd(8)}= ${value}`) + write(lastEnd + 1, 'END'),
      () => (file[2880 * Math.ceil((lastEnd + 1) / 36) + mutator.below(200)] = mutator.below(256)),
    ])();
  }
  return file;
}
