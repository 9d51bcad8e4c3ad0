import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster } from '../../libs/kafka/src/connections/cluster.js';
import { Producer } from '../../libs/kafka/src/producer.js';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { readArchive, writeFiles } from '../stored/support/archive.js';
import {
  CLUSTER_ARCHIVE,
  CLUSTER_NAME,
  launchIn,
  logFolderOf,
  startRole,
  SURVEY_TOPIC,
  type ClusterAnswers,
} from '../stored/support/cluster.js';
import { releaseContract } from '../stored/support/release-contract.js';
import { FIXTURES, HUB_OPTIONS, parseAnswers, RELEASES, type Answers } from '../stored/support/releases.js';
import { eventually, scratchFolder } from '../support/command.js';
import { ndjsonOf, range, rowsOf } from '../support/feed.js';
import { services, topicsOf } from './support/cluster.js';
import { consume, produceLines } from './support/kcat.js';

const WITH_CLUSTER = RELEASES.filter((release) => existsSync(join(FIXTURES, release, CLUSTER_ARCHIVE)));

const ownTopicsOf = async (broker: KafkaBroker) =>
  (await topicsOf(CLUSTER_NAME, broker.address)).filter((topic) => topic.startsWith('results.')).sort();

/** An open transaction in the last of the old topics of results holds the first optimizer up, when it has moved some others. */
async function killInMigration(home: string, broker: KafkaBroker) {
  const brokers = new Cluster({ brokers: [broker.address], cluster: CLUSTER_NAME });
  const before = await ownTopicsOf(broker);
  const blocker = await eventually(() => Producer.open(brokers, 'blocker'));
  await blocker.send([{ topic: `${CLUSTER_NAME}.${before.at(-1)}`, partition: 0, value: Buffer.from('aborted') }]);
  const optimizer = startRole(home, broker, services.postgres.url, ['optimizer', ...HUB_OPTIONS]);
  await eventually(async () => expect((await ownTopicsOf(broker)).length).toBeLessThan(before.length));
  expect((await optimizer.kill('SIGKILL')).stderr).not.toContain('leading');
  expect(await ownTopicsOf(broker)).not.toEqual([]);
  await blocker.abort();
  blocker.close();
  brokers.shared.close();
}

describe.each(WITH_CLUSTER)('the cluster of %s', (release) => {
  const home = scratchFolder();
  let broker: KafkaBroker;
  let roles: Awaited<ReturnType<typeof launchIn>>;
  let answers: Answers & { cluster: ClusterAnswers };

  beforeAll(async () => {
    const files = await readArchive(join(FIXTURES, release, CLUSTER_ARCHIVE));
    [broker] = await createKafka(home);
    // The Kafka source reads from the backup's own broker, which has another port now.
    const former = (JSON.parse(String(files.get('answers.json'))) as typeof answers).cluster.broker;
    const textOf = (name: string) => String(files.get(name)).replaceAll(former, broker.address);
    answers = parseAnswers(textOf('answers.json')) as typeof answers;
    const input = `DROP SCHEMA IF EXISTS ${CLUSTER_NAME} CASCADE;\n${textOf('catalogue.sql')}`;
    execFileSync('psql', ['--set', 'ON_ERROR_STOP=1', services.postgres.url], { input, stdio: 'pipe' });
    for (const name of ['answers.json', 'catalogue.sql']) files.delete(name);
    rmSync(logFolderOf(broker), { recursive: true });
    writeFiles(files, logFolderOf(broker));
    mkdirSync(join(home, 'incoming'));
    await broker.start();
    await killInMigration(home, broker);
    roles = await launchIn(home, broker, services.postgres.url);
  });

  afterAll(() => Promise.all([roles?.stop(), broker?.stop('SIGKILL')]));

  releaseContract(() => ({ api: roles.api, home, answers }));

  test('has no topic of its own for any subscription, although its first migration was killed', async () =>
    expect(await ownTopicsOf(broker)).toEqual([]));

  test('goes on with its Kafka source and deliveries, and with the numbers of results that had expired', async () => {
    const { api } = roles;
    const { ids, singles } = answers.cluster;
    const numbers = (from: number, to: number) => range(from, to).map((n) => ({ n }));
    const resultsAfter = async (id: string, after: number) =>
      rowsOf(await api.ok('GET', `/v1/subscriptions/${id}/results?format=ndjson&after=${after}`));
    const expired = [
      [ids.expired, 5],
      [ids.expiredEdited, 4],
      [ids.expiredMerged, 6],
      [ids.expiredEnded, 2],
    ] as const;
    for (const [id, oldest] of expired) {
      expect(await api.ok('GET', `/v1/subscriptions/${id}`)).toMatchObject({ emitted: oldest });
      expect(await api.call('GET', `/v1/subscriptions/${id}/results?after=0`)).toMatchObject({
        status: 410,
        json: { oldest },
      });
    }
    await api.reaches(ids.expiredEnded, { state: 'ended', seen: 2 });

    await produceLines(broker.address, SURVEY_TOPIC, ndjsonOf(numbers(6, 9)));
    await api.publish('parts', ndjsonOf(numbers(7, 8)));
    await api.reaches(ids.copied, { deliveries: [{ delivered: 8 }] });
    await api.reaches(ids.sums, { deliveries: [{ delivered: 4 }] });
    const delivered = async (topic: string) =>
      rowsOf(String(await consume(broker.address, `${CLUSTER_NAME}.out.${topic}`)));
    await eventually(async () => {
      expect(await delivered('copied')).toEqual(numbers(1, 9));
      expect(await delivered('sums')).toEqual([1 + 2, 3 + 4, 5 + 6, 7 + 8].map((sum) => ({ sum })));
      expect(await resultsAfter(ids.expired, 5)).toEqual(numbers(6, 9));
      expect(await resultsAfter(ids.expiredEdited, 4)).toEqual(numbers(6, 9));
      expect(await resultsAfter(ids.expiredMerged, 6)).toEqual(numbers(7, 8));
      expect((await Promise.all(singles.map((id) => resultsAfter(id, 0)))).flat()).toEqual(numbers(1, 9));
    });
  });
});
