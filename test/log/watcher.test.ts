import type { Cluster } from '../../libs/kafka/src/connections/cluster.js';
import { OffsetWatcher } from '../../libs/kafka/src/consumer/offset-watcher.js';
import { eventually } from '../support/command.js';

const mockPolls: { topics: string[]; answer: (stableEnd: number) => void }[] = [];

jest.mock('../../libs/kafka/src/connections/connections.js', () => ({
  Connections: class {
    request = (_: string, send: () => unknown) => send();
  },
}));
jest.mock('../../libs/kafka/src/protocol/fetch.js', () => ({
  fetchPartitions: (_: unknown, targets: { topic: string }[]) =>
    new Promise((resolve) =>
      mockPolls.push({
        topics: targets.map(({ topic }) => topic),
        answer: (stableEnd) => resolve(targets.map(({ topic }) => ({ topic, partition: 0, stableEnd }))),
      }),
    ),
}));

test('a partition that comes during a long poll is heard before that returns, and is in the next', async () => {
  const cluster = { retrying: (_: unknown, attempt: () => unknown) => attempt(), leaderOf: () => 'broker' };
  const watcher = new OffsetWatcher(cluster as unknown as Cluster);
  const wait = (topic: string) => watcher.waitPast({ topic, partition: 0 }, 0, new AbortController().signal);
  const polled = (...topics: string[]) =>
    eventually(() => expect(mockPolls.map((poll) => poll.topics.join())).toEqual(topics));

  void wait('early');
  const late = wait('late');
  await polled('early', 'late');
  mockPolls[1].answer(1);
  await late;
  await polled('early', 'late', 'late');
  mockPolls[0].answer(0);
  await polled('early', 'late', 'late', 'early,late');
  mockPolls[2].answer(1);
  await new Promise(setImmediate);
  expect(mockPolls).toHaveLength(4);
});
