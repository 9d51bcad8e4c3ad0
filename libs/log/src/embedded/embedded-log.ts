import assert from 'node:assert';
import { EventEmitter, once } from 'node:events';
import { ClaimLost, Expired, Fenced, PositionConflict, TopicEnded, type TopicPartition } from '#common';
import {
  isOfResults,
  Log,
  type Append,
  type Claim,
  type Commit,
  type Extent,
  type HostClaim,
  type LogRecord,
  type LogReadResult,
  type TopicSpec,
} from '../log.js';
import { Trimmer } from './retention.js';
import { DISK_MARGINS, DiskSpace, type ReserveSpace } from './disk-space.js';
import { LogTables, under, type TopicState } from './log-tables.js';

const READ_BYTES = 4 * 2 ** 20;
const NO_EPOCH = -1;
const RETENTION_CHECK_MS = 1000;
/** State up to this size is saved even on a nearly full disk, since a delivery that can't save it repeats results. */
const SMALL_STATE_BYTES = 2 ** 16;

function sizeOf(records: readonly { readonly bytes: Buffer }[]): number {
  return records.reduce((sum, { bytes }) => sum + bytes.length, 0);
}

interface EmbeddedLogOptions {
  readonly onError: (error: unknown) => void;
  /** If this is false, nothing is flushed to disk. That is for a log that is thrown away. */
  readonly isDurable?: boolean;
}

/** The log of a hub that is one process, in LMDB. Each write is one transaction. */
export class EmbeddedLog extends Log {
  readonly #store: LogTables;
  readonly #diskSpace: DiskSpace;
  readonly #trimmer: Trimmer;
  /** Emits a topic's name when the topic changes. */
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #retentionTimer: NodeJS.Timeout;

  constructor(path: string, { onError, isDurable = true }: EmbeddedLogOptions) {
    super();
    this.#store = new LogTables(path, isDurable);
    this.#diskSpace = new DiskSpace(path, this.#store);
    this.#trimmer = new Trimmer(this.#store);
    const trim = (): void => void this.#trimmer.trim(Date.now()).catch(onError);
    this.#retentionTimer = setInterval(trim, RETENTION_CHECK_MS).unref();
  }

  async ensureTopic(name: string, spec: TopicSpec): Promise<void> {
    const { topics } = this.#store;
    const { partitions = 0, retention } = spec.kind === 'records' ? spec : {};
    const created = {
      partitions: Array.from({ length: partitions }, () => ({ start: 0, end: 0, bytes: 0 })),
      keyCount: 0,
      generation: 0,
      epoch: 0,
    };
    await this.#store.transact(() => void topics.putSync(name, { ...(topics.get(name) ?? created), retention }));
    this.#announce(name);
  }

  async deleteTopic(name: string): Promise<void> {
    await this.#store.transact(() => this.#store.removeTopic(name));
    this.#announce(name);
  }

