import { IDEMPOTENCY } from '../log.js';
import { under, type RecordKey, type LogTables, type TopicState } from './log-tables.js';

function* expiredRecords(
  store: LogTables,
  name: string,
  { partitions, retention }: TopicState,
  nowMs: number,
): Generator<RecordKey> {
  for (const [partition, state] of partitions.entries()) {
    if (!retention || state.bytes === 0) continue;
    let kept = state.bytes;
    for (const key of store.records.getKeys(under(name, partition))) {
      const [, , , , storedMs, bytes] = key;
      if (kept <= retention.bytes && nowMs - storedMs <= retention.seconds * 1000) break;
      kept -= bytes;
      yield key;
    }
  }
}

function* expiredKeys(
  store: LogTables,
  name: string,
  { keyCount }: TopicState,
  nowMs: number,
): Generator<[serial: number, key: string]> {
  if (keyCount === 0) return;
  for (const { key, value } of store.keyOrder.getRange(under(name))) {
    if (keyCount - key[1] < IDEMPOTENCY.keysPerTopic && nowMs - value.storedMs <= IDEMPOTENCY.seconds * 1000) return;
    yield [key[1], value.key];
  }
}

function trimTopic(store: LogTables, name: string, nowMs: number): void {
  const topic = store.topics.get(name);
  if (!topic) return;
  for (const key of [...expiredRecords(store, name, topic, nowMs)]) {
    const [, partition, end, , , bytes] = key;
    store.records.removeSync(key);
    topic.partitions[partition].start = end;
    topic.partitions[partition].bytes -= bytes;
  }
  for (const [serial, key] of [...expiredKeys(store, name, topic, nowMs)]) {
    store.keyOrder.removeSync([name, serial]);
    store.keys.removeSync([name, key]);
  }
  store.topics.putSync(name, topic);
}

/** The time at which the topic next has something to remove, unless it is written to before then. */
function dueMsOf(store: LogTables, name: string, { partitions, retention, keyCount }: TopicState): number {
  const times = partitions.map(({ bytes }, partition) => {
    if (!retention || bytes === 0) return Infinity;
    const [[, , , , storedMs]] = store.records.getKeys({ ...under(name, partition), limit: 1 });
    return bytes > retention.bytes ? 0 : storedMs + retention.seconds * 1000;
  });
  for (const { key, value } of keyCount === 0 ? [] : store.keyOrder.getRange({ ...under(name), limit: 1 }))
    times.push(keyCount - key[1] >= IDEMPOTENCY.keysPerTopic ? 0 : value.storedMs + IDEMPOTENCY.seconds * 1000);
  return Math.min(...times);
}

/** Removes the records and idempotency keys that are past their retention. An idle topic costs nothing until then. */
export class Trimmer {
  readonly #changed: Set<string>;
  readonly #dueMs = new Map<string, number>();

  constructor(private readonly store: LogTables) {
    this.#changed = new Set(store.topics.getKeys());
  }

  /** This must be called after each commit that changes the topic. */
  noteChange(name: string): void {
    this.#changed.add(name);
  }

  /** Removes what is due. It writes to the log only if there is something to remove. */
  async trim(nowMs: number): Promise<void> {
    const { store } = this;
    for (const name of this.#changed) {
      const topic = store.topics.get(name);
      if (topic) this.#dueMs.set(name, dueMsOf(store, name, topic));
      else this.#dueMs.delete(name);
    }
    this.#changed.clear();
    const due: string[] = [];
    this.#dueMs.forEach((dueMs, name) => dueMs < nowMs && due.push(name));
    if (due.length === 0) return;
    await store.transact(() => due.forEach((name) => trimTopic(store, name, nowMs)));
    for (const name of due) this.noteChange(name);
  }
}
