/** A unit as a multiple of a product of powers of base units. */
export interface Unit {
  readonly scale: number;
  readonly powers: Readonly<Record<string, number>>;
}

const DEGREE = { deg: 1 };
const SECOND = { s: 1 };
const METRE = { m: 1 };
const GRAM = { g: 1 };
const ENERGY = { g: 1, m: 2, s: -2 };
const POWER = { g: 1, m: 2, s: -3 };
const DEGREES_PER_RADIAN = 180 / Math.PI;
const SECONDS_PER_YEAR = 365.25 * 86_400;

/** The known units. Their symbols are told apart by case. Their names are not, and may have a plural. */
const UNITS: readonly (readonly [symbols: string, names: string, scale: number, powers: Unit['powers']])[] = [
  ['deg °', 'deg degree', 1, DEGREE],
  ['rad', 'rad radian', DEGREES_PER_RADIAN, DEGREE],
  ['arcmin ′', 'arcmin arcminute amin', 1 / 60, DEGREE],
  ['arcsec as ″', 'arcsec arcsecond asec', 1 / 3600, DEGREE],
  ['hourangle', 'hourangle', 15, DEGREE],
  ['sr', 'sr steradian', DEGREES_PER_RADIAN ** 2, { deg: 2 }],
  ['s', 'sec second', 1, SECOND],
  ['min', 'min minute', 60, SECOND],
  ['h', 'hr hour', 3600, SECOND],
  ['d', 'day', 86_400, SECOND],
  ['yr a', 'yr year', SECONDS_PER_YEAR, SECOND],
  ['Hz', 'hz hertz', 1, { s: -1 }],
  ['m', 'meter metre', 1, METRE],
  ['micron', 'micron', 1e-6, METRE],
  ['AA Å', 'angstrom', 1e-10, METRE],
  ['au', 'au', 149_597_870_700, METRE],
  ['pc', 'pc parsec', 149_597_870_700 * 3600 * DEGREES_PER_RADIAN, METRE],
  ['g', 'gram', 1, GRAM],
  ['J', 'joule', 1e3, ENERGY],
  ['erg', 'erg', 1e-4, ENERGY],
  ['eV', 'ev electronvolt', 1.602176634e-16, ENERGY],
  ['W', 'watt', 1e3, POWER],
  ['Jy', 'jy jansky', 1e-23, { g: 1, s: -2 }],
  ['K', 'kelvin', 1, { K: 1 }],
  ['Pa', 'pascal', 1e3, { g: 1, m: -1, s: -2 }],
  ['mag', 'mag magnitude', 1, { mag: 1 }],
  ['ct', 'ct cnt count', 1, { ct: 1 }],
  ['ph', 'photon', 1, { ph: 1 }],
  ['pix', 'pix pixel px', 1, { pix: 1 }],
  ['adu', 'adu', 1, { adu: 1 }],
  ['electron', 'electron', 1, { electron: 1 }],
  ['chan', 'chan channel', 1, { chan: 1 }],
  ['%', 'percent', 0.01, {}],
  ['solMass M_sun', 'solmass msun', 1, { solMass: 1 }],
  ['solRad R_sun', 'solrad rsun', 1, { solRad: 1 }],
  ['solLum L_sun', 'sollum lsun', 1, { solLum: 1 }],
];

const SMALL_PREFIXES = { f: 1e-15, p: 1e-12, n: 1e-9, u: 1e-6, µ: 1e-6, μ: 1e-6, m: 1e-3, c: 1e-2 };
const LARGE_PREFIXES = { k: 1e3, K: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };
const PREFIXES: Readonly<Record<string, number | undefined>> = { ...SMALL_PREFIXES, ...LARGE_PREFIXES };
const SPELLED_PREFIXES = { nano: 1e-9, micro: 1e-6, milli: 1e-3, centi: 1e-2, kilo: 1e3, mega: 1e6 };
/** Old FITS files have capitals only. These symbols are unambiguous in capitals, unlike MJY or mev. */
const RESPELT = new Map(
  'keV MeV GeV TeV kHz MHz GHz km cm kpc Mpc mas s'.split(' ').flatMap((symbol) => {
    const capitalized = symbol[0] + symbol.slice(1).toLowerCase();
    return [symbol.toUpperCase(), capitalized].map((spelling) => [spelling, symbol]);
  }),
);

function indexBy(column: 0 | 1): Map<string, Unit> {
  return new Map(UNITS.flatMap((row) => row[column].split(' ').map((key) => [key, { scale: row[2], powers: row[3] }])));
}

const BY_SYMBOL = indexBy(0);
const BY_NAME = indexBy(1);

function byName(name: string): Unit | undefined {
  return BY_NAME.get(name) ?? BY_NAME.get(name.replace(/s$/, ''));
}

function scaled(unit: Unit | undefined, factor: number | undefined): Unit | undefined {
  return unit && factor ? { ...unit, scale: unit.scale * factor } : undefined;
}

/** Reads a prefix before a symbol (GeV) or a name (marcsec), but not before a short name, whose case is a guess. */
function withPrefix(word: string): Unit | undefined {
  const rest = word.slice(1);
  return scaled(BY_SYMBOL.get(rest) ?? (rest.length > 2 ? byName(rest) : undefined), PREFIXES[word[0]]);
}

function withSpelledPrefix(name: string): Unit | undefined {
  const [prefix = '', factor] = Object.entries(SPELLED_PREFIXES).find(([start]) => name.startsWith(start)) ?? [];
  return scaled(byName(name.slice(prefix.length)), factor);
}

/** Gives the unit that one word names. An unknown word is a base unit of its own, so it equals only itself. */
export function unitNamed(written: string): Unit {
  const word = RESPELT.get(written) ?? written;
  const lower = word.toLowerCase();
  const known = BY_SYMBOL.get(word) ?? byName(lower) ?? withPrefix(word) ?? withSpelledPrefix(lower);
  return known ?? { scale: 1, powers: { [`"${word}"`]: 1 } };
}
