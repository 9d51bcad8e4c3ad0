import { isText, isUntyped, textOf, type Atomic, type DateOrder, type Untyped } from '#batch';
import { formatMjd, isAmbiguousDate, parseMjd } from '#sky';
import { DoubtfulValue, ValueError } from './definition.js';
import { orderOf } from './order.js';

/* This file decides which texts count as dates when they are compared, and how that orders all texts. */

export type Text = string | Untyped;
/** A Modified Julian Date, or a date such as 01/03/2024 whose day may come first or second. */
type ParsedDate = number | 'ambiguous' | undefined;

const DATE_CHARACTERS_MAX = 64;
const HAS_YEAR = /\d{4}/;
/** `time:mjd` would read numbers and ids such as 2024-001, but those are seldom meant as dates. */
const NUMBER_OR_ID = /^\s*[-+]?\d+(?:[-.]\d+)?\s*$/;
const COMPACT_DATE = /^\s*\d{8}\s*$/;
const SECOND_FRACTION = /:\d\d[.,](\d+)/;
const CACHED_DATES_MAX = 1_000;

/** Dates are cached, since a constant and a group's extreme so far are read again for every item. */
const parsedDates = new Map<string, ParsedDate>();

export function declaredOrderOf(value: Atomic): DateOrder | undefined {
  const dates = isUntyped(value) ? value.dates : undefined;
  return dates === 'unknown' ? undefined : dates;
}

export function readDate(value: Atomic, order = declaredOrderOf(value)): ParsedDate {
  if (!isText(value)) return undefined;
  const text = textOf(value);
  if (text.length > DATE_CHARACTERS_MAX || !HAS_YEAR.test(text) || NUMBER_OR_ID.test(text)) return undefined;
  const key = order === undefined ? text : `${order}\0${text}`;
  if (!parsedDates.has(key)) {
    if (parsedDates.size >= CACHED_DATES_MAX) parsedDates.clear();
    parsedDates.set(key, parseMjd(text, order) ?? (isAmbiguousDate(text) ? 'ambiguous' : undefined));
  }
  return parsedDates.get(key);
}

/** Whether a text can be equal to one that is spelt otherwise. */
export function mayEqualDate(text: string): boolean {
  return readDate(text) !== undefined || COMPACT_DATE.test(text);
}

/** The error for using an ambiguous date. A table's option can settle it, so there the query is refused. */
export function ambiguityOf(value: Atomic): ValueError {
  const doubt = `"${textOf(value)}" is no sure date, as its day or its month may come first`;
  return isUntyped(value) && value.dates === 'unknown'
    ? new DoubtfulValue(`${doubt}; read the table with the option dates=day-first or dates=month-first`)
    : new ValueError(`${doubt}; write it as 2024-03-01 is`);
}

/** Reads a date for a comparison. A string takes the other's date order, and 20240301 counts beside a date. */
function readBeside(value: Text, other: Text): ParsedDate {
  const own = readDate(value, declaredOrderOf(typeof value === 'string' ? other : value));
  if (own !== undefined || !COMPACT_DATE.test(textOf(value)) || readDate(other) === undefined) return own;
  return parseMjd(textOf(value));
}

/** A date's fraction of a second. A Modified Julian Date holds only microseconds, but pandas writes nanoseconds. */
function fractionOf(value: Text): number {
  return Number(`0.${SECOND_FRACTION.exec(textOf(value))?.[1] ?? 0}`);
}

/** Beside other text a date counts as its ISO 8601 spelling, so a day of March 2024 comes after "2024-03". */
function orderAsDates(a: Text, b: Text, dateOfA: number | undefined, dateOfB: number | undefined): number {
  if (dateOfA !== undefined && dateOfB !== undefined)
    return orderOf(dateOfA, dateOfB) || orderOf(fractionOf(a), fractionOf(b));
  const spelling = (value: Text, date: number | undefined): string =>
    (date === undefined ? undefined : formatMjd(date)) ?? textOf(value);
  return orderOf(spelling(a, dateOfA), spelling(b, dateOfB));
}

/** Compares texts as `compareValues` does. Returns NaN if the answer depends on an ambiguous date. */
export function compareTexts(a: Text, b: Text, onlyEquality: boolean): number {
  const dateOfB = readBeside(b, a);
  if (onlyEquality && dateOfB === undefined) return orderOf(textOf(a), textOf(b));
  const dateOfA = readBeside(a, b);
  if (onlyEquality && dateOfA === undefined) return 1;
  if (dateOfA !== 'ambiguous' && dateOfB !== 'ambiguous') return orderAsDates(a, b, dateOfA, dateOfB);
  // Two ambiguous dates are equal or not, whichever way round both are read.
  if (onlyEquality && dateOfA === dateOfB) return orderOf(readDate(a, 'day-first'), readDate(b, 'day-first'));
  return NaN;
}

/** A total order, for sorting and for extremes. Ambiguous dates count as plain text, so leave them out first. */
export function sortTexts(a: Text, b: Text): number {
  const [dateOfA, dateOfB] = [a, b]
    .map((value) => readDate(value))
    .map((date) => (date === 'ambiguous' ? undefined : date));
  return orderAsDates(a, b, dateOfA, dateOfB) || orderOf(textOf(a), textOf(b));
}

/** An instant's hash key. A midnight's is the number that spells it, such as 20240301, since the two are equal. */
function keyOfInstant(mjd: number): number | string {
  const day = Number.isInteger(mjd) ? formatMjd(mjd)?.slice(0, 10) : undefined;
  return day === undefined ? `MJD ${mjd}` : Number(day.replaceAll('-', ''));
}

/** A hash key for each instant that a value may stand for. There are none if it is no date. */
export function dateKeysOf(value: Atomic): (number | string)[] {
  const date = readDate(value);
  const instants = date === 'ambiguous' ? [readDate(value, 'day-first'), readDate(value, 'month-first')] : [date];
  return instants.filter((instant) => typeof instant === 'number').map(keyOfInstant);
}
