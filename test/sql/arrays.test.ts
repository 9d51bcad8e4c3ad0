import { rowsOf } from './support.js';

/* Random conditions on arrays are in alerts-against-postgres.test.ts. */

const ALERTS = [
  {
    id: 1,
    h: [
      { mag: 16, lim: 15 },
      { mag: 19, lim: 18 },
    ],
  },
  { id: 2, h: [{ mag: 19, lim: 20 }] },
  { id: 3, h: [{ mag: null, lim: 20 }] },
  { id: 4, h: [] },
];

describe.each([false, true])('when the compiler has seen no item: %s', (isUnknown) => {
  test.each([
    ['h.mag < 17', [true, false, null, null]],
    ['NOT (h.mag < 17)', [false, true, null, null]],
    ['h.mag <> 19', [true, false, null, null]],
    ['h.mag NOT IN (19)', [false, false, null, null]],
    ['h.mag NOT BETWEEN 17 AND 18', [true, true, null, null]],
    ['(h.mag < 17) IS FALSE', [false, true, false, false]],
    ['h.mag < h.lim', [false, true, null, null]],
    ['NOT (h.mag < h.lim)', [true, false, null, null]],
    ['array_sum(h.mag)', [35, 19, null, null]],
  ])('%s', async (term, expected) => {
    const rows = await rowsOf(`SELECT ${term} AS p FROM s`, { s: { rows: ALERTS, isUnknown } });
    expect(rows.map(({ p }) => p)).toEqual(expected);
  });
});

test('a veto on a parameter holds back a retraction that has other parameters too', async () => {
  const notice = (id: number, type: string) =>
    `<VOEvent><id>${id}</id><What><Param name="Pipeline" value="gstlal"/><Param name="AlertType" value="${type}"/></What></VOEvent>`;
  const s = `<all>${notice(1, 'Initial')}${notice(2, 'Retraction')}</all>`;
  for (const veto of ["NOT (What.Param.@value = 'Retraction')", "What.Param.@value NOT LIKE 'Retr%'"])
    expect(await rowsOf(`SELECT id FROM s WHERE ${veto}`, { s })).toEqual([{ id: 1 }]);
});

test('the sum of a group without a usable value is NULL', async () => {
  const s = [
    { k: 1, x: null },
    { k: 2, x: 0 },
  ];
  expect(await rowsOf('SELECT sum(x) AS total FROM s GROUP BY k', { s })).toEqual([{ total: null }, { total: 0 }]);
});
