import { seededRandom } from '../../../apps/cli/src/demo/photons.js';

const TOKEN = /[\w$@.:-]+|\s+|[\xc0-\xff][\x80-\xbf]*|[^]/g;
const DIGITS = /\d+(?:\.\d+)?/g;
const NUMBERS = `0 1 2 3 -1 -0 7 16 255 1000 65536 999999 2147483648 4294967296 9007199254740993 18446744073709551616
  0.5 1e-9 1e-320 1e308 1e999 0x10 00 NaN ${'9'.repeat(400)}`.split(/\s+/);
/** Extreme numbers, encoded as fixed-width integers and as Avro's. */
const BINARY_NUMBERS = '00 01 02 7f 80 ff 00000000 7fffffff ffffffff ffffff7f 80808001 feffffff0f feffffffffffffffff01'
  .split(' ')
  .map((hex) => Buffer.from(hex, 'hex').toString('latin1'));

/** What mutations draw on: inputs of one kind, and words that mean something in it. */
interface Corpus {
  readonly samples: readonly (string | Buffer)[];
  readonly words?: readonly string[];
  /** What else may stand in the place of a number. */
  readonly values?: readonly string[];
  /** Leaves out the mutations of single bytes, which would mostly end at the first check. */
  readonly isText?: boolean;
}

/** Mutations work on strings with one character for each byte. */
const spelled = (content: string | Buffer) => Buffer.from(content).toString('latin1');
const replaced = (text: string, at: number, length: number, by: string) =>
  text.slice(0, at) + by + text.slice(at + length);

/** The choices that one seed makes. */
export class Mutator {
  readonly #random: () => number;

  constructor(seed: number) {
    this.#random = seededRandom(Math.imul(seed, 0x9e3779b1) >>> 1 || 1);
  }

  below(end: number) {
    return Math.floor(this.#random() * end);
  }

  pick<Choice>(choices: readonly Choice[]) {
    return choices[this.below(choices.length)];
  }

  /** Tiny chunks cut everything apart, and larger ones leave whole items to the fast paths. */
  chunkSizes() {
    return [1 + this.below(12), 1 + this.below(40), 1 + this.below(900)];
  }

  /** A sample after one mutation, or a few. */
  mutate(corpus: Corpus, sample = this.pick(corpus.samples)) {
    let text = spelled(sample);
    for (let left = this.pick([1, 1, 1, 2, 2, 4]); left > 0; left--) {
      const choice = this.below(corpus.isText ? 12 : 20);
      if (choice < 7) text = this.#changeTokens(text, corpus);
      else if (choice < 10) text = this.#changeNumber(text, corpus);
      else if (choice < 12) text = this.#changeStretch(text, corpus);
      else text = this.#changeBytes(text);
    }
    return Buffer.from(text, 'latin1');
  }

  #changeBytes(text: string) {
    const at = this.below(text.length);
    const bytes = this.pick([
      String.fromCharCode(text.charCodeAt(at) ^ (1 << this.below(8))),
      String.fromCharCode(this.below(256)),
      this.pick(BINARY_NUMBERS),
    ]);
    return replaced(text, at, this.pick([bytes.length, bytes.length, 1, 0]), bytes);
  }

  #changeNumber(text: string, { values = NUMBERS }: Corpus) {
    const found = this.pick([...text.matchAll(DIGITS)]);
    const value = spelled(this.pick(this.pick([NUMBERS, values, values])));
    return found ? replaced(text, found.index, found[0].length, value) : this.#changeBytes(text);
  }

  /** Cuts the input off, drops a stretch, or splices in one of another sample. */
  #changeStretch(text: string, { samples }: Corpus) {
    const at = this.below(text.length);
    const other = spelled(this.pick(samples));
    const from = this.below(other.length);
    return this.pick([
      text.slice(0, at),
      replaced(text, at, 1 + this.below(40), ''),
      text.slice(0, at) + other.slice(from),
      replaced(text, at, 0, other.slice(from, from + this.below(200))),
    ]);
  }

  #changeTokens(text: string, { samples, words = [] }: Corpus) {
    const tokens: string[] = text.match(TOKEN) ?? [''];
    const others: string[] = spelled(this.pick(samples)).match(TOKEN) ?? [''];
    const at = this.below(tokens.length);
    const count = this.pick([1, 1, 2, 3, 6]);
    const own = tokens.slice(at, at + count).join('');
    const word = spelled(this.pick(words) ?? '');
    // What follows the same token elsewhere is likely to fit here too.
    const alike = this.pick([...others.keys()].filter((i) => others[i - 1] === tokens[at - 1])) ?? 0;
    const [dropped, added] = this.pick<[number, string]>([
      [count, ''],
      [0, own],
      // This many repeats overflow the stack of a parser that doesn't count its depth.
      [0, own.slice(0, 12).repeat(this.below(10) === 0 ? 5000 : 3)],
      [0, word],
      [1, word],
      [1, others[alike]],
      [1, others[alike]],
      [count, others.slice(alike, alike + count).join('')],
      [0, others.slice(alike, alike + 2 * count).join('')],
    ]);
    return tokens.toSpliced(at, dropped, added).join('');
  }
}
