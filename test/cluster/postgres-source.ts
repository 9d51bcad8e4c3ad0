import { chmodSync } from 'node:fs';
import pg from 'pg';
import { Postgres } from '../../services/postgres.js';
import { scratchFolder } from '../support/command.js';
import { range, rowsOf } from '../support/feed.js';
import { services, type Cluster } from './support/cluster.js';

/** For a cluster with the peers a and b. */
export function postgresSourceTests(cluster: Cluster) {
  const url = services.postgres.url.replace(/postgres$/, cluster.name);
  const clients: pg.Client[] = [];
  const database = new pg.Pool({ connectionString: url });

  async function connect(connectionString = url) {
    const client = new pg.Client({ connectionString });
    clients.push(client);
    await client.connect();
    return client;
  }

  const add = (name: string, settings: object) =>
    cluster.api.ok('PUT', `/v1/sources/${name}`, { type: 'postgres', url, pollSeconds: 0.1, ...settings });
  const shows = (name: string, expected: object) => cluster.api.shows(`/v1/sources/${name}`, expected);
  const stalls = (name: string, reason: string) =>
    shows(name, { state: 'stalled', reason: expect.stringContaining(reason) });

  beforeAll(async () => {
    await (await connect(services.postgres.url)).query(`CREATE DATABASE ${cluster.name}`);
  });
  afterAll(() => Promise.all([database, ...clients].map((client) => client.end())));

  test.concurrent('a table is read once, with its values whole, and ends its stream', async () => {
    await database.query(`CREATE TABLE "Odd; name" (id int8, mag float8, seen timestamptz, bands text[], source json);
      INSERT INTO "Odd; name" VALUES (170587115523932323, 0.1::float8 + 0.2, '2026-01-01 01:00+01', '{g,r}', '{"a":\n1}'),
        (170587115523932324, 'NaN', NULL, NULL, NULL)`);
    const made = await add('whole', { table: '"Odd; name"', end: true, url: url.replace('@', ':database-word@') });
    expect(JSON.stringify([made, await cluster.api.ok('GET', '/v1/sources')])).not.toContain('database-word');
    await shows('whole', { state: 'ended', accepted: 2 });
    const [all, bright] = await Promise.all(
      ['stream("whole")', 'stream("whole")[mag < 18]/id'].map(async (query) =>
        cluster.api.results(await cluster.api.subscribe(query, { from: 'start' })),
      ),
    );
    expect(all).toBe(
      '{"id":170587115523932323,"mag":0.30000000000000004,"seen":"2026-01-01T00:00:00+00:00","bands":["g","r"],"source":{"a":1}}\n' +
        '{"id":170587115523932324,"mag":"NaN","seen":null,"bands":null,"source":null}\n',
    );
    expect(bright).toBe('{"id":170587115523932323}\n');
  });

  test.concurrent('following misses no row that ties with the last, or that is committed late', async () => {
    await database.query(
      `CREATE TABLE log (night int, n int); INSERT INTO log VALUES (1, 0), (2, 1), (2, 1), (NULL, 99)`,
    );
    await add('followed', { query: 'SELECT * FROM log -- all\n;', follow: 'NIGHT' });
    await shows('followed', { accepted: 3, warnings: ['the rows whose NIGHT is null are not read'] });
    await database.query('INSERT INTO log VALUES (2, 1), (2, 2)');
    await shows('followed', { accepted: 5 });
    const slow = await connect();
    await slow.query('BEGIN; INSERT INTO log VALUES (3, 3)');
    await database.query('INSERT INTO log VALUES (4, 4)');
    await shows('followed', {
      accepted: 5,
      warnings: expect.arrayContaining([expect.stringContaining('waits for a transaction')]),
    });
    await slow.query('COMMIT');
    await shows('followed', { accepted: 7 });
    expect(
      rowsOf(await cluster.api.stored('followed'))
        .map(({ n }) => n)
        .sort(),
    ).toEqual([0, 1, 1, 1, 2, 3, 4]);
    await database.query('TRUNCATE log; INSERT INTO log VALUES (1, 5)');
    await shows('followed', {
      accepted: 7,
      warnings: expect.arrayContaining([expect.stringContaining('fallen from 4 to 1')]),
    });
  });

  test.concurrent(
    'an id that a session has cached, or that was drawn before its INSERT, is found when it comes',
    async () => {
      await database.query(`CREATE TABLE cached (id int8 GENERATED ALWAYS AS IDENTITY (CACHE 20) PRIMARY KEY);
      CREATE TABLE drawn (id serial PRIMARY KEY)`);
      const first = await connect();
      const second = await connect();
      await first.query(`INSERT INTO cached DEFAULT VALUES; SELECT nextval('drawn_id_seq')`);
      await second.query('INSERT INTO cached DEFAULT VALUES; INSERT INTO drawn DEFAULT VALUES');
      await add('cached', { table: 'cached', follow: 'id' });
      await add('drawn', { query: 'SELECT id FROM drawn', follow: 'id' });
      await shows('cached', { accepted: 2 });
      await shows('drawn', { accepted: 1 });
      await first.query(`INSERT INTO cached DEFAULT VALUES; INSERT INTO drawn VALUES (currval('drawn_id_seq'))`);
      await shows('cached', { accepted: 3, warnings: [] });
      await shows('drawn', { accepted: 2, warnings: [] });
      expect(await cluster.api.stored('cached')).toBe('{"id":1}\n{"id":21}\n{"id":2}\n');
      expect(await cluster.api.stored('drawn')).toBe('{"id":2}\n{"id":1}\n');
    },
  );

  test.concurrent(
    'a read replica, which shows no open transactions, gives the rows that are committed late',
    async () => {
      await database.query('CREATE TABLE mirrored (id serial, seen timestamptz DEFAULT clock_timestamp())');
      const folder = scratchFolder();
      chmodSync(folder, 0o755);
      const replica = new Postgres(folder);
      await replica.create(services.postgres.url);
      try {
        await replica.start();
        const slow = await connect();
        await database.query('INSERT INTO mirrored DEFAULT VALUES');
        await slow.query('BEGIN; INSERT INTO mirrored DEFAULT VALUES');
        await database.query('INSERT INTO mirrored DEFAULT VALUES');
        const settings = { table: 'mirrored', url: replica.url.replace(/postgres$/, cluster.name) };
        for (const follow of ['id', 'seen']) await add(`replica-${follow}`, { ...settings, follow });
        for (const follow of ['id', 'seen']) await shows(`replica-${follow}`, { accepted: 2 });
        await slow.query('COMMIT');
        for (const follow of ['id', 'seen']) {
          await shows(`replica-${follow}`, { accepted: 3 });
          expect(rowsOf(await cluster.api.stored(`replica-${follow}`)).map(({ id }) => id)).toEqual([1, 3, 2]);
        }
      } finally {
        await replica.stop('SIGQUIT');
      }
    },
  );

  test.concurrent('a wrong name is named, and a query can write nothing', async () => {
    await database.query('CREATE TABLE guarded (id serial); INSERT INTO guarded DEFAULT VALUES');
    await add('no-table', { table: 'garded' });
    await add('no-column', { table: 'guarded', follow: 'idd' });
    await add('two-statements', {
      query: 'SELECT 1) AS source; COMMIT; BEGIN READ WRITE; DELETE FROM guarded; COMMIT; SELECT * FROM (SELECT 1',
    });
    await add('writing', { query: "SELECT nextval('guarded_id_seq')" });
    await stalls('no-table', '"garded" does not exist');
    await stalls('no-column', 'Did you mean "id"?');
    await add('no-column', { table: 'guarded', follow: 'id' });
    await shows('no-column', { accepted: 1 });
    await stalls('two-statements', 'multiple commands');
    await stalls('writing', 'read-only');
    expect((await database.query('SELECT id FROM guarded')).rows).toEqual([{ id: 1 }]);
  });

  test('after its peer is killed it goes on exactly, or says that the rows have changed', async () => {
    await database.query(
      'CREATE TABLE many AS SELECT n, n / 7 AS night FROM generate_series(0, 19999) n; CREATE INDEX ON many (night)',
    );
    await database.query('CREATE TABLE changing AS TABLE many');
    // Rows past this one wait for the lock, so that the kill comes in the middle.
    const gate = await connect();
    await gate.query('SELECT pg_advisory_lock(1)');
    const gated = (table: string) =>
      `SELECT n, CASE WHEN n = 12000 THEN pg_advisory_xact_lock_shared(1)::text END AS gate FROM ${table}`;
    await add('resumed', { query: gated('many'), peer: 'b' });
    await add('changed', { query: gated('changing'), peer: 'b' });
    await add('grown', { table: 'many', follow: 'night', peer: 'b' });
    for (const name of ['resumed', 'changed']) await shows(name, { state: 'running', accepted: 10_016 });
    await shows('grown', { accepted: 20_000 });
    await cluster.role('b').kill('SIGKILL');
    await gate.query('DELETE FROM changing WHERE n = 5; SELECT pg_advisory_unlock(1)');
    await shows('resumed', { state: 'ended', runsOn: 'a' });
    await database.query('INSERT INTO many VALUES (20000, 20000 / 7)');
    await shows('grown', { accepted: 20_001, runsOn: 'a' });
    await stalls('changed', 'after 10016 rows, which have changed');
    const numbers = async (stream: string) => rowsOf(await cluster.api.stored(stream)).map(({ n }) => n);
    expect(await numbers('resumed')).toEqual(range(0, 20_000));
    expect((await numbers('grown')).sort((a, b) => a - b)).toEqual(range(0, 20_001));
  });
}
