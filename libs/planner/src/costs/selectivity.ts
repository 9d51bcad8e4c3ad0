import type { Batch } from '#batch';
import { BoundedCache, oncePerObject } from '#common';
import { atomOf, type SieveTerm } from '#containment';
import { SieveRunner } from '#operators';
import { fingerprint, keepsAllItems, printExpr, WHOLE_STREAM, type Sieve } from '#plan';
import { shareUpTo, type Histogram } from './histogram.js';

/** The share that a test is taken to pass when nothing is known about it. */
const UNKNOWN_SHARE = 1 / 3;
const CACHED_TESTS_MAX = 50_000;

/** `bits` marks the sampled items that pass. `unseen` estimates the share of terms too narrow to hit the sample. */
interface Hits {
  readonly bits: Int32Array;
  readonly unseen: number;
}

function countBits(bits: Int32Array): number {
  let count = 0;
  for (let word of bits) {
    word -= (word >>> 1) & 0x55555555;
    word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
    count += Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return count;
}

/** Estimates which share of a stream's items passes a sieve, by trying its tests on a sample. */
export class Selectivity {
  readonly #bitsByKey = new BoundedCache<Int32Array>(CACHED_TESTS_MAX);

  constructor(
    private readonly sample: Batch,
    private readonly histograms: readonly Histogram[],
  ) {}

  ofTerm(term: SieveTerm): number {
    return this.#shareOf(this.#hitsOfTerm(term));
  }

  /** Estimates the share of the items that pass any of the sieves. */
  of(sieves: readonly Sieve[]): number {
    return sieves.some(keepsAllItems) ? 1 : this.#shareOf(this.#either(sieves.map(this.#hitsOfSieve)));
  }

  /** Estimates the share of the items that pass whole, since a leading step means something else on them. */
  ofIrregular({ steps }: Sieve): number {
    return this.#shareOf(this.#hitsOfSteps(steps));
  }

  histogramOf(path: string): Histogram | undefined {
    return this.histograms.find((histogram) => histogram.path === path);
  }

  #shareOf({ bits, unseen }: Hits): number {
    return Math.min(1, countBits(bits) / Math.max(1, this.sample.length) + unseen);
  }

  #either(all: readonly Hits[]): Hits {
    const bits = new Int32Array(Math.ceil(this.sample.length / 32));
    for (const hits of all) for (let i = 0; i < bits.length; i++) bits[i] |= hits.bits[i];
    return { bits, unseen: all.reduce((sum, { unseen }) => sum + unseen, 0) };
  }

  readonly #hitsOfSieve = oncePerObject(({ steps, terms }: Sieve): Hits =>
    this.#either([this.#hitsOfSteps(steps), ...terms.map(this.#hitsOfTerm)]),
  );

  readonly #hitsOfSteps = oncePerObject((steps: Sieve['steps']): Hits => {
    return { bits: this.#bitsOf(fingerprint(steps), { terms: [], steps }), unseen: 0 };
  });

  readonly #hitsOfTerm = oncePerObject((term: SieveTerm): Hits => {
    const bits = this.#bitsOf('', {}).slice();
    for (const test of term) {
      const passing = this.#bitsOf(atomOf(test).key, { terms: [[test]] });
      for (let i = 0; i < bits.length; i++) bits[i] &= passing[i];
    }
    const unseen = bits.some(Boolean) ? 0 : Math.min(this.#guess(term), 1 / Math.max(1, this.sample.length));
    return { bits, unseen };
  });

  #bitsOf(key: string, sieve: Partial<Sieve>): Int32Array {
    return this.#bitsByKey.get(key, () => {
      const bits = new Int32Array(Math.ceil(this.sample.length / 32));
      for (const row of new SieveRunner({ ...WHOLE_STREAM, ...sieve }).select(this.sample))
        bits[row >>> 5] |= 1 << (row & 31);
      return bits;
    });
  }

  /** Guesses a term's share from the histograms, as if the columns were independent of each other. */
  #guess(term: SieveTerm): number {
    const ranges = new Map<Histogram, [low: number, high: number]>();
    let share = 1;
    for (const { bound } of term.flatMap((test) => atomOf(test).sky?.bounds ?? test).map(atomOf)) {
      const histogram = bound && /[<>]/.test(bound.operator) ? this.histogramOf(printExpr(bound.subject)) : undefined;
      if (!bound || !histogram) share *= UNKNOWN_SHARE;
      else {
        const [low, high] = ranges.get(histogram) ?? [0, 1];
        const edge = shareUpTo(histogram, bound.value);
        ranges.set(histogram, bound.operator[0] === '<' ? [low, edge] : [edge, high]);
      }
    }
    return [...ranges.values()].reduce((product, [low, high]) => product * Math.max(0, high - low), share);
  }
}
