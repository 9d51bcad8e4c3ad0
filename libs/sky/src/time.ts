/* Times are Modified Julian Dates. As in SOFA and astropy, a UTC day that ends with a leap second has 86,401 seconds. */

import type { DateOrder } from '#batch';

const DAY_SECONDS = 86_400;
const MJD_OF_1970 = 40_587;

function mjdOfDay(year: number, month: number, day: number): number {
  return new Date(0).setUTCFullYear(year, month - 1, day) / (1000 * DAY_SECONDS) + MJD_OF_1970;
}

/** TAI was 10 s ahead of UTC in January 1972, and 1 s more from each of these months. IERS Bulletin C adds to them. */
const LEAP_MONTHS = [
  ...['1972-07', '1973-01', '1974-01', '1975-01', '1976-01', '1977-01', '1978-01', '1979-01', '1980-01'],
  ...['1981-07', '1982-07', '1983-07', '1985-07', '1988-01', '1990-01', '1991-01', '1992-07', '1993-07'],
  ...['1994-07', '1996-01', '1997-07', '1999-01', '2006-01', '2009-01', '2012-07', '2015-07', '2017-01'],
];
const LEAP_DAYS = LEAP_MONTHS.map((month) => mjdOfDay(Number(month.slice(0, 4)), Number(month.slice(5)), 1));

/** Before this day, UTC's seconds were not as long as those of TAI. */
export const MJD_OF_1972 = mjdOfDay(1972, 1, 1);

/** Gives TAI minus UTC at the start of this day of UTC. */
function lagSeconds(day: number): number {
  return 11 + LEAP_DAYS.findLastIndex((leap) => leap <= day);
}

function secondsIn(day: number): number {
  return DAY_SECONDS + Number(LEAP_DAYS.includes(day + 1));
}

export function utcToTai(mjd: number): number {
  const day = Math.floor(mjd);
  return day + ((mjd - day) * secondsIn(day) + lagSeconds(day)) / DAY_SECONDS;
}

export function taiToUtc(mjd: number): number {
  const secondsSince = (day: number): number => (mjd - day) * DAY_SECONDS - lagSeconds(day);
  const day = Math.floor(mjd) - Number(secondsSince(Math.floor(mjd)) < 0);
  return day + secondsSince(day) / secondsIn(day);
}

const DATE = String.raw`(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))`;
const CLOCK = String.raw`(\d\d?(?=:)|\d\d):?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?`;
const ZONE = String.raw`(?:Z|UTC?|GMT)?(?:([-+])(\d\d)(?::?(\d\d))?)?`;
const TIMESTAMP = new RegExp(String.raw`^${DATE}(?:(?:T|,? +)${CLOCK} ?${ZONE}|(\.\d+)(?: UTC?)?|Z)?$`, 'i');

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /i;
/** A date such as 01/03/2024, 01-03-2024 or 01.03.2024, in which the day or the month may come first. */
const YEAR_LAST = /^(\d\d?)([./-])(\d\d?)\2(\d{4})(?![.\d])/;
/** A year and a day in it, as in 2024:140:13:01:44 and 2024-140T13:01:44. */
const YEAR_AND_DAY = /^(\d{4})[:-](\d{3})(?!\d)(:(?=\d))?/;
const NAMED_MONTH_DATES = [
  /^(?<day>\d\d?)\.?[ /-](?<month>[a-z]{3,9})\.?[ /-](?<year>\d{4})(?![.\d])/i,
  /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?),? (?<year>\d{4})(?![.\d])/i,
  /^(?<year>\d{4})[ /-](?<month>[a-z]{3,9})\.?[ /-](?<day>\d\d?)(?!\d)/i,
];
const HALF_DAY_CLOCK = / (0?[1-9]|1[0-2])(:[\d:.]+) ?([ap])m\b/i;

/** Rewrites a date with single spaces, without a weekday, and with a clock of 24 hours. */
function tidied(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .replace(WEEKDAY, '')
    .replace(
      HALF_DAY_CLOCK,
      (_, hour: string, rest: string, half: string) => ` ${(Number(hour) % 12) + (/p/i.test(half) ? 12 : 0)}${rest}`,
    );
}

function respellYearLast([whole, first, mark, second, year]: RegExpExecArray, rest: string, given?: DateOrder): string {
  const isDayFirst = mark === '.' || Number(first) > 12 || Number(first) === Number(second);
  const order = given ?? (Number(second) > 12 ? 'month-first' : isDayFirst ? 'day-first' : undefined);
  if (order === undefined) return whole;
  return order === 'day-first' ? `${year}-${second}-${first}${rest}` : `${year}-${first}-${second}${rest}`;
}

