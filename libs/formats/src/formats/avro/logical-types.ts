import { decimalType } from '#batch';
import { AvroCursor, exactLong } from './cursor.js';
import { PRIMITIVES, textual, type Scalar } from './scalars.js';

/** Decimals are limited, because the time to print a number grows faster than its length. */
export const DECIMAL_BYTES_MAX = 512;
const DECIMAL_DIGITS_MAX = 1000;
const DAY_SECONDS = 86_400n;
const FRACTION_DIGITS: Record<string, number> = { millis: 3, micros: 6, nanos: 9 };

/** Formats the time `count` * 10^-digits seconds after 1970, without a zone. It is undefined beyond the calendar. */
function isoOf(count: bigint, digits: number): string | undefined {
  const perSecond = 10n ** BigInt(digits);
  const fraction = ((count % perSecond) + perSecond) % perSecond;
  const date = new Date(Number((count - fraction) / perSecond) * 1000);
  if (Number.isNaN(date.getTime())) return undefined;
  return date.toISOString().replace(/000Z$/, String(fraction).padStart(digits, '0'));
}

/** Makes the scalar of a date or time type. A count that `spell` can't format stays a count. */
function temporal(spell: (count: bigint) => string | undefined): Scalar {
  return textual((bytes, at) => spell(exactLong(bytes, at)) ?? String(exactLong(bytes, at)));
}

function timeOfDay(digits: number): Scalar {
  const day = DAY_SECONDS * 10n ** BigInt(digits);
  return temporal((count) => (count >= 0n && count < day ? isoOf(count, digits)?.split('T')[1] : undefined));
}

function decimal(precision: number, scale: number, size: number | undefined): Scalar {
  const text: Scalar['text'] = (bytes, at) => {
    const stored = new AvroCursor(bytes, at).take(size);
    const value = BigInt.asIntN(8 * stored.length, BigInt(`0x0${stored.toString('hex')}`));
    const digits = String(value < 0n ? -value : value).padStart(scale + 1, '0');
    const point = digits.length - scale;
    return `${value < 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
  };
  return {
    declared: decimalType({ precision, scale }),
    type: 'number',
    number: (bytes, at) => Number(text(bytes, at)),
    text,
  };
}

const DATE = temporal((days) => isoOf(days * DAY_SECONDS, 0)?.split('T')[0]);
const UUID = textual((bytes, at) =>
  bytes.toString('hex', at, at + 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
);
const DURATION = textual(
  (bytes, at) => `P${bytes.readUInt32LE(at)}M${bytes.readUInt32LE(at + 4)}DT${bytes.readUInt32LE(at + 8) / 1000}S`,
);

/** Returns undefined for a logical type that is unknown or doesn't fit, which Avro says to read as the plain type. */
export function logicalScalar(definition: Readonly<Record<string, unknown>>, size?: number): Scalar | undefined {
  const { type, logicalType, precision, scale = 0 } = definition;
  if (typeof logicalType !== 'string') return undefined;
  const [, local, unit] = /^(local-)?timestamp-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  if (unit && type === 'long')
    return temporal((count) => isoOf(count, FRACTION_DIGITS[unit])?.concat(local ? '' : 'Z'));
  if (logicalType === 'smallint' && type === 'int') return { ...PRIMITIVES.int, declared: 'int16' };
  if (logicalType === 'date' && type === 'int') return DATE;
  if (logicalType === 'time-millis' && type === 'int') return timeOfDay(3);
  if (logicalType === 'time-micros' && type === 'long') return timeOfDay(6);
  if (logicalType === 'uuid' && size === 16) return UUID;
  if (logicalType === 'duration' && size === 12) return DURATION;
  const isDecimal =
    logicalType === 'decimal' &&
    (size === undefined ? type === 'bytes' : size <= DECIMAL_BYTES_MAX) &&
    typeof precision === 'number' &&
    typeof scale === 'number' &&
    Number.isInteger(scale) &&
    scale >= 0 &&
    scale <= Math.min(precision, DECIMAL_DIGITS_MAX);
  return isDecimal ? decimal(precision, scale, size) : undefined;
}
