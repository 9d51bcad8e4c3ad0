import { Batch, Structure, type Cells } from '#batch';
import { covers, needOf } from '#containment';
import { SieveRunner, unseenPathWarnings } from '#operators';
import { printPlan } from '#plan';
import { compileQuery, parseStatements, type QueryTable } from '#query';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { refusal } from '../engine/run-query.js';
import { drive, Driver, load, rowsOf } from './support.js';

const ALERTS = [
  { objectId: 'A', candidate: { ra: 10, Mag: 17 }, history: [{ mag: 18 }, { mag: 20 }], 'odd name': 1 },
  { objectId: 'B', candidate: { ra: 20, Mag: null }, history: [] },
];

describe.each([false, true])('names, with the columns unknown: %s', (isUnknown) => {
  const rows = (text: string, own: string | object[] = ALERTS) => rowsOf(text, { alerts: { rows: own, isUnknown } });

  test('ignore case, and results are named as the query wrote them', async () => {
    expect(
      await rows('select OBJECTID, Alerts.candidate.mag, "odd name" + 1, candidate.RA AS "R.A." from ALERTS'),
    ).toEqual([
      { OBJECTID: 'A', mag: 17, '"odd name" + 1': 2, 'R.A.': 10 },
      { OBJECTID: 'B', mag: null, '"odd name" + 1': null, 'R.A.': 20 },
    ]);
  });

  test('that differ only in case are told apart', async () => {
    expect(
      await rows('SELECT sum(Bmag) AS a, sum(bmag) AS b, sum(VMAG) AS c FROM alerts', 'Bmag,bmag,Vmag\n1,2,3\n'),
    ).toEqual([{ a: 1, b: 2, c: 3 }]);
  });

  test('are exact if the stream is known to have two spellings, and else get a warning', async () => {
    const items = [{ B: 1, b: 2 }, { B: 3 }];
    const {
      rows: found,
      query,
      scanned,
    } = await (await drive('SELECT b FROM s', { s: { rows: items, isUnknown } })).play();
    const seen = new Structure();
    scanned[0].batches.forEach((batch) => seen.observe(batch));
    expect([found, unseenPathWarnings(query, seen.items)]).toEqual(
      isUnknown
        ? [[{ b: 2 }, { b: 3 }], [expect.stringContaining('"b" or "B" was read')]]
        : [[{ b: 2 }, { b: null }], []],
    );
  });

  test('reach records, arrays and attributes', async () => {
    const query =
      'SELECT candidate c, history.mag, history[2].mag AS second, array_avg(history.mag) AS mean FROM alerts WHERE history.mag < 19';
    expect(await rows(query)).toEqual([{ c: { ra: 10, Mag: 17 }, mag: [18, 20], second: 20, mean: 19 }]);
    expect(
      await rows(
        "SELECT @ID, en.@unit FROM alerts WHERE @role <> 'test'",
        '<r><e id="a" role="test"/><e id="b" role="real"><en unit="keV">1</en></e></r>',
      ),
    ).toEqual([{ '@ID': 'b', '@unit': 'keV' }]);
  });

  test("pick an array's members", async () => {
    const where = async (test: string) => (await rows(`SELECT objectId FROM alerts a WHERE ${test}`)).length;
    const tests = [
      'history.mag BETWEEN 18.5 AND 19.5',
      'history.mag BETWEEN 19 AND 20',
      'history[mag > a.candidate.mag + 2].mag < 19',
      'history[mag < 19].mag < 19',
    ];
    expect(await Promise.all(tests.map(where))).toEqual([0, 1, 0, 1]);
  });

  test('* is the item, and can have columns beside it', async () => {
    expect(await rows('SELECT * FROM alerts')).toEqual(ALERTS);
    expect(await rows('SELECT a.*, x * 2 AS y FROM alerts a', 'x\n1\n')).toEqual([{ x: 1, y: 2 }]);
  });
});