function respellYearAndDay([whole, year, day, colon]: RegExpExecArray, rest: string): string {
  const date = new Date(new Date(0).setUTCFullYear(Number(year), 0, Number(day)));
  if (date.getUTCFullYear() !== Number(year)) return whole;
  return `${year}-${date.getUTCMonth() + 1}-${date.getUTCDate()}${colon ? 'T' : ''}${rest}`;
}

/** Rewrites a date as year, month and day in numbers. A doubtful date comes back in a form that TIMESTAMP rejects. */
function respelt(text: string, order: DateOrder | undefined): string {
  const plain = tidied(text);
  const after = (match: RegExpExecArray): string => plain.slice(match[0].length);
  const yearLast = YEAR_LAST.exec(plain);
  if (yearLast) return respellYearLast(yearLast, after(yearLast), order);
  const yearAndDay = YEAR_AND_DAY.exec(plain);
  if (yearAndDay) return respellYearAndDay(yearAndDay, after(yearAndDay));
  const found = NAMED_MONTH_DATES.map((pattern) => pattern.exec(plain)).find(Boolean);
  if (!found?.groups) return plain;
  const { year, month, day } = found.groups;
  const number = MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
  return `${year}-${number}-${day}${after(found)}`;
}

/**
 * Parses a date in ISO 8601, or in another spelling that leaves no doubt about its day. Without a zone it is UTC.
 * `order` is for dates that end with their year. Without it, 14/03/2024 is read and 01/03/2024 is not, and in
 * 01.03.2024 the day comes first, as it does wherever points are in use.
 */
export function parseMjd(text: string, order?: DateOrder): number | undefined {
  const trimmed = text.trim();
  const parts = (TIMESTAMP.exec(trimmed) ?? TIMESTAMP.exec(respelt(trimmed, order))) as (string | undefined)[] | null;
  if (!parts) return undefined;
  const number = (index: number): number => Number(parts[index]?.replace(',', '.') ?? 0);
  const year = number(1);
  const month = number(2) + number(4);
  const date = number(3) + number(5);
  const hour = number(6);
  const minute = number(7);
  const second = number(8);
  const written = mjdOfDay(year, month, date);
  if (month < 1 || month > 12 || date < 1 || written >= mjdOfDay(year, month + 1, 1)) return undefined;
  if (minute > 59 || hour + minute + second > (hour === 24 ? 24 : Infinity) || hour > 24) return undefined;
  if (number(10) > 14 || number(11) > 59) return undefined;
  const minutes = 60 * hour + minute - (parts[9] === '-' ? -1 : 1) * (60 * number(10) + number(11));
  const day = written + Math.floor(minutes / 1440);
  const minuteOfDay = minutes - 1440 * (day - written);
  if (second >= 60 + (minuteOfDay === 1439 ? secondsIn(day) - DAY_SECONDS : 0)) return undefined;
  return day + (60 * minuteOfDay + second) / secondsIn(day) + number(12);
}

const DATE_CHARACTERS_MAX = 64;

function mayEndWithYear(text: string): boolean {
  return text.length <= DATE_CHARACTERS_MAX && /\d[./-]\d\d?[./-]\d{4}/.test(text);
}

/** Whether the text is a date that `parseMjd` reads only with an order, such as 01/03/2024. */
export function isAmbiguousDate(text: string): boolean {
  return mayEndWithYear(text) && parseMjd(text) === undefined && parseMjd(text, 'day-first') !== undefined;
}

/** Gives the order of day and month that a date such as 14/03/2024 shows, by being invalid in the other order. */
export function dateOrderOf(text: string): DateOrder | undefined {
  if (!mayEndWithYear(text)) return undefined;
  const orders = (['day-first', 'month-first'] as const).filter((order) => parseMjd(text, order) !== undefined);
  return orders.length === 1 ? orders[0] : undefined;
}

/** Formats a date in ISO 8601, to the millisecond. Gives undefined outside the years 0 to 9999. */
export function formatMjd(mjd: number): string | undefined {
  const day = Math.floor(mjd);
  if (day < mjdOfDay(0, 1, 1) || day > mjdOfDay(9999, 12, 30)) return undefined;
  const ms = Math.round((mjd - day) * secondsIn(day) * 1000);
  // A Date knows no leap seconds.
  const isPastLeap = secondsIn(day) > DAY_SECONDS && ms >= 1000 * DAY_SECONDS;
  const text = new Date(1000 * DAY_SECONDS * (day - MJD_OF_1970) + ms - (isPastLeap ? 1000 : 0)).toISOString();
  return isPastLeap ? text.replace('T23:59:59', 'T23:59:60') : text;
}
