import { PGlite } from '@electric-sql/pglite';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { COLUMNS, RandomSql } from './random-selects.js';
import { csvOf, Driver, load, shuffled, sorted, type Loaded, type Row } from './support.js';

const SEEDS = Number(process.env.SEEDS ?? 60);
const rows = Object.fromEntries(
  ['a', 'b', 'c'].map((name, seed) => [name, new RandomSql(seededRandom(seed + 1)).rows(name === 'c' ? 12 : 60)]),
);
let postgres: PGlite;
/** The tables as CSV, which is untyped text, and as JSON, which has types. */
let formats: Loaded[][];
/** The tables with their rows shuffled out of time order. */
let unsorted: Loaded[];

beforeAll(async () => {
  postgres = await PGlite.create();
  for (const [name, own] of Object.entries(rows)) {
    await postgres.exec(`CREATE TABLE ${name} (${COLUMNS})`);
    await postgres.query(`INSERT INTO ${name} SELECT * FROM json_populate_recordset(NULL::${name}, $1)`, [
      JSON.stringify(own),
    ]);
  }
  const tablesIn = (write: (own: Row[]) => string | Row[]) =>
    load({ a: write(rows.a), b: write(rows.b), c: { rows: write(rows.c), kind: 'catalog' } });
  formats = [await tablesIn(csvOf), await tablesIn((own) => own)];
  unsorted = await tablesIn((own) => shuffled(own, seededRandom(9)));
});

afterAll(() => postgres.close());

/** CSV's truth values stay text when they are copied. Numbers are moved off the ties of rounding. */
function comparable(row: Row) {
  return Object.values(row).map((value) =>
    typeof value === 'number'
      ? Number((value + 1e-10 * Math.PI).toFixed(9)) + 0
      : value === 'true' || value === 'false'
        ? value === 'true'
        : value,
  );
}

type Make = (sql: RandomSql) => string | [own: string, postgres: string];