test('an ambiguous name on a stream without a schema is missing, with a warning', async () => {
  const driver = await (
    await drive('SELECT BMAG FROM s', { s: { rows: [{ Bmag: 1, bmag: 2 }], isUnknown: true } })
  ).play();
  const seen = new Structure();
  seen.observe(driver.scanned[0].batches[0]);
  expect([driver.rows, unseenPathWarnings(driver.query, seen.items)]).toEqual([
    [{ BMAG: null }],
    ['line 1, column 8: no item had "BMAG". It could be "Bmag" or "bmag"; write one, in quotes.'],
  ]);
});

test.each([
  ['SELECT ra FROM s', 'Did you mean candidate.ra?'],
  ['SELECT objectid, zz FROM (SELECT objectId FROM s) v', '"v" has no column "zz"'],
  ['SELECT one, candidate.ra, zz FROM (SELECT *, 1 AS one FROM s) v', 'has no "zz"'],
  ['SELECT odd name FROM s', 'The name "odd name" needs double quotes.'],
])('%s gets a hint in SQL', async (query, hint) => {
  await expect(drive(query, { s: ALERTS })).rejects.toThrow(hint);
});

test('in a join, columns that share a name keep their tables, and * nests', async () => {
  const given = { a: 'id,t,x\n1,5,7\n', b: 'id,t,y\n2,5,8\n' };
  expect(await rowsOf('SELECT a.id, b.id, x, y, t FROM a JOIN b USING (t)', given)).toEqual([
    { 'a.id': 1, 'b.id': 2, x: 7, y: 8, t: 5 },
  ]);
  expect(await rowsOf('SELECT * FROM a JOIN b USING (t)', given)).toEqual([
    { a: { id: 1, t: 5, x: 7 }, b: { id: 2, t: 5, y: 8 } },
  ]);
});

test.each([
  ["1 = CONTAINS(POINT('ICRS', ra, dec), CIRCLE('ICRS', 359.99, 0, 0.05))", 'zero'],
  ['CONTAINS(POINT(ra, dec), CIRCLE(POINT(0, 89.9), 0.3)) = 0', 'zero mid'],
  ["NOT CONTAINS(POINT('', ra, dec), POLYGON('ICRS', 5, 75, 20, 75, 20, 85, 5, 85))", 'zero pole'],
  ['INTERSECTS(CIRCLE(10, 80, 0.5), CIRCLE(ra, dec, 0.2)) = 1', 'mid'],
  ['CONTAINS(CIRCLE(ra, dec, 0.4), CIRCLE(10, 80, 1)) <> 1', 'zero pole mid'],
  ['DISTANCE(POINT(ra, dec), POINT(10, 80)) BETWEEN 0.69 AND 0.70', 'mid'],
  ['CONTAINS(POINT(ra, dec), CIRCLE(0, 0, 1)) + COORD2(POINT(ra, dec)) = 1', 'zero'],
  ["sky:in-box(ra, dec, 350, 20, -1, 81) AND SKY_GALACTIC_B(ra, dec) < 0 AND sky.ra('00:00:00') = 0", 'zero'],
  ['CONTAINS(POINT(ra, dec), CIRCLE(0, 0, 1)) IS NULL', 'nowhere'],
])('geometry: %s', async (where, ids) => {
  const rows = await rowsOf(`SELECT id FROM s WHERE ${where}`, {
    s: 'id,ra,dec\nzero,0.01,0\npole,180,89.9\nmid,14,80\nnowhere,,\n',
  });
  expect(rows.map(({ id }) => id).join(' ')).toBe(ids);
});

test("a catalogue's cone or key is found by its index", async () => {
  const tables = await load({
    s: 'ra,dec,name\n1,2,M1\n',
    c: { rows: 'RAJ2000,DEJ2000,id\n1,2,M1\n9,9,M2\n', kind: 'catalog' },
  });
  for (const [on, index] of [
    ['1 = CONTAINS(POINT(ra, dec), CIRCLE(raj2000, dej2000, 1 / 3600))', '$2/RAJ2000, $2/DEJ2000'],
    ['name = id', '$2/id'],
  ]) {
    const { rows, query } = await new Driver(`SELECT id FROM s JOIN c ON ${on}`, tables).play();
    expect([rows, printPlan(query.plan)[1]]).toEqual([
      [{ id: 'M1' }],
      expect.stringContaining(`by its index on ${index} :)`),
    ]);
  }
});

