const SHARDS = 256;

interface Slot<Value> {
  readonly value: Value;
  /** The rank grows with each key that is added, and so keeps the order of insertion. */
  readonly rank: number;
}

interface Change<Value> {
  readonly key: string;
  readonly before?: Value;
  readonly after?: Value;
}

function shardOf(key: string): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) | 0;
  return hash & (SHARDS - 1);
}

/** An immutable map. A change copies only the shards that it touches, and a comparison looks only at those. */
export class ShardedMap<Value> {
  constructor(
    private readonly shards: readonly (ReadonlyMap<string, Slot<Value>> | undefined)[] = [],
    readonly size = 0,
    private readonly nextRank = 0,
  ) {}

  get(key: string): Value | undefined {
    return this.shards[shardOf(key)]?.get(key)?.value;
  }

  /** The values come in no particular order. */
  *values(): Generator<Value> {
    for (const shard of this.shards) for (const { value } of shard?.values() ?? []) yield value;
  }

  /** A copy with these entries. The value undefined removes an entry. */
  with(changes: Iterable<readonly [key: string, value: Value | undefined]>): ShardedMap<Value> {
    const copies = new Map<number, Map<string, Slot<Value>>>();
    let { size, nextRank } = this;
    for (const [key, value] of changes) {
      const index = shardOf(key);
      const slot = (copies.get(index) ?? this.shards[index])?.get(key);
      if (slot?.value === value) continue;
      const shard = copies.get(index) ?? new Map(this.shards[index]);
      copies.set(index, shard);
      size -= shard.size;
      if (value === undefined) shard.delete(key);
      else shard.set(key, { value, rank: slot?.rank ?? nextRank++ });
      size += shard.size;
    }
    if (copies.size === 0) return this;
    const shards = [...this.shards];
    for (const [index, shard] of copies) shards[index] = shard;
    return new ShardedMap(shards, size, nextRank);
  }

  /** The removed entries, and then the new and replaced ones in the order in which their keys were added. */
  changesSince(earlier: ShardedMap<Value>): Change<Value>[] {
    const changes: (Change<Value> & { rank: number })[] = [];
    for (let index = 0; earlier !== this && index < SHARDS; index++) {
      const old = earlier.shards[index];
      const own = this.shards[index];
      if (old === own) continue;
      for (const [key, { value }] of old ?? []) if (!own?.has(key)) changes.push({ key, before: value, rank: -1 });
      for (const [key, { value: after, rank }] of own ?? []) {
        const before = old?.get(key)?.value;
        if (before !== after) changes.push({ key, before, after, rank });
      }
    }
    return changes.sort((a, b) => a.rank - b.rank);
  }
}
