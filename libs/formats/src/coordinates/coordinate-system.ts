import type { CoordinateSystem, Label } from '#batch';

/** The systems of VOTable 1.4, each with the name that messages give it and the equinox that it has by default. */
const SYSTEMS = {
  ICRS: { title: 'ICRS' },
  eq_FK5: { title: 'FK5', equinox: 'J2000' },
  eq_FK4: { title: 'FK4', equinox: 'B1950' },
  ecl_FK5: { title: 'ecliptic', equinox: 'J2000' },
  ecl_FK4: { title: 'ecliptic', equinox: 'B1950' },
  galactic: { title: 'galactic' },
  supergalactic: { title: 'supergalactic' },
  geo_app: { title: 'geocentric apparent' },
  barycentric: { title: 'barycentric' },
  xy: { title: 'xy' },
} satisfies Record<string, { title: string; equinox?: string }>;

type KnownSystem = keyof typeof SYSTEMS;

/** What FITS, VOTable 1.5 and astropy call these systems, in lower case. */
const SYNONYMS = new Map<string, KnownSystem>([
  ...Object.keys(SYSTEMS).map((system) => [system.toLowerCase(), system as KnownSystem] as const),
  ['icrf', 'ICRS'],
  ['j2000', 'eq_FK5'],
  ['fk5', 'eq_FK5'],
  ['b1950', 'eq_FK4'],
  ['fk4', 'eq_FK4'],
  ['ecliptic', 'ecl_FK5'],
  ['barycentricmeanecliptic', 'ecl_FK5'],
  ['super_galactic', 'supergalactic'],
  ['gappt', 'geo_app'],
]);

/** FK5 replaced FK4 in this year, so an equinox alone says which is meant. */
const FIRST_FK5_YEAR = 1984;
const YEAR = /^([BJ]?)\s*(\d+(?:\.\d*)?(?:E[+-]?\d+)?)$/i;

const SYSTEMS_BY_UCD: readonly (readonly [RegExp, KnownSystem])[] = [
  [/^(?:pos\.galactic(?:\.lon|\.lat)?|POS_GAL_(?:LON|LAT))(?:;|$)/i, 'galactic'],
  [/^(?:pos\.ecliptic(?:\.lon|\.lat)?|POS_EC_(?:LON|LAT))(?:;|$)/i, 'ecl_FK5'],
  [/^(?:pos\.supergalactic(?:\.lon|\.lat)?|POS_SG_(?:LON|LAT))(?:;|$)/i, 'supergalactic'],
];
const EQUATORIAL_UCD = /^(?:pos\.eq(?:\.ra|\.dec)?|POS_EQ_(?:RA|DEC)(?:_MAIN|_OTHER)?)(?:;|$)/i;
/** Names such as RA, DEdeg, raMean, ra_obj and SRC_DEC. */
const EQUATORIAL_NAME = /(?:^|[^a-z])(?:ra|de|dec|decl|right.?ascension|declination)(?:deg|rad|mean|obj)?(?![a-z])/i;
/** A column named alpha or delta is a coordinate only if it has a unit. Otherwise it is likely a spectral index. */
const GREEK_NAME = /^(?:alpha|delta)(?:(?:win|peak)?_sky)?$/i;
const ERROR_OR_MOTION = /err|sig|unc|pm|^e_/i;
/** The CDS puts the equinox into the name, as in RAB1950, DE1900 and _RAJ2000. */
const NAME_WITH_EQUINOX = /^_?(?:ra|de|dec|alpha|delta)[_.]?\(?([bj]?(?:18[5-9]|19\d|20[0-5])[05])\)?$/i;
const NAME_OF_MODERN_FRAME = /2000|icrs/i;

type Naming = Pick<Label, 'name' | 'unit' | 'ucd'>;

/** Normalizes a system as any format spells it. Without a name, the equinox decides between FK4 and FK5. */
export function coordinateSystem(name?: string, equinox?: string, epoch?: string): CoordinateSystem {
  const [, letter, year] = YEAR.exec(equinox?.trim() ?? '') ?? [];
  const isOld = letter?.toUpperCase() === 'B' || (!letter && Number(year) < FIRST_FK5_YEAR);
  const spelled = name?.trim() || (isOld ? 'eq_FK4' : 'eq_FK5');
  const system = SYNONYMS.get(spelled.toLowerCase()) ?? spelled;
  const usual = describe(system).equinox;
  const own = year === undefined ? equinox?.trim() : `${letter.toUpperCase() || usual?.[0]}${Number(year)}`;
  return { system, equinox: usual && (own || usual), epoch: epoch?.trim() || undefined };
}

export function isKnownSystem(system: string): system is KnownSystem {
  return Object.hasOwn(SYSTEMS, system);
}

function describe(system: string): { title: string; equinox?: string } {
  return isKnownSystem(system) ? SYSTEMS[system] : { title: system };
}

/** Returns the name for `Label.frame`. It is undefined for the ICRS, and for FK5 J2000, which is within 0.1" of it. */
export function frameName({ system, equinox }: CoordinateSystem): string | undefined {
  const { title } = describe(system);
  if (system === 'ICRS' || (system === 'eq_FK5' && equinox === 'J2000')) return undefined;
  return equinox === undefined || (system === 'ecl_FK5' && equinox === 'J2000') ? title : `${title} ${equinox}`;
}

export function isEquatorialSystem({ system }: CoordinateSystem): boolean {
  return ['ICRS', 'eq_FK5', 'eq_FK4', 'geo_app'].includes(system);
}

/** Whether a table's frame holds for a column, as it does for an RA or a declination whose name states no frame. */
export function takesTablesFrame({ name, unit, ucd }: Naming): boolean {
  if (NAME_WITH_EQUINOX.test(name) || NAME_OF_MODERN_FRAME.test(name)) return false;
  if (ucd?.trim()) return EQUATORIAL_UCD.test(ucd.trim());
  return !ERROR_OR_MOTION.test(name) && (EQUATORIAL_NAME.test(name) || (GREEK_NAME.test(name) && Boolean(unit)));
}

/** Returns a column's frame. The declared system holds unless the UCD rules it out. Failing both, the name may tell. */
export function framing(
  { name, ucd = '' }: Naming,
  declared?: CoordinateSystem,
): Pick<Label, 'frame' | 'coordinateSystem'> {
  const system = systemByUcd(ucd.trim(), declared) ?? declared ?? systemByName(name);
  return system ? { frame: frameName(system), coordinateSystem: system } : {};
}

function systemByUcd(ucd: string, declared: CoordinateSystem | undefined): CoordinateSystem | undefined {
  const system = SYSTEMS_BY_UCD.find(([pattern]) => pattern.test(ucd))?.[1];
  return system && (!declared || isEquatorialSystem(declared)) ? coordinateSystem(system) : undefined;
}

function systemByName(name: string): CoordinateSystem | undefined {
  const equinox = NAME_WITH_EQUINOX.exec(name)?.[1];
  const system = equinox === undefined ? undefined : coordinateSystem(undefined, equinox);
  return system && frameName(system) !== undefined ? system : undefined;
}
