const UNITS: readonly (readonly [names: RegExp, degrees: number])[] = [
  [/^(?:(?:decimal ?)?deg(?:ree)?s?|°|-*|none|unknown)$/, 1],
  [/^rad(?:ian)?s?$/, 180 / Math.PI],
  [/^m(?:illi)?rad(?:ian)?s?$/, 0.18 / Math.PI],
  [/^(?:h|hrs?|hours?|hour ?angle)$/, 15],
  [/^(?:arc[ -]?min(?:ute)?s?|amin|['′])$/, 1 / 60],
  [/^(?:arc[ -]?sec(?:ond)?s?|asec|["″])$/, 1 / 3600],
  [/^(?:mas|m(?:illi)?arcsec(?:ond)?s?)$/, 1 / 3_600_000],
  [/^(?:[uµμ]as|(?:u|micro)arcsec(?:ond)?s?)$/, 1 / 3_600_000_000],
];

/** A power of ten as FITS and CDS write it (10**-3, 10^(-3), 10-3), or a plain number. */
const SCALE = /^(?:10(?:\*\*|\^|(?=[-+]))\(?(?<power>[-+]?\d+)\)?|(?<factor>\d+(?:\.\d+)?(?:e[-+]?\d+)?))[ .*]?/;
/** The Gaia archive's Angle[deg], and a unit in plain brackets. */
const BRACKETED = /^(?:angle)?[[(](.*)[\])]$/;

/** How many degrees one of a declared unit is. Undefined if the unit is no known angle. */
export function degreesPer(unit: string): number | undefined {
  const written = unit.trim().toLowerCase().replace(BRACKETED, '$1');
  const scale = SCALE.exec(written);
  const { power = '0', factor = '1' } = scale?.groups ?? {};
  const name = written.slice(scale?.[0].length);
  const degrees = UNITS.find(([names]) => names.test(name))?.[1];
  return degrees && degrees * Number(factor) * Number(`1e${power}`);
}
