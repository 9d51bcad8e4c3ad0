const BLOCK_BYTES = 2880;
const CARD_BYTES = 80;

export function paddedToBlocks(size: number): number {
  return Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
}

/** A fault in a FITS file. The parser adds where it is. */
export class FitsError extends Error {}

/** One header's keywords. The first card of a name counts. */
export class FitsHeader {
  readonly #values = new Map<string, string>();
  readonly size: number;

  private constructor(readonly cards: readonly string[]) {
    this.size = paddedToBlocks((cards.length + 1) * CARD_BYTES);
    for (const card of cards.toReversed().filter((text) => text.startsWith('=', 8))) {
      const [, quoted, bare] = /^\s*(?:'((?:[^']|'')*)'|([^/]*))/.exec(card.slice(9)) ?? [];
      this.#values.set(card.slice(0, 8).trim().toUpperCase(), quoted?.replaceAll("''", "'").trim() ?? bare.trim());
    }
  }

  /** Undefined if the bytes end before its END card. */
  static read(bytes: Buffer): FitsHeader | undefined {
    const cards: string[] = [];
    for (let at = 0; at + CARD_BYTES <= bytes.length; at += CARD_BYTES) {
      const card = bytes.toString('latin1', at, at + CARD_BYTES);
      if (card.trimEnd() === 'END') return new FitsHeader(cards);
      cards.push(card);
    }
    return undefined;
  }

  text(keyword: string): string | undefined {
    return this.#values.get(keyword) || undefined;
  }

  number(keyword: string, fallback: number): number {
    const text = this.text(keyword);
    const value = text === undefined ? fallback : Number(text.replace(/d/i, 'e'));
    if (Number.isNaN(value))
      throw new FitsError(
        text === undefined ? `the header lacks ${keyword}.` : `${keyword} is "${text}", which is no number.`,
      );
    return value;
  }

  count(keyword: string, fallback = NaN): number {
    const value = this.number(keyword, fallback);
    if (!Number.isSafeInteger(value) || value < 0) throw new FitsError(`${keyword} is ${value}, which is no count.`);
    return value;
  }

  /** The size of the data that follow, without padding. */
  get dataBytes(): number {
    const axes = Array.from({ length: Math.min(999, this.count('NAXIS')) }, (_, axis) =>
      this.count(`NAXIS${axis + 1}`),
    );
    // Random groups mark themselves with a first axis of 0.
    const values = axes
      .slice(this.text('GROUPS') === 'T' ? 1 : 0)
      .reduce((product, length) => product * length, Math.sign(axes.length));
    return (Math.abs(this.number('BITPIX', NaN)) / 8) * this.count('GCOUNT', 1) * (this.count('PCOUNT', 0) + values);
  }
}

export function valueCard(keyword: string, value: number | 'T'): string {
  return `${keyword.padEnd(8)}= ${String(value).padStart(20)}`;
}

export function headerBytes(cards: readonly string[]): Buffer {
  const text = [...cards, 'END'].map((card) => card.padEnd(CARD_BYTES)).join('');
  return Buffer.from(text.padEnd(paddedToBlocks(text.length)), 'latin1');
}
