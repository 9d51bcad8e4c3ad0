import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { freePort, runTool } from '../../services/processes.js';
import { framed, OLD_ALERT } from '../formats/support/avro-files.js';
import { serve } from '../support/api.js';
import { eventually, scratchFolder, starglobe } from '../support/command.js';
import { readings } from '../support/feed.js';
import { receiver } from '../support/receivers.js';
import { Cluster, createTopics, services } from './support/cluster.js';
import { produce, produceLines } from './support/kcat.js';

const SECRET = 'open-sesame';
const folder = scratchFolder();
const keystore = join(folder, 'broker.p12');
const certificate = join(folder, 'broker.pem');
let broker: KafkaBroker;
let settings: Record<string, string>;

/** The seconds that each client's tokens last. A client renews ten before the end, and a broker allows that once a second. */
const LIFETIMES: Record<string, number> = { hub: 3600, reader: 12, failing: 3600 };
/** When the reader's tokens expire. */
const expiries: number[] = [];
/** The client of each token that was given out. */
const issued: string[] = [];

/** Gives out the unsigned tokens that a broker without an identity provider accepts. */
const tokens = createServer(async (request, response) => {
  const sub = Object.keys(LIFETIMES).find((id) => request.headers.authorization === `Basic ${btoa(`${id}:${SECRET}`)}`);
  if (!sub || (await text(request)) !== 'grant_type=client_credentials') return response.writeHead(401).end();
  const now = Math.ceil(Date.now() / 1000);
  const claims = { sub, iat: now - 5, exp: now + LIFETIMES[sub] };
  issued.push(sub);
  if (sub === 'reader') expiries.push(claims.exp * 1000);
  const parts = [{ alg: 'none' }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'));
  response.end(JSON.stringify({ access_token: `${parts.join('.')}.`, expires_in: LIFETIMES[sub] }));
});

describe('a broker that wants TLS and SASL', () => {
  beforeAll(async () => {
    const store = ['-keystore', keystore, '-storepass', SECRET, '-alias', 'broker'];
    runTool('keytool', [
      '-genkeypair',
      ...store,
      '-keyalg',
      'EC',
      '-dname',
      'CN=localhost',
      '-ext',
      'SAN=dns:localhost',
    ]);
    runTool('keytool', ['-exportcert', '-rfc', ...store, '-file', certificate]);
    const port = await freePort();
    const login = (mechanism: string, module: string) => ({
      [`listener.name.secure.${mechanism}.sasl.jaas.config`]: `org.apache.kafka.common.security.${module};`,
    });
    [broker] = await createKafka(folder, {
      formatArguments: [256, 512].flatMap((bits) => ['--add-scram', `SCRAM-SHA-${bits}=[name=hub,password=${SECRET}]`]),
      configure: (plain) => ({
        ...plain,
        listeners: `${plain.listeners},SECURE://localhost:${port}`,
        'listener.security.protocol.map': `${plain['listener.security.protocol.map']},SECURE:SASL_SSL`,
        'ssl.keystore.location': keystore,
        'ssl.keystore.password': SECRET,
        'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
        // The broker cuts off a connection whose token has expired.
        'listener.name.secure.oauthbearer.connections.max.reauth.ms': 3_600_000,
        ...login('plain', `plain.PlainLoginModule required user_hub="${SECRET}"`),
        ...login('scram-sha-256', 'scram.ScramLoginModule required'),
        ...login('scram-sha-512', 'scram.ScramLoginModule required'),
        ...login('oauthbearer', 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"'),
      }),
    });
    await Promise.all([broker.start(), once(tokens.listen(0, '127.0.0.1').unref(), 'listening')]);
    settings = {
      ...services.settings,
      STARGLOBE_KAFKA: `localhost:${port}`,
      STARGLOBE_KAFKA_CA_FILE: certificate,
      STARGLOBE_KAFKA_USERNAME: 'hub',
      STARGLOBE_KAFKA_PASSWORD: SECRET,
      STARGLOBE_KAFKA_TOKEN_URL: `http://127.0.0.1:${(tokens.address() as AddressInfo).port}/`,
    };
  });

  afterAll(() => broker?.stop('SIGKILL'));

  test.each(['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'])(
    'carries a hub that logs in by %s, and refuses a wrong secret',
    async (mechanism) => {
      const own = { ...settings, STARGLOBE_KAFKA_SASL: mechanism };
      const cluster = await new Cluster(own).launch(['a']);
      await cluster.api.ok('PUT', '/v1/streams/s');
      const id = await cluster.api.subscribe('stream("s")/n');
      await cluster.api.publish('s', readings(0, 2));
      await cluster.api.ok('POST', '/v1/streams/s/end');
      expect(await cluster.api.results(id, 'csv')).toBe('n\n0\n1\n');
      await cluster.stop();
      const refused = await starglobe(['peer', '--id', 'a'], '', { ...own, STARGLOBE_KAFKA_PASSWORD: 'wrong-word' });
      expect(refused).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(
          /^error: Kafka refuses the settings: .*(?:authentication failed|token endpoint answered 401)/i,
        ),
      });
      expect(refused.stderr).not.toContain('wrong-word');
    },
  );

  describe('feeds an embedded hub', () => {
    let hub: Awaited<ReturnType<typeof serve>>;
    const cli = (words: string[], password = SECRET) =>
      starglobe([...words, '--url', hub.api.url], '', { STARGLOBE_SOURCE_PASSWORD: password });
    const add = (name: string, words: string[], password?: string) =>
      cli(['source', 'add', name, '--broker', settings.STARGLOBE_KAFKA, '--topic', name, ...words], password);

    beforeAll(async () => {
      hub = await serve(scratchFolder(), ['--allow-private-targets'], { STARGLOBE_LOG_LEVEL: 'debug' });
      await createTopics(['gcn', 'hop', 'failing'], 1, {}, broker.address);
    });

    afterAll(async () => {
      const shown = JSON.stringify(await hub.api.ok('GET', '/v1/sources')) + (await hub.command.kill('SIGTERM')).stderr;
      expect(shown).not.toMatch(new RegExp(`${SECRET}|wrong-word`));
    });

    test("by SCRAM, with Hopskotch's settings, once the certificate and the password are right", async () => {
      const words = ['--preset', 'hopskotch', '--user', 'hub', '--from', 'start'];
      await produce(broker.address, 'hop', ['{"n": 1}'], ['-H', '_test=true']);
      await produce(broker.address, 'hop', ['{"n": 2}'], ['-H', '_format=json']);
      expect(await add('hop', words)).toMatchObject({ status: 1, stderr: expect.stringContaining('certificate') });
      expect(await add('hop', [...words, '--ca', certificate], 'wrong-word')).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/authentication failed/i),
      });
      expect(await add('hop', [...words, '--ca', certificate])).toMatchObject({ status: 0 });
      await hub.api.shows('/v1/sources/hop', { accepted: 1, rejected: 1, login: { mechanism: 'scram-sha-512' } });
      expect(await hub.api.stored('hop')).toBe('{"n":2}\n');
    });

    test("by OAuth, with GCN's settings, past a token's expiry, and on to a chat", async () => {
      const chat = await receiver();
      const words = [
        '--preset',
        'gcn',
        '--user',
        'reader',
        '--ca',
        certificate,
        '--token-url',
        settings.STARGLOBE_KAFKA_TOKEN_URL,
      ];
      expect(await add('gcn', words, 'wrong-word')).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('answered 401'),
      });
      expect(await add('gcn', words)).toMatchObject({ status: 0 });
      const failures = () => hub.command.stderr.match(/the connector failed/g)!.length;
      const failuresBefore = failures();
      await cli([
        'subscribe',
        '-e',
        'stream("gcn")[alert_tense = "current"]',
        '--slack',
        chat.url,
        '--text',
        '{instrument} at {ra}, {dec}',
      ]);
      const notice = (tense: string, ra: number) =>
        `{"instrument": "BAT", "alert_tense": "${tense}", "ra": ${ra}, "dec": -5}\n`;
      await produceLines(broker.address, 'gcn', notice('test', 1) + notice('current', 2));
      await chat.gets(1);
      const expiryMs = expiries[0];
      await eventually(() => expect(Date.now()).toBeGreaterThan(expiryMs + 1000));
      await produceLines(broker.address, 'gcn', notice('current', 3));
      expect((await chat.gets(2)).map(({ body }) => JSON.parse(body).text)).toEqual(['BAT at 2, -5', 'BAT at 3, -5']);
      expect(failures()).toBe(failuresBefore);
    });

    test('by OAuth with one token, and with longer and longer pauses, while the source keeps failing', async () => {
      const registry = await receiver(() => [503]);
      await produce(broker.address, 'failing', [framed(7, OLD_ALERT, { id: 1, mag: 17.5 })]);
      const login = ['--preset', 'gcn', '--user', 'failing', '--token-url', settings.STARGLOBE_KAFKA_TOKEN_URL];
      await add('failing', [...login, '--ca', certificate, '--from', 'start', '--registry', registry.url]);
      const tries = await registry.gets(4);
      // The pauses are 0.5, 1 and 2 s. A slow machine only lengthens them.
      expect(tries[3].atMs - tries[2].atMs).toBeGreaterThan(1900);
      expect(issued.filter((client) => client === 'failing')).toHaveLength(1);
    });
  });

  test('is not trusted without its certificate', async () => {
    const own = {
      ...settings,
      STARGLOBE_KAFKA_SASL: 'plain',
      STARGLOBE_KAFKA_CA_FILE: '',
      STARGLOBE_KAFKA_TLS: 'true',
    };
    expect(await starglobe(['peer', '--id', 'a'], '', own)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^error: .*certificate/),
    });
  });
});