test('a division by zero and text that is no number are NULL, and reported', async () => {
  const { rows, problems } = await (await drive('SELECT 7 / x AS y FROM s', { s: 'x\n2\n0\nabc\n' })).play();
  expect([rows, problems.length]).toEqual([[{ y: 3.5 }, { y: null }, { y: null }], 2]);
});

describe('sharing', () => {
  const wide = needOf(
    compileQuery(
      'for $p in stream("s")/photon where $p/c/ra > 1 and sky:in-cone($p/c/ra, $p/c/dec, 5, 5, 4) return ($p/c, $p/en)',
    ),
  );
  const narrow = needOf(
    compileQuery('SELECT en FROM s WHERE NOT c.ra <= 2 AND 1 = CONTAINS(POINT(c.ra, c.dec), CIRCLE(5, 5, 1))'),
  );

  test("a WXQuery's stream covers a narrower SELECT", () => {
    expect([covers(wide, narrow), covers(narrow, wide)]).toEqual([true, false]);
  });

  test('and a range covers a narrower one', () => {
    const [outer, inner] = [10, 5].map((high) => needOf(compileQuery(`SELECT x FROM s WHERE x BETWEEN 1 AND ${high}`)));
    expect([covers(outer, inner), covers(inner, outer)]).toEqual([true, false]);
  });

  test('and passes the items that spell a name otherwise', async () => {
    const [{ batches }] = await load({
      s: [
        { c: { ra: 0, dec: 5 } },
        { C: { ra: 5, dec: 5 } },
        { c: { ra: 5, DEC: 5 } },
        { c: { ra: 5, dec: 5 }, EN: 3, other: 1 },
      ],
    });
    const sieve = new SieveRunner(wide);
    const rows = sieve.select(batches[0]);
    expect([
      [...rows],
      sieve
        .prune(batches[0], rows)
        .shape(2)
        .children.map(({ label }) => label.name),
    ]).toEqual([
      [1, 2, 3],
      ['c', 'EN'],
    ]);
  });
});

describe('reordering', () => {
  const rowsWith = (a: string, b: string) => `a,b\n${`${a},${b}\n`.repeat(2000)}`;

  /** How often each column's text is read, in a run of like batches. */
  async function readsIn(driver: Driver, text: string) {
    const [{ batches }] = await load({ s: text });
    const batch = batches.find(({ length }) => length > 1000)!;
    const reads = [0, 0];
    const cells: Cells = Object.create(batch.cells);
    cells.text = (base, cell) => (reads[cell]++, batch.cells.text(base, cell));
    for (let i = 0; i < 40; i++)
      await driver.push(0, new Batch(cells, batch.shapes, batch.shapeIds, batch.bases, batch.locate));
    return reads;
  }

  test('puts the test that drops most first, and again when the data changes', async () => {
    const driver = await drive("SELECT 1 FROM s WHERE a = 'yes' AND b = 'yes'", { s: [] });
    const [a, b] = await readsIn(driver, rowsWith('yes', 'no'));
    expect(a).toBeLessThan(b / 5);
    const [laterA, laterB] = await readsIn(driver, rowsWith('no', 'yes'));
    expect(laterB).toBeLessThan(laterA / 3);
  });

  test('reports no value that an earlier test guards against, and each that it does not', async () => {
    const random = seededRandom(1);
    const rows = Array.from({ length: 30_000 }, (_, i) => ({
      kind: i % 9000 === 8999 ? 'word' : 'number',
      x: i % 4500 === 4499 ? 'abc' : random(),
    }));
    const driver = await (
      await drive("SELECT x FROM s WHERE kind LIKE 'num%' AND x > 0.99", { s: rows })
    ).shuffle(random);
    expect(driver.rows).toEqual(rows.filter(({ x }) => Number(x) > 0.99).map(({ x }) => ({ x })));
    expect(driver.problems).toEqual(['3: x is no number and counts as missing']);
  });
});

