import { rowsOf } from '../sql/support.js';
import { brief, run } from './run-query.js';

const SIX = '2024-03-02T06:00:00Z';

test.each([
  ['2024-03-02T10:00:00Z', '>'],
  ['2024-03-02 10:00:00', '>'],
  ['2024-03-02T07:00:00+03:00', '<'],
  ['2024-03-02T09:00:00+03:00', '='],
  ['2024-03-02 06:00:00.000000001', '>'],
  ['2024-03-02', '<'],
  ['03.03.2024', '>'],
  ['13/01/2024', '<'],
  ['1 Apr 2024', '>'],
])(`the date %s is %s ${SIX}, whichever side it is on`, async (seen, order) => {
  const query = `for $p in stream("s") return ($p/seen < "${SIX}", "${SIX}" = $p/seen, $p/six < $p/seen)`;
  const outcome = await run(query, JSON.stringify({ seen, six: SIX }));
  expect([brief(outcome), outcome.problems]).toEqual([['<', '=', '>'].map((own) => own === order).join(' | '), []]);
});

test('the least and the greatest date keep their spelling, and sorting follows the instants', async () => {
  const item = JSON.stringify({ seen: ['2 Mar 2024', '2024-03-01T23:00:00-05:00', '15 Dec 2023'] });
  const query =
    'for $p in stream("s") return (min($p/seen), max($p/seen), for $d in $p/seen order by $d return data($d))';
  expect(brief(await run(query, item)).split(' | ')).toEqual([
    '15 Dec 2023',
    '2024-03-01T23:00:00-05:00',
    '15 Dec 2023',
    '2 Mar 2024',
    '2024-03-01T23:00:00-05:00',
  ]);
});

describe('a table whose dates have slashes', () => {
  const inMarch = (dates: string[]) =>
    rowsOf("SELECT n FROM s WHERE seen >= '2024-03-01' AND seen < '2024-04-01'", {
      s: `n,seen\n${dates.map((date, n) => `${n},${date}\n`).join('')}`,
    });

  test('has the order that any of its rows shows', async () => {
    expect(await inMarch(['03/04/2024', '04/03/2024', '25/12/2024'])).toEqual([{ n: 1 }]);
    expect(await inMarch(['03/04/2024', '04/03/2024', '12/25/2024'])).toEqual([{ n: 0 }]);
  });

  test('is refused if none does, but only where the column is used as a date', async () => {
    await expect(inMarch(['03/04/2024', '04/03/2024'])).rejects.toThrow(/line 2.*option dates=day-first/);
    expect(await rowsOf('SELECT seen FROM s', { s: 'n,seen\n1,03/04/2024\n' })).toEqual([{ seen: '03/04/2024' }]);
  });
});

test.each([
  ['03/04/2024', /no sure date/],
  ['unknown', /no date/],
])('outside a table, %s is neither before nor after a date, and is reported', async (seen, message) => {
  const outcome = await run(`stream("s")[seen < "${SIX}" or seen >= "${SIX}"]`, JSON.stringify({ seen }));
  expect(outcome).toMatchObject({ results: [], problems: [{ message: expect.stringMatching(message) }] });
});

test('dates join by their instants, to a catalogue and between streams', async () => {
  const a = 'id,t,night\n1,0,2024-03-01\n2,0,2024-03-02\n';
  const b = 'name,t,night\nx,0,2024-03-01T00:00:00Z\ny,0,2 Mar 2024\nz,0,2024-03-02T00:00:01\n';
  const query = 'SELECT id, name FROM a JOIN b ON a.night = b.night AND a.t = b.t';
  for (const kind of ['catalog', 'stream'] as const)
    expect(await rowsOf(query, { a, b: { rows: b, kind } })).toEqual([
      { id: 1, name: 'x' },
      { id: 2, name: 'y' },
    ]);
});