  append(name: string, { records, key }: Append): Promise<number> {
    const store = this.#store;
    return this.#change(name, (topic, reserve) => {
      const earlier = key === undefined ? undefined : store.keys.get([name, key]);
      if (earlier !== undefined) return earlier;
      this.#addRecords(name, topic, records, reserve);
      const accepted = records.reduce((sum, { count }) => sum + count, 0);
      if (key === undefined) return accepted;
      store.keys.putSync([name, key], accepted);
      store.keyOrder.putSync([name, ++topic.keyCount], { key, storedMs: Date.now() });
      return accepted;
    });
  }

  end(name: string): Promise<void> {
    return this.#change(name, (topic) =>
      topic.partitions.forEach((partition) => (partition.closing = Buffer.alloc(0))),
    );
  }

  extent({ topic, partition }: TopicPartition): Promise<Extent> {
    return Promise.resolve().then(() => {
      const { start, end, bytes, closing } = this.#store.topic(topic).partitions[partition];
      return { start, end, bytes: isOfResults(topic) ? bytes : undefined, closing };
    });
  }

  async read(from: TopicPartition, position: number, waitUntil?: AbortSignal): Promise<LogReadResult> {
    for (;;) {
      const result = this.#readNow(from, position);
      if (result.records.length > 0 || result.closing || !waitUntil || waitUntil.aborted) return result;
      await once(this.#changes, from.topic, { signal: waitUntil }).catch(() => assert(waitUntil.aborted));
    }
  }

  async claim(checkpoint: string, generation: number): Promise<HostClaim> {
    const epochs = new Map<string, number>();
    const join = async (name: string, ownGeneration: number): Promise<Claim['saved']> => {
      const formerEpoch = epochs.get(name) ?? NO_EPOCH;
      try {
        return await this.#change(name, (topic) => {
          if (topic.generation > ownGeneration) throw new Fenced(name);
          topic.generation = ownGeneration;
          // The epoch is set inside the transaction, so that a commit which is queued behind it finds the new one.
          epochs.set(name, ++topic.epoch);
          return this.#entriesOf(name);
        });
      } catch (error) {
        // The new epoch was not stored, so the next claim may get the same number, and this claim must not keep it.
        epochs.set(name, formerEpoch);
        throw error;
      }
    };
    return {
      saved: await join(checkpoint, generation),
      commit: (commit) => this.#commit(checkpoint, epochs, commit),
      join,
      leave: (name) => this.#store.transact(() => void epochs.delete(name)),
      release: () => Promise.resolve(),
    };
  }

  readCheckpoint(checkpoint: string): Promise<Claim['saved']> {
    return Promise.resolve().then(() => this.#entriesOf(checkpoint));
  }

  plainName(): undefined {
    return undefined;
  }

  ping(): Promise<void> {
    return Promise.resolve();
  }

  close(): Promise<void> {
    clearInterval(this.#retentionTimer);
    return this.#store.root.close();
  }

  #entriesOf(checkpoint: string): Claim['saved'] {
    return new Map(this.#store.state.getRange(under(checkpoint)).map(({ key, value }) => [key[1], value] as const));
  }

  #announce(topic: string): void {
    this.#trimmer.noteChange(topic);
    this.#changes.emit(topic);
  }

  #readNow({ topic, partition }: TopicPartition, position: number): LogReadResult {
    const { start, end, closing } = this.#store.topic(topic).partitions[partition];
    if (position < start) throw new Expired(start);
    const records: LogRecord[] = [];
    let size = 0;
    const range = { ...under(topic, partition), start: [topic, partition, position + 1] };
    for (const { key, value } of this.#store.records.getRange(range)) {
      const [, , recordEnd, count] = key;
      records.push({ first: recordEnd - count, count, bytes: value });
      if ((size += value.length) >= READ_BYTES && recordEnd < end) return { records };
    }
    return { records, closing };
  }

  #addRecords(name: string, topic: TopicState, records: Append['records'], reserve: ReserveSpace): void {
    if (topic.partitions[0].closing) throw new TopicEnded(name);
    reserve(sizeOf(records), DISK_MARGINS.itemBytes);
    for (const { partition, count, bytes } of records)
      this.#store.addRecord(name, partition, topic.partitions[partition], count, bytes);
  }

  async #commit(checkpoint: string, epochs: ReadonlyMap<string, number>, commit: Commit): Promise<void> {
    const { outputs, appends, expectedEnds = [], state, joined = [] } = commit;
    const store = this.#store;
    const states = [[checkpoint, state] as const, ...joined];
    const values = states.flatMap(([, changes]) => [...changes.values()]);
    const stateBytes = values.reduce((sum, value) => sum + (value?.length ?? 0), 0);
    await this.#diskSpace.transact((reserve) => {
      for (const [name] of states) {
        assert(epochs.has(name), `${name} is not joined`);
        if (store.topic(name).epoch === epochs.get(name)) continue;
        throw name === checkpoint ? new Fenced(name) : new ClaimLost(name);
      }
      for (const [name, end] of expectedEnds)
        if (store.topic(name).partitions[0].end !== end) throw new PositionConflict(name);
      if (outputs.length > 0 || stateBytes > SMALL_STATE_BYTES)
        reserve(sizeOf(outputs) + stateBytes, DISK_MARGINS.resultBytes);
      for (const { topic: name, partition, first, count, bytes } of outputs) {
        const topic = store.topic(name);
        const target = topic.partitions[partition];
        assert(first === target.end && !target.closing, `a record at ${first} does not continue ${name}`);
        if (count === 0) target.closing = bytes;
        else store.addRecord(name, partition, target, count, bytes);
        store.topics.putSync(name, topic);
      }
      for (const [name, records] of appends ?? []) {
        const topic = store.topic(name);
        this.#addRecords(name, topic, records, reserve);
        store.topics.putSync(name, topic);
      }
      for (const [name, changes] of states) store.changeState(name, changes);
    });
    for (const { topic } of outputs) this.#announce(topic);
    for (const topic of appends?.keys() ?? []) this.#announce(topic);
  }

  async #change<Result>(name: string, change: (topic: TopicState, reserve: ReserveSpace) => Result): Promise<Result> {
    const result = await this.#diskSpace.transact((reserve) => {
      const topic = this.#store.topic(name);
      const changed = change(topic, reserve);
      this.#store.topics.putSync(name, topic);
      return changed;
    });
    this.#announce(name);
    return result;
  }
}
