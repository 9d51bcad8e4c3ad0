import { unitNamed, type Unit } from './unit-symbols.js';

const CHARACTERS_MAX = 200;
const ONE: Unit = { scale: 1, powers: {} };
/** TEN starts a power of ten as FITS and the CDS write it, such as 10**-3, 10^(-3) or 10-3. */
const TEN = /10(?=\*\*|\^|[+-]\d)/y;
const NUMBER = /\d+(?:\.\d+)?(?:e[+-]?\d+)?(?:x(?=10))?/iy;
const WORD = /[\p{L}_%°′″]+/uy;
const EXPONENT = /(?:\*\*|\^)?\(([+-]?\d+(?:\.\d+)?)(?:\/(\d+))?\)|(?:\*\*|\^)([+-]?\d+(?:\.\d+)?)|([+-]?\d+)/y;
const SEPARATOR = /\s*\/\s*|[\s.*]*/y;
/** The CDS writes the logarithm of a quantity with brackets around its unit. */
const LOGARITHM = /^(?:\[(.+)\]|(?:log|log10|dex)\((.+)\))$/;
/** The Gaia archive writes the kind of quantity in front, as in Angle[deg]. */
const WITH_QUANTITY = /^[A-Z][A-Za-z ]+\[(.+)\]$/;
/** Names of angles that people write as two words, which would be read as a product. */
const SPLIT_ANGLE = /\b(?:(arc)[ -](?=min|sec)|(hour) (?=angle)|decimal ?(?=deg))/gi;

function times(left: Unit, right: Unit, exponent: number): Unit {
  const powers = { ...left.powers };
  for (const [base, power] of Object.entries(right.powers)) powers[base] = (powers[base] ?? 0) + power * exponent;
  return { scale: left.scale * right.scale ** exponent, powers };
}

/** Reads products of units in the notations of FITS, OGIP, VOUnits, the CDS and astropy. A slash divides by one factor. */
class UnitReader {
  #at = 0;

  constructor(private readonly text: string) {}

  /** Gives undefined if the text is not such a product. */
  read(): Unit | undefined {
    const unit = this.#product();
    return this.#at === this.text.length ? unit : undefined;
  }

  #product(): Unit | undefined {
    let unit = ONE;
    let isDivided = false;
    for (;;) {
      const isDivisor = this.#take(SEPARATOR)?.[0].includes('/') === true;
      if (!isDivisor && (this.#at === this.text.length || this.text[this.#at] === ')')) return unit;
      const factor = this.#factor();
      // Writers disagree on whether the "s" of "erg/cm2 s" divides.
      if (!factor || (isDivided && !isDivisor)) return undefined;
      isDivided ||= isDivisor;
      unit = times(unit, factor, (isDivisor ? -1 : 1) * this.#exponent());
    }
  }

  #factor(): Unit | undefined {
    if (this.#take(/\(/y)) {
      const inner = this.#product();
      return this.#take(/\)/y) && inner;
    }
    const number = this.#take(TEN) ?? this.#take(NUMBER);
    if (number) return { scale: parseFloat(number[0]), powers: {} };
    const word = this.#take(WORD);
    return word && unitNamed(word[0]);
  }

  #exponent(): number {
    if (this.text[this.#at - 1] === 'x' && /\d/.test(this.text[this.#at - 2])) return 1;
    const [, numerator, denominator = '1', marked, bare] = this.#take(EXPONENT) ?? [];
    return Number(numerator ?? marked ?? bare ?? 1) / Number(denominator);
  }

  #take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.text) ?? undefined;
    if (found) this.#at = pattern.lastIndex;
    return found;
  }
}

/** Gives a key that is equal for units of the same dimension. */
export function dimensionOf({ powers }: Unit): string {
  return Object.entries(powers)
    .filter(([, power]) => power !== 0)
    .map(([base, power]) => `${base}^${power}`)
    .sort()
    .join(' ');
}

/** Parses a unit. Unreadable text is a base unit of its own, and so is a logarithm, which no factor converts. */
export function parseUnit(written: string): Unit {
  const text = written.replace(/["']/g, '').trim().replace(WITH_QUANTITY, '$1').replace(SPLIT_ANGLE, '$1$2');
  const [, bracketed, argument] = LOGARITHM.exec(text) ?? [];
  const inner = bracketed ?? argument;
  const unit = text === '' || text.length > CHARACTERS_MAX ? undefined : new UnitReader(inner ?? text).read();
  if (!unit) return { scale: 1, powers: { [`"${text || written}"`]: 1 } };
  // Nobody takes the logarithm of an angle in degrees, but many put brackets around units.
  if (inner === undefined || (bracketed !== undefined && unit.scale === 1 && dimensionOf(unit) === 'deg^1'))
    return unit;
  return { scale: 1, powers: { [`log(${unit.scale.toPrecision(12)} ${dimensionOf(unit)})`]: 1 } };
}
