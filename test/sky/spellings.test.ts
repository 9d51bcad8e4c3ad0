import { parseNumeric } from '#batch';
import { dateOrderOf, isAmbiguousDate, parseDec, parseMjd, parseRa } from '#sky';

// The expected times and angles are astropy's.
test.each([
  ['2024:140:13:01:44', 60449.54287037037],
  ['2024:140:13:01:44.5', 60449.54287615741],
  ['2024:140:13:01', 60449.54236111111],
  ['2020:060', 58908],
  ['2024-366', 60675],
  ['2024-140T13:01:44Z', 60449.54287037037],
  ['14/03/2024', 60383],
  ['3/14/2024 6:00 PM', 60383.75],
  ['03-03-2024', 60372],
])('%s is MJD %d', (text, mjd) => {
  expect(parseMjd(text)).toBeCloseTo(mjd, 9);
});

test.each(['2023:366', '2024:000', '2024:140:25:00:00', '2024:140:', '13/13/2024', '01/03-2024'])(
  '%s is no date',
  (text) => {
    expect([parseMjd(text), isAmbiguousDate(text), dateOrderOf(text)]).toEqual([undefined, false, undefined]);
  },
);

test.each(['01/03/2024', '1-3-2024 00:00'])('%s needs an order', (text) => {
  expect([parseMjd(text), isAmbiguousDate(text), dateOrderOf(text)]).toEqual([undefined, true, undefined]);
  expect([parseMjd(text, 'day-first'), parseMjd(text, 'month-first')]).toEqual([60370, 60312]);
});

test('an order rules out the dates of the other, and leaves ISO 8601 alone', () => {
  expect(['14/03/2024', '03/14/2024', '2024-03-14'].map(dateOrderOf)).toEqual(['day-first', 'month-first', undefined]);
  expect(parseMjd('03/14/2024', 'day-first')).toBeUndefined();
  expect(parseMjd('2024-03-01', 'day-first')).toBe(60370);
});

test.each([
  ['22d00m52.2sS', -22.0145],
  ['22d00m52.2S', -22.0145],
  ['22D00M52.2S', 22.0145],
  ['22:00:52.2 N', 22.0145],
  ['0 30 S', -0.5],
  ['22.5°S', -22.5],
  ['10:60:00', 11],
  ['-05:60', -6],
])('the declination %s is %d', (text, degrees) => {
  expect(parseDec(text)).toBeCloseTo(degrees, 12);
});

test('a sign beside N or S, and more than 60 minutes, are no angle', () => {
  expect(['+22:00:52S', '-22N', '10:60:01', '10:61', 'S'].filter((text) => parseDec(text) !== undefined)).toEqual([]);
  expect([parseRa('12:60:00'), parseRa('12:30:00N')]).toEqual([195, undefined]);
});

test("Fortran's exponents are read, and ids that resemble them stay text", () => {
  expect(['1.5D-12', '-2.d3', '.5D+01'].map(parseNumeric)).toEqual([1.5e-12, -2000, 5]);
  expect(['1D3', '2d5', '3D-1', '1.5D'].filter((text) => parseNumeric(text) !== undefined)).toEqual([]);
});
