import type { CoordinateSystem } from '#batch';
import { coordinateSystem } from './coordinate-system.js';

const BESSELIAN = { letter: 'B', year: 1900, julianDate: 2415020.31352, days: 365.242198781 };
const JULIAN = { letter: 'J', year: 2000, julianDate: 2451545, days: 365.25 };

type Mapping = Readonly<Record<string, unknown>>;

function isMapping(node: unknown): node is Mapping {
  return typeof node === 'object' && node !== null;
}

/** astropy stores an equinox as a Julian Date in two parts. */
function equinoxOf(time: unknown, frame: string): string | undefined {
  if (!isMapping(time)) return undefined;
  const { letter, year, julianDate, days } = frame.startsWith('fk4') ? BESSELIAN : JULIAN;
  const elapsed = Number(time.jd1) + Number(time.jd2) - julianDate;
  return `${letter}${(year + elapsed / days).toFixed(3)}`;
}

/** Returns the name of the column with a part of a SkyCoord. A masked part has the name one level further down. */
function columnOf(part: unknown): unknown {
  if (!isMapping(part)) return undefined;
  const holder = isMapping(part.value) ? part.value : part;
  return isMapping(holder.data) ? holder.data.name : holder.name;
}

/** Returns the system of each column that astropy has made of a SkyCoord, from `__serialized_columns__`. */
export function systemsOfSkyCoords(serialized: unknown): Map<string, CoordinateSystem> {
  const systems = new Map<string, CoordinateSystem>();
  // YAML aliases may repeat an object, so each is visited once.
  for (const object of new Set(isMapping(serialized) ? Object.values(serialized) : [])) {
    if (!isMapping(object) || typeof object.frame !== 'string') continue;
    const system = coordinateSystem(object.frame, equinoxOf(object.equinox, object.frame));
    for (const [attribute, part] of Object.entries(object)) {
      const name = attribute === 'distance' ? undefined : columnOf(part);
      if (typeof name === 'string') systems.set(name, system);
    }
  }
  return systems;
}