const KINDS: Record<string, Make> = {
  'a selection': (sql) => `SELECT id, ${sql.list(['', 'a.'])} FROM a WHERE ${sql.condition([''], 3)}`,
  groups: (sql) => {
    const key = sql.pick('k', 's', 'x > 0', 'COALESCE(k, 9), b');
    return `SELECT ${key}, ${sql.aggregates([''])} FROM a WHERE ${sql.condition([''], 1)} GROUP BY ${key} ${sql.pick('', 'HAVING count(*) > 3 OR NOT sum(x) > 0')}`;
  },
  'aggregates of everything': (sql) =>
    `SELECT ${sql.aggregates([''])} FROM a WHERE ${sql.condition([''], 1)} AND id < ${sql.pick(0, 5, 99)}`,
  'time windows': (sql) => {
    const step = sql.pick(2.5, 10);
    const steps = sql.pick(1, 3);
    const list = sql.aggregates(['']);
    const where = sql.condition([''], 1);
    const starts = `generate_series(-5, 50) AS i, LATERAL (SELECT i * ${step}::float8 AS start) AS w`;
    return [
      `SELECT window_start, k, ${list} FROM a WHERE ${where} GROUP BY HOP(t, ${step}, ${step * steps}), k`,
      `SELECT start, k, ${list} FROM a, ${starts} WHERE t >= start AND t < start + ${step * steps} AND (${where}) GROUP BY start, k`,
    ];
  },
  'time windows over a join': (sql) => {
    const list = sql.aggregates(['a.', 'b.']);
    const from = `FROM a JOIN b ON abs(a.t - b.t) <= 2 WHERE ${sql.condition(['a.', 'b.'], 1)}`;
    return [
      `SELECT window_start, ${list} ${from} GROUP BY TUMBLE(a.t, 5)`,
      `SELECT floor(a.t / 5) * 5, ${list} ${from} GROUP BY 1`,
    ];
  },
  'count windows': (sql) => {
    const list = sql.aggregates(['']);
    const where = sql.condition([''], 1);
    const numbered = `SELECT *, (row_number() OVER (PARTITION BY k ORDER BY id) - 1) / 3 AS w FROM a WHERE ${where}`;
    return [
      `SELECT k, ${list} FROM a WHERE ${where} GROUP BY k, TUMBLE(ROWS, 3)`,
      `SELECT k, ${list} FROM (${numbered}) AS a GROUP BY k, w HAVING count(*) = 3`,
    ];
  },
  'a join of streams': (sql) => {
    const band = sql.pick(
      'b.t BETWEEN a.t - 1 AND a.t + 2.5',
      'abs(a.t - b.t) * 4 < 6',
      'a.t = b.t',
      'b.t > a.t AND b.t <= a.t + abs(a.y)',
    );
    const equal = sql.pick('', 'AND a.k = b.k', 'AND b.s = a.s AND a.k = b.y');
    const tables = ['a.', 'b.'];
    const where = `${sql.condition(['a.'], 1)} AND (${sql.condition(['a.', 'b.'], 1)})`;
    const from = `FROM a JOIN b ON ${band} ${equal} WHERE ${where}`;
    return sql.pick(
      `SELECT a.id AS i, b.id AS j, ${sql.list(tables)} ${from}`,
      `SELECT b.k, ${sql.aggregates(tables)} ${from} GROUP BY 1`,
    );
  },
  'a join to a catalogue': (sql) => {
    const on = `${sql.pick('a.k = c.k AND', 'c.s = a.s AND', '')} (${sql.condition(['a.', 'c.'], 1)})`;
    const from = `FROM a ${sql.pick('', 'LEFT')} JOIN c ON ${on} WHERE ${sql.condition(['a.', 'c.'], 1)}`;
    return sql.pick(
      `SELECT a.id AS i, c.id AS j, ${sql.list(['a.', 'c.'])} ${from}`,
      `SELECT c.k, ${sql.aggregates(['a.', 'c.'])} ${from} GROUP BY c.k`,
    );
  },
  subqueries: (sql) => {
    const not = sql.pick('', 'NOT');
    const inner = sql.condition(['c.', 'v.'], 1);
    const test = sql.pick(
      `${not} EXISTS (SELECT * FROM c WHERE c.k = v.k AND (${inner}))`,
      `v.y ${not} IN (SELECT y FROM c WHERE ${inner})`,
    );
    return `WITH v AS (SELECT id, k, x, y + 1 AS y, s, b FROM a WHERE ${sql.condition([''], 1)}) SELECT id, ${test} AS found FROM v`;
  },
};

async function expectRowsOfPostgres(kind: string, seeds: number, driverOf: (text: string, seed: number) => Driver) {
  let total = 0;
  for (let seed = 1; seed <= seeds; seed++) {
    const random = seededRandom(seed);
    const made = KINDS[kind](new RandomSql(random));
    const [own, theirs] = typeof made === 'string' ? [made, made] : made;
    const expected = await postgres.query<Row>(theirs, [], { rowMode: 'array', parsers: { 20: Number, 1700: Number } });
    const driver = driverOf(own, seed);
    const { rows: found, problems } = await (seed % 3 === 0 ? driver.sieved() : driver).shuffle(random);
    const inOrder = kind === 'a selection' ? (list: unknown[]) => list : sorted;
    expect({ own, problems, rows: inOrder(found.map(comparable)) }).toEqual({
      own,
      problems: [],
      rows: inOrder(expected.rows.map(comparable)),
    });
    total += found.length;
  }
  expect(total).toBeGreaterThanOrEqual(seeds);
}

test.each(Object.keys(KINDS))('%s: random SELECTs give the rows that Postgres gives', (kind) =>
  expectRowsOfPostgres(kind, SEEDS, (text, seed) => new Driver(text, formats[seed % 2])),
);

test.each(['time windows', 'time windows over a join', 'a join of streams'])(
  '%s: so they do over shuffled files',
  (kind) => expectRowsOfPostgres(kind, SEEDS / 2, (text) => new Driver(text, unsorted).finite()),
);
