import { randomInt } from 'node:crypto';
import type { Batch } from '#batch';
import { needOf } from '#containment';
import { NOTHING, wantedBy, type Wanted } from '#formats';
import { compileKey } from '#operators';
import { compileItemPath, compileQuery } from '#query';

/** The settings of a stream that decide which partition an item goes to. */
interface Partitioning {
  readonly name: string;
  readonly key?: string;
  readonly partitions: number;
}

/** FNV-1a over UTF-16 code units, with a final mix. Stored streams depend on it, so it can never change. */
function partitionOfKey(key: string, partitions: number): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
  return Math.floor(((Math.imul(hash ^ (hash >>> 16), 0x85ebca6b) >>> 0) * partitions) / 2 ** 32);
}

/** Returns the fields that the partitioner reads of an item, together with those that the further paths read. */
export function wantedForKey({ name, key, partitions }: Partitioning, further: readonly string[] = []): Wanted {
  const paths = key === undefined || partitions === 1 ? further : [key, ...further];
  if (paths.length === 0) return NOTHING;
  const query = compileQuery(`stream("${name}")`);
  return wantedBy(paths.map((path) => needOf({ ...query, plan: { ...query.plan, result: compileItemPath(path) } })));
}

/** Returns a function that gives each partition's rows of a batch. Without a key, batches take turns. */
export function createPartitioner({ key, partitions }: Partitioning): (batch: Batch) => number[][] {
  const keyOf = key === undefined || partitions === 1 ? undefined : compileKey(compileItemPath(key));
  let turn = randomInt(partitions);
  return (batch) => {
    const rows = Array.from({ length: partitions }, (): number[] => []);
    turn = (turn + 1) % partitions;
    for (let row = 0; row < batch.length; row++)
      rows[keyOf ? partitionOfKey(keyOf(batch, row), partitions) : turn].push(row);
    return rows;
  };
}
