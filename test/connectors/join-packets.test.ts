import { decodeDocument, type ReadOptions } from '#formats';
import { decodeResults, encodeResults, joinPackets } from '#records';
import { objectsOf } from '../formats/support/read.js';

function packets(text: string, options: ReadOptions = { format: 'json' }) {
  return decodeDocument({ options, bytes: Buffer.from(text) }, 'test');
}

test('records of JSON packets are joined, others are left alone, and all results keep their positions', () => {
  const batches = [
    packets('{"n": 0} {"n": 1}'),
    packets('{"n": 2}'),
    packets('{"n": 3}').pick(Int32Array.of(0, 0)),
    packets('n\n5\n', { format: 'csv' }),
    packets('{"n": 6}'),
    packets('{"m": 7}'),
  ];
  let first = 0;
  const records = batches.map((batch) => ({
    first: (first += batch.length) - batch.length,
    count: batch.length,
    bytes: encodeResults(batch),
  }));
  const joined = [...joinPackets(records)];
  expect(joined.map(({ first, count }) => [first, count])).toEqual([
    [0, 3],
    [3, 2],
    [5, 1],
    [6, 2],
  ]);
  expect(objectsOf(joined.map(({ bytes }) => decodeResults(bytes)))).toEqual(objectsOf(batches));
});