const fields =
  (...names: string[]) =>
  () => [
    {
      kind: 'element' as const,
      name: 'item',
      children: names.map((name) => ({ kind: 'element' as const, name, children: [] })),
    },
  ];
const TABLES: QueryTable[] = [
  { kind: 'stream', name: 's', fields: fields('id', 't', 'Bmag', 'bmag') },
  { kind: 'stream', name: 'ztf-alerts.v2', fields: fields('id', 't') },
  { kind: 'catalog', name: 'stars', fields: fields('id') },
];

test.each([
  ['SELECT id FROM star', '1:16 There is no stream or catalogue "star". Did you mean "stars"?'],
  ['SELECT id FROM stars', '1:16 A query reads a stream'],
  ['SELECT id,\r\n  BMAG FROM s', '2:3 "BMAG" could be "Bmag" or "bmag"'],
  ['SELECT id FROM s, ztf-alerts.v2 z', '1:8 Several tables have "id". Name its table, as in s.id or z.id.'],
  ['SELECT tt FROM s, stars', '1:8 No table has had "tt". Did you mean "t"?'],
  ['SELECT s.id FROM s, s', '1:21 FROM has "s" twice'],
  ['SELECT id, FROM s', '1:12 Expected a value, but found "FROM"'],
  ["SELECT 'a FROM s", '1:8 This string is never closed'],
  ['SELECT 2MASS FROM s', '1:8 A name that starts with a digit'],
  ['SELECT id FROM s WHERE id = ‘a’', '1:29 This quote is a typeset one'],
  ['SELECT id FROM s WHERE 1 < t < 2', "1:30 Comparisons can't be chained"],
  ['SELECT id, count(*) FROM s', '1:8 "id" must be in GROUP BY'],
  ['SELECT id FROM s WHERE sum(t) > 1', '1:24 The aggregate sum()'],
  ['SELECT sum(max(t)) FROM s', '1:12 The aggregate max()'],
  ['SELECT count(*) FROM s GROUP BY TUMBLE(ROWS, 1.5)', "1:46 A window's size and step must be whole"],
  ['SELECT sqr(t) FROM s', '1:8 There is no function sqr(). Did you mean "sqrt"?'],
  ['SELECT abs(t, 1) FROM s', '1:8 abs() takes 1 argument, not 2'],
  ["SELECT id FROM s WHERE 1 = CONTAINS(POINT('GALACTIC', t, t), CIRCLE(0, 0, 1))", '1:43 Positions are in ICRS'],
  ['SELECT id FROM s WHERE 1 = CONTAINS(POINT(t, t), CIRCLE(0, 91, 1))', "1:28 This call can't work: a declination"],
  ["SELECT id FROM s WHERE t > INTERVAL '10' SECOND", '1:28 Times are numbers'],
  ['SELECT t[0] FROM s', "1:10 An array's members are counted from 1"],
  ['selct id from s', '1:1 Expected SELECT, but found "selct"'],
  ['SELECT TOP 5 id FROM s', '1:8 There is no TOP'],
  ['SELECT id FROM s INTERSECT SELECT id FROM s', '1:18 There is no INTERSECT'],
  ['SELECT id FROM s ORDER BY t', '1:18 There is no ORDER BY'],
  ['SELECT a.id FROM s a LEFT JOIN s b ON a.t = b.t', '1:32 Only a catalogue can follow LEFT JOIN'],
  ['SELECT a.id FROM s a, s b WHERE a MEETS b', '1:33 MEETS needs the time of "s"'],
  ['CREATE RULE r ON s, stars IF SELECT id FROM s', `1:21 The rule's stream "stars" is not in FROM`],
  ['CREATE RULE r ON s IF SELECT s FROM s THEN FUNC nothing', '1:49 No plugin has the action nothing'],
  ['SELECT id FROM s; SELECT t FROM s', '1:19 A query is one SELECT'],
  ['CREATE STREAM x (a WIDGET)', '1:20 There is no type WIDGET'],
  ['CREATE STREAM x (a INT) WITH (time = b)', '1:38 There is no column "b"'],
  [`SELECT ${'('.repeat(300)}1${')'.repeat(300)} FROM s`, '1:207 The query nests more'],
  [`SELECT 1${' + t'.repeat(300)} FROM s`, '1:8 The query nests more'],
  [`SELECT ${'coalesce('.repeat(40)}t${', 1)'.repeat(40)} FROM s`, 'parts'],
  [
    `WITH v0 AS (SELECT t FROM s)${Array.from({ length: 40 }, (_, i) => `, v${i + 1} AS (SELECT a.t FROM v${i} a JOIN v${i} b USING (t))`).join('')} SELECT t FROM v40`,
    'nests',
  ],
])('case %# is refused with its place', (query, message) => {
  expect(refusal(() => compileQuery(query, undefined, TABLES))).toContain(message);
});

