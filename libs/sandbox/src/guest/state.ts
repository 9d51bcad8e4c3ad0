import type { StateEntry } from '../protocol.js';
import { Fatal } from './tape.js';

/* An operator's state is stored as JSON, in which a string that starts with "~" stands for a value that JSON lacks. */

function tagged(this: Record<string, unknown>, key: string): unknown {
  const value = this[key];
  if (typeof value === 'number')
    return Number.isFinite(value) && !Object.is(value, -0) ? value : `~n${value || (value === 0 ? '-0' : 'NaN')}`;
  if (typeof value === 'string') return value.startsWith('~') ? `~s${value}` : value;
  if (typeof value === 'bigint') return `~b${value}`;
  if (value === undefined) return '~u';
  if (value === null || typeof value === 'boolean' || Array.isArray(value)) return value;
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === null || prototype === Object.prototype) return value;
  throw new Fatal(
    `its state holds a ${prototype.constructor.name}, which can't be stored; use plain objects and arrays`,
  );
}

function untagged(_: string, value: unknown): unknown {
  if (typeof value !== 'string' || !value.startsWith('~')) return value;
  const rest = value.slice(2);
  return value[1] === 'n' ? Number(rest) : value[1] === 'b' ? BigInt(rest) : value[1] === 's' ? rest : undefined;
}

/** Holds an operator's state, and notes which of its entries may have changed. */
export class StateStore {
  private readonly values = new Map<string, unknown>();
  private touched = new Set<string>();
  private held: readonly string[] = [];

  constructor(entries: readonly StateEntry[]) {
    for (const [key, json] of entries) this.values.set(key, JSON.parse(json as string, untagged));
  }

  get(key: string): unknown {
    const value = this.values.get(key);
    if (typeof value === 'object') this.touched.add(key);
    return value;
  }

  /** Sets an entry. The value `undefined` removes it. */
  set(key: string, value: unknown): void {
    this.touched.add(key);
    if (value === undefined) this.values.delete(key);
    else this.values.set(key, value);
  }

  /** Lists the keys that have this prefix, without the prefix. */
  keys(prefix: string): string[] {
    return [...this.values.keys()].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  }

  /** Treats the entries touched so far as always changed, since the operator may keep them in its own variables. */
  holdTouched(): void {
    this.held = [...this.touched];
  }

  takeChanges(): StateEntry[] {
    const keys = [...this.touched];
    this.touched = new Set(this.held);
    return keys.map((key) => [key, this.values.has(key) ? JSON.stringify(this.values.get(key), tagged) : null]);
  }
}
