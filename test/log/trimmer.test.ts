import { IDEMPOTENCY } from '../../libs/log/src/log.js';
import { Trimmer } from '../../libs/log/src/embedded/retention.js';
import { LogTables } from '../../libs/log/src/embedded/log-tables.js';
import { scratchFolder } from '../support/command.js';

test('a topic at rest is not looked at until its records, and later its keys, are due', async () => {
  const store = new LogTables(scratchFolder(), false);
  const startMs = Date.now();
  await store.transact(() => {
    const partition = { start: 0, end: 0, bytes: 0 };
    const retention = { seconds: 3600, bytes: 1e9 };
    store.addRecord('t', 0, partition, 5, Buffer.from('x'));
    store.keys.putSync(['t', 'k'], 5);
    store.keyOrder.putSync(['t', 1], { key: 'k', storedMs: startMs });
    store.topics.putSync('t', { partitions: [partition], retention, keyCount: 1, generation: 0, epoch: 0 });
  });
  const trimmer = new Trimmer(store);
  const keptAfter = async (seconds: number) => {
    await trimmer.trim(startMs + seconds * 1000);
    return [store.records.getCount(), store.keys.getCount()];
  };
  expect(await keptAfter(0)).toEqual([1, 1]);
  const get = jest.spyOn(store.topics, 'get');
  expect([await keptAfter(3000), get.mock.calls]).toEqual([[1, 1], []]);
  expect(await keptAfter(4000)).toEqual([0, 1]);
  expect(await keptAfter(IDEMPOTENCY.seconds + 1)).toEqual([0, 0]);
  await store.root.close();
});
