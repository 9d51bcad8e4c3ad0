import { createHash } from 'node:crypto';
import pg from 'pg';
import { feedFromPostgres } from '../../libs/connectors/src/sources/postgres/postgres-feed.js';
import { range, seededRandom } from '../support/feed.js';
import { newClusterName, services } from './support/cluster.js';
import { FeedRun } from './support/feed-run.js';

const { url } = services.postgres;
const database = new pg.Pool({ connectionString: url });
const runs: FeedRun[] = [];

afterEach(() => Promise.all(runs.splice(0).map((run) => run.close())));
afterAll(() => database.end());

/** A table of rows numbered `n`, and a source that follows its column `at`, with limits that a few rows reach. */
async function followed(type: string, knownRows: number, entries: Record<string, unknown> = {}) {
  const table = newClusterName();
  await database.query(`CREATE TABLE ${table} (at ${type}, n serial, note int DEFAULT 0)`);
  const source = { type: 'postgres', stream: 's', url, table, follow: 'at', pollSeconds: 0 } as const;
  const limits = { spanRows: 5, knownRows, countedRows: 20 };
  const run = new FeedRun((context) => feedFromPostgres(source, context, limits), entries);
  runs.push(run);
  return {
    table,
    run,
    insert: (values: readonly unknown[]) =>
      database.query(`INSERT INTO ${table} (at) SELECT unnest($1::${type}[])`, [values]),
    /** Each poll ends with a commit that brings no rows. */
    async poll(times = 1) {
      for (let left = times; left > 0;) if (!(await run.step()).parts) left--;
    },
    numbers: () => run.items.map(({ n }) => n as number).sort((a, b) => a - b),
  };
}

const VALUES: Record<string, (step: number) => string> = {
  int8: (step) => String(170587115523932323n + BigInt(step)),
  timestamptz: (step) => new Date(1.8e12 + step).toISOString(),
  numeric: (step) => (step / 4).toFixed(2),
  text: (step) => `ZTF${String(step).padStart(6, '0')}`,
};

test.each(Object.keys(VALUES).map((type, seed) => [type, seed] as const))(
  'rows of any lateness come once, through ties and crashes: %s',
  async (type, seed) => {
    const random = seededRandom(seed);
    const { run, insert, poll, numbers } = await followed(type, 10_000);
    let highest = 100;
    let count = 0;
    for (let round = 0; round < 40; round++) {
      // Even steps leave a gap beside each value, and now and then many rows fall into a few of them.
      const burstAt = random(highest);
      const steps = [
        ...range(0, random(8)).map(() => (highest += 2 * random(3))),
        ...range(0, random(3)).map(() => 2 * random(highest / 2)),
        ...range(0, round % 10 === 5 ? 40 : 0).map(() => 2 * ((burstAt + random(30)) >> 1)),
      ];
      highest = Math.max(highest, ...steps);
      count += (await insert(steps.map(VALUES[type]))).rowCount!;
      for (let left = random(5); left > 0; left--) await run.step();
      if (random(3) === 0) await run.close();
    }
    await poll(30);
    expect(numbers()).toEqual(range(1, count + 1));
  },
);

test('a late row is found though a neighbour is deleted and another updated at the same time', async () => {
  const { table, insert, poll, numbers } = await followed('int', 100);
  await insert([10, 20, 30, 40]);
  await poll();
  await database.query(`DELETE FROM ${table} WHERE at = 10; UPDATE ${table} SET note = 1 WHERE at = 20;
    INSERT INTO ${table} VALUES (25)`);
  await poll();
  expect(numbers()).toEqual(range(1, 6));
});

test('a table that is emptied and loaded again repeats nothing', async () => {
  const { table, insert, poll, numbers } = await followed('int', 10);
  await insert(range(0, 60).map((step) => 2 * step));
  await poll();
  await database.query(`CREATE TABLE ${table}_copy AS TABLE ${table}; TRUNCATE ${table}`);
  await poll(5);
  await database.query(`INSERT INTO ${table} TABLE ${table}_copy`);
  await poll(5);
  expect(numbers()).toEqual(range(1, 61));
});

test('a skipped id is looked for however many rows without gaps follow it, and those take little room', async () => {
  const { run, insert, poll, numbers } = await followed('int', 10);
  await insert(range(0, 1000).filter((id) => id !== 17));
  await poll();
  await run.close();
  await insert([17]);
  await poll();
  expect(numbers()).toEqual(range(1, 1001));
  expect(run.saved.size).toBeLessThan(70);
});

test('rows that come too late to be told apart stall the source, until they are removed', async () => {
  const { table, run, insert, poll, numbers } = await followed('int', 10);
  await insert(range(0, 100).map((step) => 2 * step));
  await poll();
  await insert([51]);
  const reason = /^at is not safe to follow: there are now \d+ rows with \d+ <= at < \d+, of which \d+ were read/;
  await expect(poll(10)).rejects.toThrow(reason);
  await run.close();
  await expect(run.step()).rejects.toThrow(reason);
  await run.close();
  await database.query(`UPDATE ${table} SET at = 500 WHERE at = 51`);
  await poll(10);
  expect(numbers()).toEqual(range(1, 102));
});

test('a place of version 1 goes on without repeats, and its skipped values are looked for', async () => {
  const tie = createHash('sha256').update('{"at":60,"n":30,"note":0}').digest().toString('base64url', 0, 16);
  const { run, insert, poll } = await followed('int', 20, { version: 1, place: { value: '60', ties: [tie] } });
  await insert(range(1, 32).map((step) => 2 * step));
  await poll();
  await run.close();
  await insert([31]);
  await poll(3);
  expect(run.items.map(({ at }) => at)).toEqual([62, 31]);
});
