import { Structure } from '#batch';
import { covers, needOf } from '#containment';
import { Datasets, QueryIndex, SieveRunner } from '#operators';
import { degreesPer } from '#sky';
import { plan, read, refusal } from '../engine/run-query.js';
import { Driver, type Loaded } from '../sql/support.js';

/** In degrees. Only the first lies within a degree of Vela. */
const PLACES = [
  [128.9, -45.2],
  [2.25, -0.79],
  [128.9, -43],
];
const IN_VELA = 'sky:in-cone(ra, dec, 128.836, -45.176, 1)';

function votable(raField: string, decField: string, rows: unknown[][], systems = '') {
  const cells = rows.map((row, id) => `<TR>${[id, ...row].map((cell) => `<TD>${cell}</TD>`).join('')}</TR>`);
  return `<VOTABLE><RESOURCE>${systems}<TABLE><FIELD name="id" datatype="int"/>
    <FIELD name="ra" datatype="double" ${raField}/><FIELD name="dec" datatype="double" ${decField}/>
    <DATA><TABLEDATA>${cells.join('')}</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>`;
}

async function table(name: string, text: string, kind: Loaded['kind'] = 'stream'): Promise<Loaded> {
  const batches = await read(text, 'votable');
  const structure = new Structure();
  for (const batch of batches) structure.observe(batch);
  return { kind, name, batches, fields: () => structure.items };
}

async function rowsOf(query: string, ...tables: Loaded[]) {
  const { rows, problems } = await new Driver(query, tables).sieved().play();
  expect(problems).toEqual([]);
  return rows;
}

const inDegrees = votable('unit="deg"', 'unit="deg"', PLACES);

describe.each([
  ['rad', Math.PI / 180, 'rad', Math.PI / 180],
  ['hourangle', 1 / 15, 'deg', 1],
  ['arcmin', 60, 'mas', 3_600_000],
])('a position in %s', (raUnit, raFactor, decUnit, decFactor) => {
  const rows = PLACES.map(([ra, dec]) => [ra * raFactor, dec * decFactor]);
  const text = votable(`unit="${raUnit}"`, `unit="${decUnit}"`, rows);

  test.each([
    IN_VELA,
    'sky:in-box(ra, dec, 128, 130, -46, -44)',
    "1 = CONTAINS(POINT('ICRS', ra, dec), CIRCLE('ICRS', 128.836, -45.176, 1))",
    'DISTANCE(POINT(ra, dec), POINT(128.836, -45.176)) < 1',
    'sky:in-cone(CAST(ra AS DOUBLE), dec::real, 128.836, -45.176, 1)',
    'sky:in-cone(array_avg(ra), array_max(dec), 128.836, -45.176, 1)',
  ])('is converted in %s', async (condition) => {
    expect(await rowsOf(`SELECT id FROM s WHERE ${condition}`, await table('s', text))).toEqual([{ id: 0 }]);
  });

  test.each([
    'SELECT id FROM s GROUP BY id HAVING sky:in-cone(avg(ra), first(dec), 128.836, -45.176, 1)',
    'SELECT id FROM s GROUP BY id HAVING DISTANCE(POINT(min(ra), max(dec)), POINT(128.836, -45.176)) < 1',
    `SELECT id FROM s GROUP BY id, ra, dec HAVING ${IN_VELA}`,
    `for $w in stream("s") |count 1| where sky:in-cone(avg($w/ra), $w/row[1]/dec, 128.836, -45.176, 1)
      return <r><id>{min($w/id)}</id></r>`,
    'for $p in stream("s") where sky:in-cone(number($p/ra), xs:double($p/dec), 128.836, -45.176, 1) return <r>{$p/id}</r>',
  ])('keeps its unit on the way through %s', async (query) => {
    expect(await rowsOf(query, await table('s', text))).toEqual([{ id: 0 }]);
  });

  test("matches a catalogue as a group's mean, which stays in its own unit among the results", async () => {
    const query = `for $w in stream("s") |count 1|
      return <r><ra>{avg($w/ra)}</ra>{
        for $c in catalog("c") where sky:distance(avg($w/ra), avg($w/dec), $c/ra, $c/dec) < 0.001 return $c/id
      }</r>`;
    expect(await rowsOf(query, await table('s', text), await table('c', inDegrees, 'catalog'))).toMatchObject(
      rows.map(([ra], id) => ({ ra, id: [id] })),
    );
  });

  test.each(['catalog', 'stream'] as const)(
    'matches the same place in degrees, on either side of a join to a %s',
    async (kind) => {
      const query = `SELECT a.id AS i, b.id AS j FROM a JOIN b
      ON sky:distance(a.ra, a.dec, b.ra, b.dec) < 1 / 3600 AND b.id BETWEEN a.id - 5 AND a.id + 5`;
      for (const [a, b] of [
        [text, inDegrees],
        [inDegrees, text],
      ])
        expect(await rowsOf(query, await table('a', a), await table('b', b, kind))).toEqual(
          PLACES.map((_, id) => ({ i: id, j: id })),
        );
    },
  );

  test('reaches its query through the index', async () => {
    const index = new QueryIndex<string>(new Datasets([]));
    index.add('vela', plan(`stream("s")[${IN_VELA}]`));
    for (let ra = 0; ra < 100; ra++) index.add(`at ${ra}`, plan(`stream("s")[sky:in-cone(ra, dec, ${ra}, 60, 0.1)]`));
    // The index chooses its tests on the first batch.
    index.route((await read(text, 'votable'))[0]);
    const [batch] = await read(text, 'votable');
    expect([...index.route(batch)].map(([name, found]) => [name, [...found]])).toEqual([['vela', [0]]]);
  });

  test('passes the sieve of a box of comparisons that is taken to cover its cone', async () => {
    const box = needOf(plan('stream("s")[ra >= 120 and ra <= 140 and dec >= -50 and dec <= -40]'));
    expect(covers(box, needOf(plan(`stream("s")[${IN_VELA}]`)))).toBe(true);
    const [batch] = await read(text, 'votable');
    expect([...new SieveRunner(box).select(batch)]).toContain(0);
  });
});

