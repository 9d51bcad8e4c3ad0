const BLOCK_BYTES = 2880;
const CARD_BYTES = 80;
export const FITS_COLUMNS_MAX = 999;
/** The most characters that fit between the quotes of one card. */
export const TEXT_CHARACTERS_MAX = 68;
const VALUE = /^\s*(?:'((?:[^']|'')*)'|([^/]*))/;
const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:[ED][+-]?\d+)?$/i;
const VALUE_BITS = [8, 16, 32, 64, -32, -64];

export function paddedToBlocks(size: number): number {
  return Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
}

/** Parses a number as FITS writes it, and returns NaN for any other text. */
export function parseNumber(text = ''): number {
  return NUMBER.test(text) ? Number(text.replace(/d/i, 'e')) : NaN;
}

/** Thrown for a fault in a FITS file. The parser catches it and adds the place. */
export class FitsError extends Error {}

function keywordOf(card: string): string {
  return card.slice(0, 8).trim().toUpperCase();
}

export function isContinuation(card: string | undefined): boolean {
  return card?.startsWith('CONTINUE ') === true;
}

/** Returns the value of the card at this index. A text that ends with "&" goes on in the CONTINUE cards after it. */
function valueAt(cards: readonly string[], index: number): string {
  const [, quoted, bare] = VALUE.exec(cards[index].slice(9)) ?? [];
  if (quoted === undefined) return bare.trim();
  const parts = [quoted.trimEnd()];
  for (let next = index + 1; parts[parts.length - 1].endsWith('&') && isContinuation(cards[next]); next++) {
    const more = VALUE.exec(cards[next].slice(8))?.[1] ?? '';
    parts.push((parts.pop() as string).slice(0, -1), more.trimEnd());
  }
  return parts.join('').replaceAll("''", "'").trim();
}

/** The cards of one header. If a keyword is repeated, its first card counts. */
export class FitsHeader {
  readonly #values = new Map<string, string>();
  readonly size: number;

  private constructor(readonly cards: readonly string[]) {
    this.size = paddedToBlocks((cards.length + 1) * CARD_BYTES);
    for (const [index, card] of cards.entries()) {
      const keyword = keywordOf(card);
      if (card.startsWith('=', 8) && !this.#values.has(keyword)) this.#values.set(keyword, valueAt(cards, index));
    }
  }

  /** Parses a header, or returns undefined if the bytes end before its END card. */
  static read(bytes: Buffer): FitsHeader | undefined {
    const cards: string[] = [];
    for (let at = 0; at + CARD_BYTES <= bytes.length; at += CARD_BYTES) {
      const card = bytes.toString('latin1', at, at + CARD_BYTES);
      if (card.trimEnd() === 'END') return new FitsHeader(cards);
      cards.push(card);
    }
    return undefined;
  }

  /** Returns the header with these cards added, in place of any that have their keywords. */
  withCards(more: readonly string[]): FitsHeader {
    const keywords = new Set(more.filter((card) => !isContinuation(card)).map(keywordOf));
    return new FitsHeader([...more, ...this.cards.filter((card) => !keywords.has(keywordOf(card)))]);
  }

  text(keyword: string): string | undefined {
    return this.#values.get(keyword) || undefined;
  }

  number(keyword: string, fallback: number): number {
    const text = this.text(keyword);
    const value = text === undefined ? fallback : parseNumber(text);
    if (!Number.isFinite(value))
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

  /** The TTYPE of each column, which a column may lack. */
  get columnNames(): (string | undefined)[] {
    const length = Math.min(FITS_COLUMNS_MAX, this.count('TFIELDS', 0));
    return Array.from({ length }, (_, i) => this.text(`TTYPE${i + 1}`));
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
    const bits = this.number('BITPIX', NaN);
    if (!VALUE_BITS.includes(bits))
      throw new FitsError(`BITPIX is ${bits}, but must be one of ${VALUE_BITS.join(', ')}.`);
    const bytes = (Math.abs(bits) / 8) * this.count('GCOUNT', 1) * (this.count('PCOUNT', 0) + values);
    if (!Number.isSafeInteger(bytes)) throw new FitsError('the axes give the data a size that no file has.');
    return bytes;
  }
}

/** Returns the cards of a text value. A long text goes on in CONTINUE cards, which must not part a doubled quote. */
export function textCards(keyword: string, text: string): string[] {
  const quoted = text.replaceAll("'", "''");
  const parts = quoted.length <= TEXT_CHARACTERS_MAX ? [quoted.padEnd(8)] : (quoted.match(/(?:''|[^']){1,33}/g) ?? []);
  return parts.map(
    (part, i) => `${i === 0 ? `${keyword.padEnd(8)}= ` : 'CONTINUE  '}'${part}${i < parts.length - 1 ? '&' : ''}'`,
  );
}

/** Returns a card for each number or truth value that is defined. */
export function valueCards(values: Record<string, number | bigint | string | undefined>): string[] {
  return Object.entries(values).flatMap(([keyword, value]) =>
    value === undefined ? [] : `${keyword.padEnd(8)}= ${String(value).padStart(20)}`,
  );
}

export function headerBytes(cards: readonly string[]): Buffer {
  const text = [...cards, 'END'].map((card) => card.padEnd(CARD_BYTES)).join('');
  return Buffer.from(text.padEnd(paddedToBlocks(text.length)), 'latin1');
}
