import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { Webhook } from 'standardwebhooks';
import { SecretKey } from '#control';
import { accessContract } from '../access/access-contract.js';
import { filesWith, SECRETS, SIGNING_SECRET, storeSecrets } from '../access/secret-search.js';
import { OPERATOR_TOKEN, userOf } from '../access/support.js';
import { evidenceTurnsContract } from '../hub/evidence-contract.js';
import { Api } from '../support/api.js';
import { eventually, scratchFolder, starglobe } from '../support/command.js';
import { receiver } from '../support/receivers.js';
import { Cluster, createTopics, services, SERVICES_FOLDER, topicsOf } from './support/cluster.js';
import { consume, produceLines } from './support/kcat.js';

const folder = scratchFolder();
const cluster = new Cluster(services.settings, { 'gateway-0': { STARGLOBE_TOKEN: OPERATOR_TOKEN } });
let admin: Api;

beforeAll(async () => {
  await cluster.start('optimizer', ['optimizer', '--allow-private-targets']).says(/leading/);
  const peers = ['0', '1', '2'].map((id) => cluster.addPeer(id, '--allow-folder', folder));
  await Promise.all([cluster.addGateway(), ...peers]);
  admin = new Api(cluster.api.url, OPERATOR_TOKEN);
  await eventually(() => admin.ok('GET', '/healthz'));
});

accessContract(() => admin, folder);
describe('backtests of several owners', () => evidenceTurnsContract(() => admin));

test("a revocation pauses its owner's delivery to Kafka, and not those that share its connector", async () => {
  const leaving = await userOf(admin, 'leaving', ['subscribe']);
  const staying = await userOf(admin, 'staying', ['subscribe']);
  await admin.ok('PUT', '/v1/streams/outbound');
  const paused = await leaving.subscribe('stream("outbound")', { deliver: [{ type: 'kafka', topic: 'leaving' }] });
  const running = await staying.subscribe('stream("outbound")', { deliver: [{ type: 'kafka', topic: 'staying' }] });
  await admin.publish('outbound', '{"n": 1}');
  for (const id of [paused, running]) await admin.reaches(id, { deliveries: [{ delivered: 1 }] });
  await admin.ok('DELETE', `/v1/tokens/${leaving.id}`);
  await admin.publish('outbound', '{"n": 2}');
  await admin.reaches(running, { deliveries: [{ state: 'running', delivered: 2 }] });
  await admin.reaches(paused, { deliveries: [{ state: 'paused', delivered: 1 }] });
  expect(String(await consume(services.kafka.address, `${cluster.name}.out.leaving`))).toBe('{"n":1}\n');
});

describe('secrets', () => {
  const postgresFolder = join(SERVICES_FOLDER, 'postgres');
  let hook: Awaited<ReturnType<typeof receiver>>;

  /** Leaves the metastore as a release without encryption had it. */
  async function decryptMetastore() {
    const key = SecretKey.parse(readFileSync(services.settings.STARGLOBE_SECRET_KEY_FILE, 'utf8'))!.derive('catalogue');
    const decrypt = (text: string) => key.decrypt(Buffer.from(text, 'base64'));
    const client = new pg.Client({
      connectionString: services.postgres.url,
      options: `-c search_path=${cluster.name}`,
    });
    await client.connect();
    for (const table of ['source', 'delivery'])
      for (const { ctid, definition } of (await client.query(`SELECT ctid, definition FROM ${table}`)).rows)
        await client.query(`UPDATE ${table} SET definition = $1 WHERE ctid = $2`, [decrypt(definition), ctid]);
    for (const { id, request } of (await client.query('SELECT * FROM subscription WHERE has_failure_webhook')).rows) {
      const plain = { ...request, failureWebhook: decrypt(request.failureWebhook) };
      await client.query('UPDATE subscription SET request = $1 WHERE id = $2', [plain, id]);
    }
    await client.query('UPDATE encryption SET key_check = NULL, has_old_copies = true');
    await client.query('CHECKPOINT');
    // A checkpoint may recycle the WAL's file. The first change of a page after it writes the whole page there again.
    for (const table of ['source', 'delivery', 'subscription']) await client.query(`SELECT FROM ${table} FOR UPDATE`);
    await client.end();
  }

  test("are in neither Kafka's files, nor Postgres's, nor the roles' logs", async () => {
    hook = await receiver(({ path }) => [path.includes('failing') ? 503 : 204]);
    await storeSecrets(admin, hook);
    expect(filesWith(postgresFolder, ['stream(\\"guarded\\")'])).not.toEqual([]);
    expect(filesWith(SERVICES_FOLDER, SECRETS)).toEqual([]);
    const logs = [...cluster.roles.values()].map(({ stderr }) => stderr).join();
    expect(SECRETS.filter((secret) => logs.includes(secret))).toEqual([]);
    const topicsWith = (text: string) =>
      filesWith(SERVICES_FOLDER, [text]).filter((path) => path.includes(`${cluster.name}.`));
    // Each reply to a heartbeat has this member.
    expect(topicsWith('"horizon"')).toEqual([]);
    // Items are not encrypted, which shows that Kafka's files can be searched.
    expect(topicsWith('{"n": 1}').join()).toContain('.stream.guarded');
  });

  test('keep a role with another key out', async () => {
    const env = { ...services.settings, STARGLOBE_CLUSTER: cluster.name, STARGLOBE_SECRET_KEY_FILE: '' };
    expect(
      await starglobe(['peer', '--id', '3'], '', { ...env, STARGLOBE_SECRET_KEY: SecretKey.generate() }),
    ).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("STARGLOBE_SECRET_KEY differs from the optimizer's"),
    });
    expect(await starglobe(['peer', '--id', '3'], '', env)).toMatchObject({ status: 2 });
  });

  test('that were stored unencrypted are encrypted, their old copies go, and they still work', async () => {
    await cluster.role('optimizer').kill('SIGKILL');
    await decryptMetastore();
    await createTopics([`${cluster.name}.requests`, `${cluster.name}.requests.reply`]);
    await produceLines(services.kafka.address, `${cluster.name}.requests.reply`, SIGNING_SECRET);
    for (const secret of SECRETS)
      expect(filesWith(postgresFolder, [secret]).sort().join()).toMatch(/data\/base.*pg_wal/);

    await cluster.start('optimizer').says(/leading/);
    expect(filesWith(postgresFolder, SECRETS)).toEqual([]);
    expect((await topicsOf(cluster.name)).filter((topic) => topic.startsWith('requests'))).toEqual([]);
    await eventually(() => admin.publish('guarded', '{"n": 2}', 'second'));
    const { body, headers } = await eventually(() => {
      const call = hook.calls.find(({ path, body }) => path === '/hook-path-4711' && body.includes('2'));
      expect(call).toBeDefined();
      return call!;
    });
    expect(new Webhook(SIGNING_SECRET).verify(body, headers as Record<string, string>)).toEqual({ n: 2 });
  });
});
