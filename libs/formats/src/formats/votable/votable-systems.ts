import type { CoordinateSystem, Label, TimeSystem } from '#batch';
import {
  coordinateSystem,
  frameName,
  isEquatorialSystem,
  isKnownSystem,
  takesTablesFrame,
} from '../../coordinates/coordinate-system.js';
import { attribute, VotableError, type Attributes } from './votable-markup.js';

/** Bounds the groups that are kept for a field, and the frames that a message names. */
const OWNERS_MAX = 8;

export type Systems = Pick<Label, 'coordinateSystem' | 'timeSystem'>;

/** The COOSYS and TIMESYS elements of a document, and which fields they hold for. */
export class DeclaredSystems {
  readonly #coordinates = new Map<string, CoordinateSystem>();
  readonly #times = new Map<string, TimeSystem>();
  /** The IDs that a GROUP or COOSYS with a FIELDref stands for, by the field's ID. */
  readonly #owners = new Map<string, string[]>();
  /** The IDs that anything refers to. */
  readonly #referred = new Set<string>();
  /** The IDs that the table being read refers to, but that stood for no COOSYS when its rows began. */
  readonly #unresolved = new Set<string>();

  addCoordinates({ ID = '', system, equinox, epoch }: Attributes): void {
    const declared = coordinateSystem(system, equinox, epoch);
    this.#coordinates.set(ID, declared);
    if (this.#unresolved.has(ID) && frameName(declared) !== undefined)
      throw new VotableError(
        `the COOSYS "${ID}" declares the frame ${frameName(declared)} for rows that came before it. Move it before their TABLE.`,
      );
  }

  addTime({ ID = '', timeorigin, timescale, refposition }: Attributes): void {
    this.#times.set(ID, { timeorigin, timescale, refposition });
  }

  addReference(id: string | undefined): void {
    if (id) this.#referred.add(id);
  }

  /** Adds a FIELDref that is inside elements which stand for these IDs, the innermost first. */
  addMember(fieldId: string, ownerIds: readonly string[]): void {
    this.#owners.set(fieldId, [...(this.#owners.get(fieldId) ?? []), ...ownerIds].slice(0, OWNERS_MAX));
    for (const id of ownerIds) this.#referred.add(id);
  }

  /** Returns the systems of each field of the table that is read. */
  resolve(fields: readonly Attributes[]): Systems[] {
    const unreferred = this.#unreferredSystem();
    return fields.map((field) => {
      const ids = this.#idsOf(field);
      const referred = ids.map((id) => this.#coordinates.get(id)).find(Boolean);
      for (const id of referred ? [] : ids) this.#unresolved.add(id);
      const naming = { name: field.name ?? field.ID ?? '', unit: field.unit, ucd: field.ucd };
      return {
        coordinateSystem: referred ?? (takesTablesFrame(naming) ? unreferred : undefined),
        timeSystem: ids.map((id) => this.#times.get(id)).find(Boolean),
      };
    });
  }

  #idsOf({ ref, ID = '' }: Attributes): string[] {
    return [...(ref ? [ref] : []), ...(this.#owners.get(ID) ?? [])];
  }

  /** A COOSYS that nothing refers to is meant for the whole table. If several disagree, the frame names them all. */
  #unreferredSystem(): CoordinateSystem | undefined {
    const systems = [...this.#coordinates]
      .filter(([id, system]) => !this.#referred.has(id) && isEquatorialSystem(system))
      .map(([, system]) => system);
    const frames = new Set(systems.map((system) => frameName(system) ?? 'ICRS'));
    return frames.size > 1 ? { system: [...frames].slice(0, OWNERS_MAX).join(' or ') } : systems[0];
  }
}

/** Returns the COOSYS and TIMESYS elements that some columns need, and the ID that each column refers to. */
export function systemElements(
  columns: readonly Systems[],
  { takenIds = [], keepsUnknown = false }: { takenIds?: readonly string[]; keepsUnknown?: boolean },
): { elements: string[]; refs: (string | undefined)[] } {
  const ids = new Map<string, string>();
  const refs = columns.map((column) => {
    const start = startTagOf(column, keepsUnknown);
    if (start === undefined || ids.has(start)) return start && ids.get(start);
    let id = `system${ids.size + 1}`;
    while (takenIds.includes(id)) id += '_';
    ids.set(start, id);
    return id;
  });
  return { elements: [...ids].map(([start, id]) => `${start} ID="${id}"/>`), refs };
}

/** Starts the one element that a field can refer to. The standard's name for an unknown system is "xy". */
function startTagOf({ coordinateSystem: sky, timeSystem: time }: Systems, keepsUnknown: boolean): string | undefined {
  const attributes = (values: object): string =>
    Object.entries(values)
      .map(([name, value]) => attribute(name, value as string | undefined))
      .join('');
  if (time) return `<TIMESYS${attributes(time)}`;
  return sky && `<COOSYS${attributes(keepsUnknown || isKnownSystem(sky.system) ? sky : { system: 'xy' })}`;
}
