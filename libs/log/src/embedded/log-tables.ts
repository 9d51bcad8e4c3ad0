import { open, type Database, type Key, type RootDatabase } from 'lmdb';
import { DiskFull, TopicMissing, type Retention } from '#common';
import { unshared } from '#threads';
import type { StateChanges } from '../log.js';

const STORE_VERSION = 1;
/** A part of a key that sorts after any number or string. */
const HIGHEST = Buffer.from([0xff]);

interface PartitionState {
  start: number;
  end: number;
  bytes: number;
  closing?: Buffer;
}

export interface TopicState {
  retention?: Retention;
  readonly partitions: PartitionState[];
  /** How many idempotency keys were ever stored. */
  keyCount: number;
  /** For a checkpoint, the generation and epoch of its latest claim. Every claim raises the epoch. */
  generation: number;
  epoch: number;
}

/** A record's key has all that retention needs. It sorts by end, so the first key after a position finds its record. */
export type RecordKey = [topic: string, partition: number, end: number, count: number, storedMs: number, bytes: number];

type TableStats = Record<
  'treeBranchPageCount' | 'treeLeafPageCount' | 'overflowPages' | 'lastPageNumber' | 'pageSize',
  number
>;

/** The range of all keys that start with this prefix. */
export function under(...prefix: Key[]): { start: Key[]; end: Key[] } {
  return { start: prefix, end: [...prefix, HIGHEST] };
}

/** The embedded log's tables in LMDB. */
export class LogTables {
  readonly root: RootDatabase;
  readonly topics: Database<TopicState, string>;
  readonly records: Database<Buffer, RecordKey>;
  readonly state: Database<Buffer, [topic: string, key: string]>;
  /** For each idempotency key, the number of items that its append stored. */
  readonly keys: Database<number, [topic: string, key: string]>;
  readonly keyOrder: Database<{ key: string; storedMs: number }, [topic: string, serial: number]>;

  constructor(path: string, isDurable: boolean) {
    // Without overlapping syncs, no reader sees a commit that a power cut could still undo.
    // With batching by event turn, a failed commit rejects a promise that nobody can catch, which ends the process.
    this.root = open({ path, noSubdir: false, overlappingSync: false, eventTurnBatching: false, noSync: !isDurable });
    const meta = this.root.openDB<number, string>({ name: 'meta' });
    const version = meta.get('version');
    if (version === undefined) meta.putSync('version', STORE_VERSION);
    else if (version > STORE_VERSION) throw new Error(`${path} has version ${version}, which needs a newer StarGlobe`);
    this.topics = this.root.openDB({ name: 'topics' });
    this.records = this.root.openDB({ name: 'records', encoding: 'binary' });
    this.state = this.root.openDB({ name: 'state', encoding: 'binary' });
    this.keys = this.root.openDB({ name: 'keys' });
    this.keyOrder = this.root.openDB({ name: 'key-order' });
  }

  topic(name: string): TopicState {
    const topic = this.topics.get(name);
    if (!topic) throw new TopicMissing(name);
    return topic;
  }

  /** Runs `change` in a transaction. Nothing is stored if it throws. */
  transact<Result>(change: () => Result): Promise<Result> {
    return this.root.childTransaction(change).catch((error: Error & { commitError?: Promise<never> }) => {
      if (!error.commitError) throw error;
      // LMDB has printed the cause. It doesn't tell a full disk from other faults of the disk, so all count as full.
      error.commitError.catch(() => undefined);
      throw new DiskFull();
    });
  }

  /** The free space inside the file. The file never shrinks, but the pages of removed data are used again. */
  reusableBytes(): number {
    const tables = [this.topics, this.records, this.state, this.keys, this.keyOrder];
    const stats = tables.map((table) => table.getStats() as TableStats);
    const used = stats.reduce(
      (sum, own) => sum + own.treeBranchPageCount + own.treeLeafPageCount + own.overflowPages,
      0,
    );
    return Math.max(0, stats[0].lastPageNumber - used) * stats[0].pageSize;
  }

  /** This must run inside a transaction. It updates `state`, which the caller must then store. */
  addRecord(topic: string, partition: number, state: PartitionState, count: number, bytes: Buffer): void {
    state.end += count;
    state.bytes += bytes.length;
    this.records.putSync([topic, partition, state.end, count, Date.now(), bytes.length], unshared(bytes));
  }

  /** This must run inside a transaction. */
  changeState(checkpoint: string, changes: StateChanges): void {
    for (const [key, value] of changes) {
      if (value) this.state.putSync([checkpoint, key], unshared(value));
      else this.state.removeSync([checkpoint, key]);
    }
  }

  /** This must run inside a transaction. */
  removeTopic(topic: string): void {
    for (const table of [this.records, this.state, this.keys, this.keyOrder] as Database[]) {
      for (const key of [...table.getKeys(under(topic))]) table.removeSync(key);
    }
    this.topics.removeSync(topic);
  }
}
