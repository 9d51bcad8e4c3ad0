import { oncePerObject } from '#common';

/** Once this many entries have been added, all entries are copied into one new map. */
const ADDED_MAX = 128;

/** A large map with a few added entries. Adding another entry copies only the added ones. */
class ExtendedMap<Value> implements ReadonlyMap<string, Value> {
  constructor(
    readonly base: ReadonlyMap<string, Value>,
    readonly added: ReadonlyMap<string, Value>,
  ) {}

  get size(): number {
    return this.base.size + this.added.size;
  }

  get(key: string): Value | undefined {
    return this.added.get(key) ?? this.base.get(key);
  }

  has(key: string): boolean {
    return this.added.has(key) || this.base.has(key);
  }

  forEach(visit: (value: Value, key: string, map: this) => void): void {
    for (const [key, value] of this) visit(value, key, this);
  }

  *entries(): MapIterator<[string, Value]> {
    yield* this.base;
    yield* this.added;
  }

  keys(): MapIterator<string> {
    return [...this.base.keys(), ...this.added.keys()].values();
  }

  values(): MapIterator<Value> {
    return [...this.base.values(), ...this.added.values()].values();
  }

  [Symbol.iterator](): MapIterator<[string, Value]> {
    return this.entries();
  }
}

/** The copy is cached, since planning attempts that are given up extend the same map again. */
const flattened = oncePerObject((map: ReadonlyMap<string, unknown>): ReadonlyMap<string, unknown> => new Map(map));

/** Gives a map with one more entry at its end. The key must be new, and neither map may change afterwards. */
export function extended<Value>(
  map: ReadonlyMap<string, Value>,
  key: string,
  value: Value,
): ReadonlyMap<string, Value> {
  if (!(map instanceof ExtendedMap)) return new ExtendedMap(map, new Map([[key, value]]));
  const { base, added } = map as ExtendedMap<Value>;
  if (added.size < ADDED_MAX) return new ExtendedMap(base, new Map(added).set(key, value));
  return extended(flattened(map) as ReadonlyMap<string, Value>, key, value);
}
