import type { Label } from '#batch';

/** The systems of a column's coordinates or times, and the VOTable xtype of its values. */
export type ColumnSystems = Pick<Label, 'coordinateSystem' | 'timeSystem' | 'xtype'>;

/** Gathers what the values of one column declare, and keeps what they agree on. */
export class SystemsProfile {
  readonly #coordinates = new Map<string, Label['coordinateSystem']>();
  readonly #times = new Map<string, Label['timeSystem']>();
  readonly #xtypes = new Set<string>();
  /** The frames of the values that declare a system. */
  readonly frames = new Set<string>();

  add({ coordinateSystem, frame = 'ICRS', timeSystem, xtype }: Label): void {
    if (coordinateSystem) {
      this.#coordinates.set(JSON.stringify(coordinateSystem), coordinateSystem);
      this.frames.add(frame);
    }
    if (timeSystem) this.#times.set(JSON.stringify(timeSystem), timeSystem);
    if (xtype) this.#xtypes.add(xtype);
  }

  /** Positions of several epochs keep their frame. Those of several frames get a system that names them all. */
  agreed(): ColumnSystems {
    const [first] = this.#coordinates.values();
    const ofOneFrame = first && this.#coordinates.size > 1 ? { ...first, epoch: undefined } : first;
    return {
      coordinateSystem: this.frames.size > 1 ? { system: [...this.frames].join(' or ') } : ofOneFrame,
      timeSystem: this.#times.size === 1 ? [...this.#times.values()][0] : undefined,
      xtype: this.#xtypes.size === 1 ? [...this.#xtypes][0] : undefined,
    };
  }
}
