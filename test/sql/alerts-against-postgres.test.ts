import { PGlite } from '@electric-sql/pglite';
import { Structure } from '#batch';
import { covers, needOf } from '#containment';
import { Datasets, QueryIndex, QueryRunner } from '#operators';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { asXml, ndjson, read } from '../engine/run-query.js';
import { avroOf, RandomAlerts, tableOf } from './random-alerts.js';
import { Driver, type Loaded, type Row } from './support.js';

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 80) }, (_, seed) => seed + 1);
const alerts = new RandomAlerts(seededRandom(7), 'real').alerts(80);
let postgres: PGlite;

beforeAll(async () => {
  postgres = await PGlite.create();
  await postgres.exec(`SET TIME ZONE 'UTC'; ${tableOf('avro', 'real')}; ${tableOf('ndjson', 'float8')}`);
  for (const table of ['avro', 'ndjson'])
    await postgres.query(`INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`, [
      JSON.stringify(alerts),
    ]);
});

afterAll(() => postgres.close());

async function expected(text: string) {
  return (await postgres.query<unknown[]>(text, [], { rowMode: 'array', parsers: { 20: Number } })).rows;
}

const byFirst = (a: unknown[], b: unknown[]) => Number(a[0]) - Number(b[0]);
const cellsOf = (rows: Row[]) => rows.map((row) => Object.values(row)).sort(byFirst);

describe.each([
  ['avro', 'real', avroOf],
  ['ndjson', 'float8', ndjson],
] as const)('on shuffled alerts in %s', (format, float, write) => {
  async function start(seed: number) {
    const random = seededRandom(seed);
    const sql = new RandomAlerts(random, float);
    const batches = await read(write(sql.shuffled(alerts)) as string, format);
    const structure = new Structure();
    for (const batch of batches) structure.observe(batch);
    const tables: Loaded[] = [{ kind: 'stream', name: 'a', batches, fields: () => structure.items }];
    const driverOf = (text: string) => new Driver(text, tables);
    const rowsOf = async (text: string) => {
      const { rows, problems } = await (seed % 2 === 0 ? driverOf(text).sieved() : driverOf(text)).shuffle(random);
      expect({ text, problems }).toEqual({ text, problems: [] });
      return cellsOf(rows);
    };
    return { sql, batches, driverOf, rowsOf };
  }

  test('a condition is true, false or NULL as in Postgres, and each row is in one of P, NOT P and P IS NULL', async () => {
    const seen = new Set();
    for (const seed of SEEDS) {
      const { sql, rowsOf } = await start(seed);
      const { own, postgres: theirs } = sql.predicate(seed % 3);
      const truths = await expected(`SELECT id, ${theirs} FROM ${format} a ORDER BY id`);
      expect({ own, truths: await rowsOf(`SELECT id, ${own} AS p FROM a`) }).toEqual({ own, truths });
      const parts = [
        ...(await rowsOf(`SELECT id, TRUE AS p FROM a WHERE ${own}`)),
        ...(await rowsOf(`SELECT id, FALSE AS p FROM a WHERE NOT (${own})`)),
        ...(await rowsOf(`SELECT id, NULL AS p FROM a WHERE (${own}) IS NULL`)),
      ];
      expect({ own, truths: parts.sort(byFirst) }).toEqual({ own, truths });
      for (const [, truth] of truths) seen.add(truth);
    }
    expect(seen).toEqual(new Set([true, false, null]));
  });

  test('the first and last dates and the extreme magnitudes of groups are those of Postgres', async () => {
    for (const seed of SEEDS.slice(0, 20)) {
      const { sql, rowsOf } = await start(seed);
      const { own, postgres: theirs } = sql.predicate(1);
      const list = 'k, count(*) AS n, min(seen) AS first, max(sent) AS last, min(mag) AS brightest';
      const having = (constant: string) => `GROUP BY k HAVING NOT max(mag) <= ${constant} OR min(mag) = ${constant}`;
      const found = await rowsOf(`SELECT ${list} FROM a WHERE ${own} ${having('18.1')}`);
      const instantOf = async (date: unknown) =>
        (await postgres.query<Row>('SELECT $1::text::timestamptz AS t', [date])).rows[0].t;
      for (const row of found) row.splice(2, 2, await instantOf(row[2]), await instantOf(row[3]));
      const rows = await expected(
        `SELECT ${list} FROM ${format} a WHERE ${theirs} ${having(`18.1::${float}`)} ORDER BY k`,
      );
      expect({ own, rows: found }).toEqual({ own, rows });
    }
  });

  test('the index loses no row, and no filter is said to imply one that it does not', async () => {
    const { sql, batches, driverOf } = await start(1);
    const index = new QueryIndex<number>(new Datasets([]));
    const filters = [];
    for (let n = 0; n < 3 * SEEDS.length; n++) {
      const { own, postgres: theirs } = sql.predicate(n % 2);
      const { query } = driverOf(`SELECT id FROM a WHERE ${own}`);
      const ids = (await expected(`SELECT id FROM ${format} a WHERE ${theirs} ORDER BY id`)).flat();
      index.add(n, query);
      filters.push({ own, query, ids, need: needOf(query), runner: new QueryRunner(query), found: [] as number[] });
    }
    for (const batch of batches) {
      for (const [n, rows] of index.route(batch)) {
        const { query, runner, found } = filters[n];
        found.push(...asXml(query, [await runner.push(batch, rows)]).map((xml) => Number(/\d+/.exec(xml))));
      }
    }
    for (const { own, ids, found } of filters) expect({ own, ids: found.sort((a, b) => a - b) }).toEqual({ own, ids });

    const claims = filters.flatMap((wide) =>
      filters.filter((narrow) => narrow !== wide && covers(wide.need, narrow.need)).map((narrow) => ({ wide, narrow })),
    );
    const wrong = claims.filter(({ wide, narrow }) => narrow.ids.some((id) => !wide.ids.includes(id)));
    expect(wrong.map(({ wide, narrow }) => `${narrow.own} => ${wide.own}`)).toEqual([]);
    expect(claims.length).toBeGreaterThan(20);
  });
});
