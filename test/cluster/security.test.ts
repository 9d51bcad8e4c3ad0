import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { freePort, runTool } from '../../services/processes.js';
import { scratchFolder, starglobe } from '../support/command.js';
import { readings } from '../support/feed.js';
import { Cluster, services } from './support/cluster.js';

const SECRET = 'open-sesame';
const folder = scratchFolder();
const [keystore, certificate] = [join(folder, 'broker.p12'), join(folder, 'broker.pem')];
let broker: KafkaBroker;
let settings: Record<string, string>;

/** Gives out the unsigned tokens that a broker without an identity provider accepts. */
const tokens = createServer(async (request, response) => {
  const isKnown =
    request.headers.authorization === `Basic ${btoa(`hub:${SECRET}`)}` &&
    (await text(request)) === 'grant_type=client_credentials';
  const now = Math.floor(Date.now() / 1000);
  const parts = [{ alg: 'none' }, { sub: 'hub', iat: now - 5, exp: now + 3600 }].map((part) =>
    Buffer.from(JSON.stringify(part)).toString('base64url'),
  );
  response.writeHead(isKnown ? 200 : 401).end(JSON.stringify({ access_token: `${parts.join('.')}.` }));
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
