import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pack, unpack } from 'msgpackr';
import { codeOf, packFiles, unpackFiles } from '#sandbox';
import { LogTables, under } from '../../libs/log/src/embedded/log-tables.js';
import type { Api } from '../support/api.js';
import { starglobe, type Command } from '../support/command.js';
import { using } from '../support/plugins.js';
import { filesIn } from './support/archive.js';
import { expectToGoOn } from './support/going-on.js';
import { answersOf, RELEASES, restore, serveIn } from './support/releases.js';

const RELEASE = RELEASES.at(-1)!;
const answers = answersOf(RELEASE);
const NEWER = 'needs a newer StarGlobe';

/** The last statement's rows. PGlite is slow in Jest's sandbox, so it gets a process of its own. */
async function inMetastore(home: string, statements: string) {
  const script = `const database = await (await import('@electric-sql/pglite')).PGlite.create(process.argv[1]);
    console.log(JSON.stringify((await database.exec(process.argv[2])).at(-1).rows));
    await database.close();`;
  const args = ['--liftoff-only', '--input-type=module', '-e', script, join(home, 'data/catalogue'), statements];
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
}

async function inLog<Result>(home: string, use: (store: LogTables) => Result) {
  const store = new LogTables(join(home, 'data/log'), false);
  const result = use(store);
  await store.root.close();
  return result;
}

const tryToServe = (home: string) => starglobe(['serve', '--port', '0', '--data', join(home, 'data')]);

test('a newer log is refused, and no byte of the folder changes', async () => {
  const home = await restore(RELEASE);
  await inLog(home, ({ root }) => root.openDB({ name: 'meta' }).putSync('version', 1000));
  const before = filesIn(join(home, 'data'));
  expect(await tryToServe(home)).toMatchObject({ status: 1, stderr: expect.stringContaining(`1000, which ${NEWER}`) });
  const changed = [...filesIn(join(home, 'data'))].filter(([path, bytes]) => !before.get(path)?.equals(bytes));
  expect(changed.map(([path]) => path).filter((path) => path !== 'log/lock.mdb')).toEqual([]);
});

describe('one folder with later versions of the other formats', () => {
  const { ids } = answers;
  let home: string;
  let hub: { api: Api; command: Command };
  let topics: Record<string, string>;
  let row: Record<string, string>;

  /** Changes the versions of some stored things, each in its own pipeline so that no refusal hides another. */
  async function shiftVersions(by: number) {
    await inLog(home, ({ records, state }) => {
      const shift = (topic: string, versionAt: (record: Buffer) => number) => {
        const [{ key, value }] = records.getRange(under(topic));
        const record = Buffer.from(value);
        record[versionAt(record)] += by;
        records.putSync(key, record);
      };
      shift(topics.votable, () => 2);
      shift(topics.spectra, (record) => record.indexOf('SGA') + 3);
      shift(row.results, () => 2);
      const [{ key, value }] = state
        .getRange()
        .filter(({ key: [topic, entry] }) => topic.includes(row.pipeline) && entry === 'version');
      state.putSync(key, pack(unpack(value) + by));
    });
  }

  const shiftPlan = (by: number) => `
    UPDATE subscription SET queries = jsonb_set(queries::jsonb, '{0,version}', to_jsonb((queries->0->>'version')::int + ${by}))
    WHERE id = '${ids.join}'`;

  beforeAll(async () => {
    home = await restore(RELEASE);
    [{ topics, row }] = await inMetastore(
      home,
      `${shiftPlan(1)};
      INSERT INTO migrations (timestamp, name) VALUES (9999999999999, 'FromTheFuture9999999999999');
      SELECT (SELECT json_object_agg(name, topic) FROM stream) AS topics, json_build_object(
        'results', (SELECT results FROM subscription WHERE id = '${ids.filter}'),
        'pipeline', (SELECT group_id FROM subscription WHERE id = '${ids.plugin}'),
        'package', (SELECT package FROM plugin WHERE label = 'tally@1.0.0')) AS row`,
    );
    await shiftVersions(2);
  });

  test('the metastore is refused, and the records and checkpoints stay as they were', async () => {
    // The file's bytes are not compared, since retention may remove old idempotency keys meanwhile.
    const contents = () =>
      inLog(home, ({ records, state }) =>
        [...records.getRange(), ...state.getRange()].map(({ key, value }) => [String(key), value.toString('hex')]),
      );
    const before = await contents();
    const stderr = expect.stringContaining(`FromTheFuture9999999999999, which ${NEWER}`);
    expect(await tryToServe(home)).toMatchObject({ status: 1, stderr });
    expect(await contents()).toEqual(before);
  });

  describe('without that migration', () => {
    const stalls = (id: string, reason: string) =>
      hub.api.reaches(id, { state: 'stalled', reason: expect.stringContaining(reason) });

    beforeAll(async () => {
      const files = await unpackFiles(Buffer.from(row.package, 'base64'));
      const later = { ...files, packageJson: files.packageJson.replace('^1.0.0', '^99.0.0') };
      const { hash } = codeOf(later);
      const packed = (await packFiles(later)).toString('base64');
      await inMetastore(
        home,
        `DELETE FROM migrations WHERE name LIKE 'FromTheFuture%';
        CREATE TEMPORARY TABLE later AS SELECT * FROM plugin WHERE label = 'tally@1.0.0';
        UPDATE later SET label = 'tally@2.0.0', hash = '${hash}', package = '${packed}',
          definition = definition::jsonb || '{"version": "2.0.0", "sdk": "^99.0.0", "hash": "${hash}"}';
        INSERT INTO plugin SELECT * FROM later`,
      );
      hub = await serveIn(home);
      for (const id of [ids.unreadTable, ids.unreadBundle]) await hub.api.ok('POST', `/v1/subscriptions/${id}/resume`);
    });

    test('a record of items stalls its reader', () =>
      stalls(ids.unreadTable, `a record has version 3, which ${NEWER}`));

    test('an Avro bundle stalls its reader', () => stalls(ids.unreadBundle, `bundle of Avro records ${NEWER}`));

    test('a checkpoint stalls its pipeline', () => stalls(ids.plugin, `the checkpoint has version 3, which ${NEWER}`));

    test('a plan stalls its subscription', () => stalls(ids.join, `the plan has version 2, which ${NEWER}`));

    test('a plugin stalls its callers', async () => {
      const id = await hub.api.subscribe(using('tally@2.0.0', 'ext:total(stream("hard"))'), { from: 'start' });
      await stalls(id, 'needs the SDK ^99.0.0');
      await hub.api.ok('DELETE', `/v1/subscriptions/${id}`);
    });

    test('a record of results is not served', async () => {
      const events = { accept: 'text/event-stream' };
      const answer = await hub.api.ok('GET', `/v1/subscriptions/${ids.filter}/results`, undefined, events);
      expect(answer).toMatch(new RegExp(`event: problem\n.*a record has version 3, which ${NEWER}`));
    });

    test('nothing is lost once the versions are set back', async () => {
      await hub.command.kill('SIGTERM');
      await Promise.all([shiftVersions(-2), inMetastore(home, shiftPlan(-1))]);
      const { api } = await serveIn(home);
      await expectToGoOn(api, answers);
    });
  });
});
