import { batchSends } from '../../libs/kafka/src/nest/batch-sends.js';

test('the control messages of one turn share a request for each topic, in order and within a size', async () => {
  const requests: string[] = [];
  const send = batchSends(async ({ topic, messages }) => {
    requests.push(`${topic}: ${messages.map(({ value }) => value![0]).join('')}`);
    if (topic === 'gone') throw new Error('no such topic');
    return [];
  });
  const sendOne = (topic: string, value: string) => send({ topic, messages: [{ value }] });
  const outcomes = await Promise.allSettled([
    sendOne('a', '1'),
    sendOne('gone', 'x'),
    sendOne('a', '2'),
    sendOne('a', '3'.repeat(300_000)),
    sendOne('a', '4'),
    sendOne('gone', 'y'),
  ]);
  await sendOne('a', '5');
  expect(requests).toEqual(['a: 12', 'gone: xy', 'a: 3', 'a: 4', 'a: 5']);
  expect(outcomes.flatMap(({ status }, i) => (status === 'rejected' ? i : []))).toEqual([1, 5]);
});
