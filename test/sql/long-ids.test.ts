import { drive, rowsOf, sorted } from './support.js';

/* Ids that have more digits than 64 bits hold, as the spectra of SDSS-V do, and that are the same as doubles. */

const FIRST = '1000000000000000000000000001';
const SECOND = '1000000000000000000000000002';
const TIMING = { timeField: 't' };

describe.each([
  ['CSV', `id,t\n${FIRST},1\n${SECOND},2\n`],
  ['JSON numbers', `{"id": ${FIRST}, "t": 1}\n{"id": ${SECOND}, "t": 2}\n`],
])('in %s', (_, rows) => {
  test.each([
    [`id = ${FIRST}`, [1]],
    [`id <> ${FIRST}`, [2]],
    [`id > ${FIRST}`, [2]],
    [`id IN (${SECOND}, 3)`, [2]],
    [`id IN (${SECOND}, ${Array.from({ length: 200 }, (_, index) => index).join()})`, [2]],
  ])('a constant tells them apart: %.40s', async (condition, times) => {
    expect(await rowsOf(`SELECT t FROM s WHERE ${condition}`, { s: rows })).toEqual(times.map((t) => ({ t })));
  });

  test('each matches only its own row of a catalogue', async () => {
    const found = await rowsOf('SELECT s.t, c.t AS u FROM s JOIN c ON s.id = c.id', {
      s: rows,
      c: { kind: 'catalog', rows },
    });
    expect(found).toEqual([
      { t: 1, u: 1 },
      { t: 2, u: 2 },
    ]);
  });

  test('each matches only its own item of another stream, also after a restart', async () => {
    const query = 'SELECT a.t, b.t AS u FROM a JOIN b ON a.id = b.id AND b.t BETWEEN a.t - 5 AND a.t + 5';
    const driver = await drive(query, { a: { rows, settings: TIMING }, b: { rows, settings: TIMING } });
    for (const [scan, { batches }] of driver.scanned.entries()) {
      for (const batch of batches) await driver.push(scan, batch);
      driver.restart();
    }
    for (const scan of driver.scanned.keys()) await driver.end(scan);
    expect(sorted(driver.rows)).toEqual(['{"t":1,"u":1}', '{"t":2,"u":2}']);
  });

  test('the extremes keep every digit', async () => {
    const query = 'SELECT CAST(min(id) AS TEXT) AS low, CAST(max(id) AS TEXT) AS high FROM s';
    expect(await rowsOf(query, { s: rows })).toEqual([{ low: FIRST, high: SECOND }]);
  });
});

test('a quantity that is written out equals the same with an exponent', async () => {
  const stars = `name,mass\nsun,2${'0'.repeat(30)}\n`;
  for (const condition of ['mass = 2e30', 'mass >= 2e30', 'mass <= 2e30', 'mass IN (1e30, 2e30)'])
    expect(await rowsOf(`SELECT name FROM stars WHERE ${condition}`, { stars })).toEqual([{ name: 'sun' }]);
});
