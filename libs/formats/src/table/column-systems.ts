import type { Label, TimeSystem } from '#batch';

/** The systems of a column's coordinates or times, and the VOTable xtype of its values. */
export type ColumnSystems = Pick<Label, 'coordinateSystem' | 'timeSystem' | 'xtype'>;

function describeTimes({ timescale, timeorigin, refposition }: TimeSystem): string {
  const parts = [timescale, timeorigin && `from ${timeorigin}`, refposition && `at ${refposition}`];
  return parts.filter(Boolean).join(' ');
}

/** Gathers what the values of one column declare, and keeps what they agree on. */
export class SystemsProfile {
  readonly #coordinates = new Map<string, Label['coordinateSystem']>();
  readonly #times = new Map<string, Label['timeSystem']>();
  readonly #xtypes = new Set<string>();
  /** The frames of the values that declare a system. */
  readonly frames = new Set<string>();

  /** A description of each distinct time system. */
  get timeSystems(): string[] {
    return [...this.#times.keys()];
  }

  add({ coordinateSystem, frame = 'ICRS', timeSystem, xtype }: Label): void {
    if (coordinateSystem) {
      this.#coordinates.set(JSON.stringify(coordinateSystem), coordinateSystem);
      this.frames.add(frame);
    }
    if (timeSystem) this.#times.set(describeTimes(timeSystem), timeSystem);
    if (xtype) this.#xtypes.add(xtype);
  }

  /** Returns what all values agree on. Positions of several epochs keep their frame, and lose the epoch. */
  agreed(): ColumnSystems {
    const [first] = this.#coordinates.values();
    const [timeSystem] = this.#times.values();
    return {
      coordinateSystem: this.#coordinates.size > 1 ? first && { ...first, epoch: undefined } : first,
      timeSystem,
      xtype: this.#xtypes.size === 1 ? [...this.#xtypes][0] : undefined,
    };
  }
}
