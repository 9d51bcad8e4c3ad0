import { textOf, type Atomic } from '#batch';
import { formatMjd, MJD_OF_1972, parseMjd, taiToUtc, utcToTai } from '#sky';
import { ambiguityOf, declaredOrderOf, readDate } from './dates.js';
import { define, ValueError, type BuiltinFunction } from './definition.js';

const JD_OF_MJD_0 = 2_400_000.5;
/** This date is in the year 4596. A larger number is a Julian Date, or a count of seconds. */
const MJD_MAX = 1_000_000;

function doubtAbout(text: string): string {
  return /^\s*\d+(?:\.\d+)?\s*$/.test(text) ? 'is no date but a number' : 'is no time that can be read';
}

function readMjd(value: Atomic): number {
  const text = textOf(value);
  const mjd = parseMjd(text, declaredOrderOf(value));
  if (mjd === undefined && readDate(value) === 'ambiguous') throw ambiguityOf(value);
  if (mjd === undefined) throw new ValueError(`"${text}" ${doubtAbout(text)}; write it as 2024-03-01T21:46:05Z is`);
  return mjd;
}

function notAnMjd(mjd: number): never {
  throw new ValueError(`${mjd} is no Modified Julian Date; for a Julian Date, use time:jd-to-mjd()`);
}

function betweenScales(convert: (mjd: number) => number): BuiltinFunction {
  return define({ parameters: ['number'], returns: 'number' }, (mjd) => {
    if (mjd < MJD_OF_1972) throw new ValueError(`MJD ${mjd} is before 1972, when UTC got its leap seconds`);
    return mjd <= MJD_MAX ? convert(mjd) : notAnMjd(mjd);
  });
}

export const timeFunctions: Record<string, BuiltinFunction> = {
  'time:mjd': define(
    { parameters: ['value'], returns: 'number', check: ([text]) => void (text === undefined || readMjd(text)) },
    (value) => (value === undefined ? undefined : readMjd(value)),
  ),
  'time:iso': define(
    { parameters: ['number'], returns: 'string' },
    (mjd) => (mjd <= MJD_MAX ? formatMjd(mjd) : undefined) ?? notAnMjd(mjd),
  ),
  'time:jd-to-mjd': define({ parameters: ['number'], returns: 'number' }, (jd) => jd - JD_OF_MJD_0),
  'time:tai-to-utc': betweenScales(taiToUtc),
  'time:utc-to-tai': betweenScales(utcToTai),
};
