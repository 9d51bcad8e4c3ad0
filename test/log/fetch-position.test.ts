import {
  UNRESOLVED_OFFSET,
  validatePosition,
  type LogState,
  type FetchPosition,
} from '../../libs/kafka/src/foreign/fetch-position.js';

/* Brokers before 2.8 have no topic ids, and checkpoints of version 1 no epochs. The tests on real brokers meet neither. */

const witness = { offset: 9, checksum: 1 };
const read = { offset: 10, epoch: 3, witness };
const logOf = (end: number, more: Partial<LogState> = {}) => ({ start: 2, stableEnd: end, end, ...more });

test.each<[string, FetchPosition, number, LogState, number, string | null]>([
  ['the same log', read, 4, logOf(20, { epochEnd: { epoch: 3, offset: 12 }, fingerprint: witness }), 10, null],
  ['a truncated log', read, 4, logOf(20, { epochEnd: { epoch: 3, offset: 9 } }), 9, 'have lost'],
  ['a lower epoch', read, 0, logOf(20), 2, 'replaced'],
  ['a shorter log under the same leader', read, 3, logOf(5), 2, 'replaced'],
  [
    'another message before the position',
    read,
    3,
    logOf(20, { fingerprint: { offset: 9, checksum: 2 } }),
    2,
    'replaced',
  ],
  ['a log that starts after the position', read, 3, logOf(20, { start: 15 }), 15, 'retention'],
  ['a bare offset within the log', { offset: 10 }, 0, logOf(20), 10, null],
  ['a bare offset past the end', { offset: 10 }, 0, logOf(9), 9, 'truncated or replaced'],
  [
    'a new position beside an open transaction',
    { offset: UNRESOLVED_OFFSET.end },
    0,
    logOf(20, { stableEnd: 18 }),
    18,
    null,
  ],
])('without topic ids, a source from "now" goes on rightly: %s', (_, position, leaderEpoch, log, offset, reason) => {
  const { next, loss } = validatePosition(position, { topic: 't', partition: 0, leaderEpoch }, log, 'end');
  expect(next.offset).toBe(offset);
  expect(loss?.reason ?? null).toEqual(reason && expect.stringContaining(reason));
});

test('a source from "start" reads a log anew that ends before its bare offset', () => {
  const { next } = validatePosition({ offset: 10 }, { topic: 't', partition: 0, leaderEpoch: 0 }, logOf(9), 'start');
  expect(next.offset).toBe(2);
});