test('a script is split into statements that keep their places', () => {
  const script = `-- a comment; with a semicolon
    CREATE STREAM IF NOT EXISTS frames (T BIGINT NOT NULL UNIT 's', pos ROW(ra DOUBLE PRECISION UCD 'pos.eq.ra'), pixels REAL[], "raw data" BLOB)
      WITH (time = t, key = "raw data", events = interval);
    CREATE OR REPLACE VIEW v AS SELECT ';', nope( FROM frames;`;
  expect(refusal(() => parseStatements(script))).toMatch(/^4:51 Expected a value/);
  const [stream, view, drop] = parseStatements(`${script.replace('nope(', 'nope(t)')} DROP RULE IF EXISTS C:1`);
  expect(stream).toMatchObject({
    name: 'frames',
    ifNotExists: true,
    settings: {
      timePath: 'T',
      key: '?"raw data"',
      events: 'interval',
      columns: [
        { name: 'T', type: 'bigint', required: true, unit: 's' },
        { name: 'pos', type: 'record', columns: [{ name: 'ra', type: 'double', ucd: 'pos.eq.ra' }] },
        { name: 'pixels', type: 'real', list: true },
        { name: 'raw data', type: 'blob' },
      ],
    },
  });
  expect(refusal(() => compileQuery(view.text))).toMatch(/^4:45 There is no function nope/);
  expect(drop).toMatchObject({ kind: 'drop', noun: 'rule', name: 'C:1', ifExists: true });
});

test('a mutated query compiles, or is refused with a place', () => {
  const random = seededRandom(3);
  const words =
    `WITH v AS ( SELECT * FROM s ) SELECT a.id , count ( * ) , CASE WHEN max ( b.t ) IN ( 1 , 2 ) THEN 'x' || a.id END FROM v a JOIN s b ON abs ( a.t - b.t ) <= 1 LEFT JOIN stars c ON c.id = a.id WHERE NOT EXISTS ( SELECT 1 FROM stars WHERE id LIKE a.id ) AND CONTAINS ( POINT ( a.t , b.t [ 1 ] ) , CIRCLE ( 1 , 2 , 3 ) ) = 1 GROUP BY a.id , HOP ( a.t , 1 , 2 )`.split(
      ' ',
    );
  const pick = () => Math.floor(random() * words.length);
  const outcomes = Array.from({ length: 3000 }, () => {
    const text = words
      .toSpliced(1 + pick(), Math.floor(random() * 3), ...(random() < 0.6 ? [words[pick()]] : []))
      .join(' ');
    return refusal(() => compileQuery(text, undefined, TABLES)) === 'accepted';
  });
  expect(new Set(outcomes)).toEqual(new Set([true, false]));
});
