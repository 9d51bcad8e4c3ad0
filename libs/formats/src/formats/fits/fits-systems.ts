import type { CoordinateSystem, Label } from '#batch';
import { coordinateSystem, isEquatorialSystem, takesTablesFrame } from '../../coordinates/coordinate-system.js';
import { systemsOfSkyCoords } from '../../coordinates/sky-coords.js';
import { parseYaml } from '../../text/yaml.js';
import { FITS_COLUMNS_MAX, FitsError, parseNumber, textCards, valueCards, type FitsHeader } from './fits-header.js';

const FITS_NAMES: Readonly<Record<string, string | undefined>> = { eq_FK4: 'FK4', eq_FK5: 'FK5', geo_app: 'GAPPT' };
/** Only old files use EPOCH for the equinox. In newer ones it is the date of the positions. */
const EPOCH_AS_EQUINOX_MAX = 1983;
const ASTROPY_BEGIN = '--BEGIN-ASTROPY-SERIALIZED-COLUMNS--';
const ASTROPY_END = '--END-ASTROPY-SERIALIZED-COLUMNS--';
/** astropy breaks a longer line of YAML here, with a backslash. */
const ASTROPY_LINE_CHARACTERS = 70;

export function readNaming(header: FitsHeader, number: number): Pick<Label, 'name' | 'unit' | 'ucd'> {
  return {
    name: header.text(`TTYPE${number}`) ?? `column${number}`,
    unit: header.text(`TUNIT${number}`),
    ucd: header.text(`TUCD${number}`) ?? header.text(`TBUCD${number}`),
  };
}

/** Makes a system from its two keywords. Writers that have no equinox put 0 there. */
function systemOf(name: string | undefined, written: string | undefined): CoordinateSystem | undefined {
  const year = parseNumber(written);
  const equinox = Number.isNaN(year) ? written : year > 0 ? String(year) : undefined;
  return (name ?? equinox) === undefined ? undefined : coordinateSystem(name, equinox);
}

/** Returns the system that a column's own keywords declare. */
export function readColumnSystem(header: FitsHeader, number: number): CoordinateSystem | undefined {
  return systemOf(header.text(`RADE${number}`), header.text(`EQUI${number}`));
}

function readHeaderSystem(header: FitsHeader): CoordinateSystem | undefined {
  const epoch = header.text('EPOCH');
  const oldEquinox = parseNumber(epoch) <= EPOCH_AS_EQUINOX_MAX ? epoch : undefined;
  return systemOf(header.text('RADESYS') ?? header.text('RADECSYS'), header.text('EQUINOX') ?? oldEquinox);
}

/** astropy keeps the frames of its SkyCoords as YAML in comments. */
function readSkyCoords({ cards }: FitsHeader): Map<string, CoordinateSystem> {
  const comments = cards.filter((card) => card.startsWith('COMMENT ')).map((card) => card.slice(8).trimEnd());
  const begin = comments.indexOf(ASTROPY_BEGIN);
  const lines = begin < 0 ? [] : comments.slice(begin + 1, comments.indexOf(ASTROPY_END));
  const text = lines
    .map((line) => (line.length > ASTROPY_LINE_CHARACTERS ? line.slice(0, ASTROPY_LINE_CHARACTERS) : `${line}\n`))
    .join('');
  if (!text.includes('frame:')) return new Map();
  const yaml = parseYaml(text, (reason) => {
    throw new FitsError(`the comments in which astropy declares the coordinates' frames are malformed: ${reason}.`);
  });
  const entries = [(yaml as { meta?: unknown } | null)?.meta].flat() as ({ __serialized_columns__?: unknown } | null)[];
  return systemsOfSkyCoords(entries.find((entry) => entry?.__serialized_columns__)?.__serialized_columns__);
}

/** Returns the cards that declare a system for the column with this number or, without one, for the whole table. */
export function systemCards({ system, equinox }: CoordinateSystem, number?: number): string[] {
  const year = Number(equinox?.slice(1));
  const name = FITS_NAMES[system] ?? system.replace(/[^ -~]/g, '?');
  return [
    ...textCards(number === undefined ? 'RADESYS' : `RADE${number}`, name),
    ...(Number.isNaN(year)
      ? []
      : valueCards({ [number === undefined ? 'EQUINOX' : `EQUI${number}`]: year.toFixed(3) })),
  ];
}

/** Returns cards for the whole table, which most programs rely on, if all its equatorial columns agree. */
export function tableSystemCards(
  columns: readonly Pick<Label, 'name' | 'unit' | 'ucd' | 'coordinateSystem'>[],
): string[] {
  const cards = columns
    .filter(
      (column) => takesTablesFrame(column) || (column.coordinateSystem && isEquatorialSystem(column.coordinateSystem)),
    )
    .map(({ coordinateSystem: system }) => (system && isEquatorialSystem(system) ? systemCards(system) : []));
  return new Set(cards.map(String)).size === 1 ? cards[0] : [];
}

/**
 * Returns a table's header with each coordinate's system in keywords of that column. The systems come from astropy's
 * comments, a FITS-plus VOTable, or the table's or primary header's keywords, none of which is stored with the rows.
 */
export function withColumnSystems(
  header: FitsHeader,
  primary: FitsHeader,
  fromVotable: ReadonlyMap<string, CoordinateSystem>,
): FitsHeader {
  const byName = new Map([...fromVotable, ...readSkyCoords(header)]);
  const common = readHeaderSystem(header) ?? readHeaderSystem(primary);
  const cards: string[] = [];
  for (let number = 1; number <= Math.min(header.count('TFIELDS'), FITS_COLUMNS_MAX); number++) {
    if (readColumnSystem(header, number)) continue;
    const naming = readNaming(header, number);
    const system = byName.get(naming.name) ?? (takesTablesFrame(naming) ? common : undefined);
    if (system) cards.push(...systemCards(system, number));
  }
  return header.withCards(cards);
}
