import { QueryError } from '#plan';

const DIGITS_MAX = 20;
const DEFAULT_DIGITS = 6;
const FORMAT = /^(\+?)(,?)(?:(?:\.(\d+))?([feg%])|d)$/;
const DECIMAL = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
const INTEGER = /^[+-]?\d+$/;

/** Formats the text of a number. It returns undefined for a text that is not a number. */
export type NumberFormat = (text: string) => string | undefined;

type Write = (text: string) => string;

/** Rounds as Python does: an integer by all its digits, any other number by its binary value, and ties to even. */
function rounding(options: Intl.NumberFormatOptions): Write {
  const format = new Intl.NumberFormat('en-US', { ...options, roundingMode: 'halfEven' });
  return (text) => {
    const value = Number(text);
    const exact = INTEGER.test(text) || value === 0 ? text : value.toPrecision(100);
    return format.format(exact as `${number}`);
  };
}

function fixed(decimals: number, useGrouping: boolean): Write {
  return rounding({ useGrouping, minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** Writes scientific notation as Python does, where the exponent has a sign and at least two digits. */
function exponential(decimals: number): Write {
  const write = rounding({ notation: 'scientific', minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return (text) => {
    const [mantissa, exponent] = write(text).split('E');
    return `${mantissa}e${exponent.startsWith('-') ? '-' : '+'}${exponent.replace('-', '').padStart(2, '0')}`;
  };
}

/** Writes significant digits without trailing zeros, and with an exponent only for a very small or large number. */
function general(digits: number, useGrouping: boolean): Write {
  const plain = rounding({ useGrouping, maximumSignificantDigits: digits });
  const scientific = exponential(digits - 1);
  return (text) => {
    const rounded = scientific(text);
    const exponent = Number(rounded.split('e')[1]);
    return exponent < -4 || exponent >= digits ? rounded.replace(/\.?0+e/, 'e') : plain(text);
  };
}

function writerOf(type: string | undefined, digits: number, useGrouping: boolean): Write {
  if (type === 'e') return exponential(digits);
  if (type === 'g') return general(Math.max(1, digits), useGrouping);
  const write = fixed(type === undefined ? 0 : digits, useGrouping);
  return type === '%' ? (text) => `${write(String(100 * Number(text)))}%` : write;
}

/** Parses the part of Python's format language that is for numbers, such as `+.2f`. Throws a QueryError otherwise. */
export function numberFormat(format: string): NumberFormat {
  const match = FORMAT.exec(format);
  const digits = Number(match?.at(3) ?? DEFAULT_DIGITS);
  if (!match || digits > DIGITS_MAX)
    throw new QueryError(
      `"${format}" is no format. Write one such as .2f, +.3f, .1e, .3g, .0% or ,d, with at most ${DIGITS_MAX} digits.`,
    );
  const write = writerOf(match.at(4), digits, match[2] !== '');
  return (text) => {
    if (!DECIMAL.test(text) || !Number.isFinite(Number(text))) return undefined;
    const written = write(text);
    return written.startsWith('-') ? written : match[1] + written;
  };
}
