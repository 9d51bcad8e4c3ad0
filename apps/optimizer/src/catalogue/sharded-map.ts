const SHARDS = 256;
const EMPTY: ReadonlyMap<string, never> = new Map<string, never>();

function shardOf(key: string): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) | 0;
  return hash & (SHARDS - 1);
}

/** An immutable map without an order. A change copies only the shards that it touches. */
export class ShardedMap<Value> {
  constructor(
    private readonly shards: readonly ReadonlyMap<string, Value>[] = [],
    readonly size = 0,
  ) {}

  get(key: string): Value | undefined {
    return this.shards[shardOf(key)]?.get(key);
  }

  *values(): Generator<Value> {
    for (const shard of this.shards) yield* (shard ?? EMPTY).values();
  }

  /** The values that have come, gone or been replaced since an earlier version. It reads only the shards that differ. */
  *changesSince(earlier: ShardedMap<Value>): Generator<{ before?: Value; after?: Value }> {
    for (let index = 0; index < SHARDS; index++) {
      const old = earlier.shards[index] ?? EMPTY;
      const own = this.shards[index] ?? EMPTY;
      if (old === own) continue;
      for (const [key, before] of old) if (!own.has(key)) yield { before };
      for (const [key, after] of own) if (old.get(key) !== after) yield { before: old.get(key), after };
    }
  }

  /** `undefined` removes an entry. */
  with(changes: Iterable<readonly [key: string, value: Value | undefined]>): ShardedMap<Value> {
    const copies = new Map<number, Map<string, Value>>();
    let { size } = this;
    for (const [key, value] of changes) {
      const index = shardOf(key);
      const shard = copies.get(index) ?? new Map(this.shards[index]);
      copies.set(index, shard);
      size -= shard.size;
      if (value === undefined) shard.delete(key);
      else shard.set(key, value);
      size += shard.size;
    }
    const shards = [...this.shards];
    for (const [index, shard] of copies) shards[index] = shard;
    return new ShardedMap(shards, size);
  }
}
