import { IDEMPOTENCY } from '../log.js';
import { under, type RecordKey, type Store, type TopicState } from './store.js';

function* expiredRecords(
  store: Store,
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
  store: Store,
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

function trimTopic(store: Store, name: string, nowMs: number): void {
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

/** Removes the records and idempotency keys that are past their retention. Writes only if there are any. */
export async function applyRetention(store: Store, nowMs: number): Promise<void> {
  const isDue = ([first]: Iterable<unknown>): boolean => first !== undefined;
  const due = [...store.topics.getRange()].filter(
    ({ key, value }) => isDue(expiredRecords(store, key, value, nowMs)) || isDue(expiredKeys(store, key, value, nowMs)),
  );
  if (due.length > 0) await store.transact(() => due.forEach(({ key }) => trimTopic(store, key, nowMs)));
}
