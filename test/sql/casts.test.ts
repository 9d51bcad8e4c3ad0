import { PGlite } from '@electric-sql/pglite';
import { refusal, plan } from '../engine/run-query.js';
import { drive } from './support.js';

let postgres: PGlite;

beforeAll(async () => {
  postgres = await PGlite.create();
});

afterAll(() => postgres.close());

/** Null where Postgres refuses the value. */
async function castByPostgres(value: number | string, type: string) {
  const source = typeof value === 'number' ? 'numeric' : 'text';
  try {
    const text = `SELECT CAST($1::text::${source} AS ${type})`;
    const answer = await postgres.query<unknown[]>(text, [String(value)], {
      rowMode: 'array',
      parsers: { 20: Number, 1700: Number },
    });
    return answer.rows[0][0];
  } catch (error) {
    expect(String(error)).toMatch(/out of range|overflow|invalid input/);
    return null;
  }
}

const NUMBERS = [0, 2.5, -2.5, 1.005, 18.1, 99.994, 99.995, 1234.5678, 32767.4, 32767.5, -32768.4, 3e9, 1e19, 1e39];

test.each<[string, (number | string)[]]>([
  ...['SMALLINT', 'INTEGER', 'BIGINT', 'REAL', 'FLOAT(24)', 'DOUBLE PRECISION', 'NUMERIC(4, 2)', 'DECIMAL(5)'].map(
    (type): [string, number[]] => [type, NUMBERS],
  ),
  ['VARCHAR(3)', ['ZTF18abc', 'ab', 'éàüö']],
  ['CHARACTER VARYING', ['ZTF18abc']],
  ['CHAR', ['ZTF18abc']],
  ['BOOLEAN', ['True', 'f', '0', 'maybe']],
])('a cast to %s gives what Postgres gives, and reports each value that Postgres refuses', async (type, values) => {
  const expected = [];
  for (const value of values) expected.push(await castByPostgres(value, type));
  const driver = await drive(`SELECT CAST(x AS ${type}) AS y FROM s`, { s: values.map((x) => ({ x })) });
  await driver.play();
  expect(driver.rows.map(({ y }) => y)).toEqual(expected);
  const reported = driver.runner.problems.list().reduce((sum, { count }) => sum + count, 0);
  expect(reported).toBe(expected.filter((value) => value === null).length);
});

test.each([
  ['CAST(40000 AS SMALLINT)', /40000 is out of range/],
  ['CAST(x AS VARCHAR(0))', /at least 1/],
  ['CAST(x AS NUMERIC(0))', /precision/],
])('%s is refused', (cast, message) => {
  expect(refusal(() => plan(`SELECT ${cast} FROM s`))).toMatch(message);
});