test('a computed angle is taken for degrees, whatever its operand declares', async () => {
  const radians = votable(
    'unit="rad"',
    'unit="rad"',
    PLACES.map((place) => place.map((angle) => (angle * Math.PI) / 180)),
  );
  const query = 'SELECT id FROM s WHERE sky:in-cone(degrees(ra), dec * 180 / pi(), 128.836, -45.176, 1)';
  expect(await rowsOf(query, await table('s', radians))).toEqual([{ id: 0 }]);
});

test.each([
  ['a unit that is no angle', votable('unit="km"', 'unit="deg"', PLACES), /unit "km" is no angle/],
  [
    'the equinox B1950',
    votable('ref="c"', 'ref="c"', PLACES, '<COOSYS ID="c" system="eq_FK4" equinox="B1950"/>'),
    /frame "FK4.*ICRS/,
  ],
  [
    'galactic coordinates',
    votable('ref="c"', 'ref="c"', PLACES, '<COOSYS ID="c" system="galactic"/>'),
    /frame "galactic"/,
  ],
])('%s is refused by name', async (_, text, message) => {
  await expect(rowsOf(`SELECT id FROM s WHERE ${IN_VELA}`, await table('s', text))).rejects.toThrow(message);
  const ofGroup = 'SELECT sky:galactic-b(avg(ra), avg(dec)) FROM s';
  await expect(rowsOf(ofGroup, await table('s', text))).rejects.toThrow(message);
});

test.each(['FK5 J1950', 'FK4', 'GALACTIC', 'ICRS B1950'])('a POINT in %s is refused', (frame) => {
  const query = `SELECT id FROM s WHERE DISTANCE(POINT('${frame}', ra, dec), POINT(1, 2)) < 1`;
  expect(refusal(() => plan(query))).toContain(`"${frame}" is another frame`);
});

test.each([
  [1, ['deg', 'Degrees', 'decimal degrees', '[deg]', '(deg)', 'Angle[deg]', '°', '---', '']],
  [15, ['h', 'HOURS', 'hour angle']],
  [180 / Math.PI, ['rad', 'radians']],
  [1 / 60, ['arcmin', 'arc min', '′']],
  [1 / 3600, ['arc-seconds', '″', '10**3 mas']],
  [1 / 3_600_000, ['mas', 'marcsec', 'milliarcsec', '10-3arcsec']],
])('%d degrees are one of %j', (degrees, units) => {
  expect(units.map((unit) => (degreesPer(unit) ?? NaN) / degrees)).toEqual(units.map(() => expect.closeTo(1, 12)));
});
