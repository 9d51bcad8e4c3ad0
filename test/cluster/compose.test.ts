import { execFile, execSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { Client } from 'pg';
import { Command, eventually, starglobe } from '../support/command.js';
import { services } from './support/cluster.js';

interface Service {
  build?: object;
  command: string[];
  environment: Record<string, string>;
  healthcheck: { test: string[] };
  volumes?: unknown[];
}

const SECRETS = {
  STARGLOBE_TOKEN: randomUUID(),
  POSTGRES_PASSWORD: randomUUID(),
  STARGLOBE_SECRET_KEY: randomBytes(32).toString('hex'),
};

/** As Docker's own client reads it, which needs no engine. */
function readCompose(secrets: Record<string, string | undefined>): Record<string, Service> {
  const command = `${process.env.DOCKER_COMPOSE ?? 'docker compose'} --file docker/compose.yaml config --format json`;
  return JSON.parse(execSync(command, { encoding: 'utf8', stdio: 'pipe', env: { ...process.env, ...secrets } }))
    .services;
}

const compose = readCompose(SECRETS);

test.each(Object.keys(SECRETS))('the compose file has no default for %s', (name) => {
  expect(() => readCompose({ ...SECRETS, [name]: undefined })).toThrow(new RegExp(`${name}.*set it to a secret`));
});

test('the compose file has checks for all, and volumes for the two stores', () => {
  expect(Object.keys(compose).sort()).toEqual([
    'gateway',
    'kafka',
    'optimizer',
    'peer-1',
    'peer-2',
    'peer-3',
    'postgres',
  ]);
  expect(Object.keys(compose).filter((name) => !compose[name].healthcheck.test)).toEqual([]);
  expect(
    Object.keys(compose)
      .filter((name) => compose[name].volumes)
      .sort(),
  ).toEqual(['kafka', 'postgres']);
  expect(readFileSync('docker/Dockerfile', 'utf8')).toMatch(
    /USER node\n.*ENTRYPOINT \["node", "\/app\/bin\/starglobe.js"\]/s,
  );
});

test('its commands, settings and health checks make a working hub', async () => {
  const { POSTGRES_USER, POSTGRES_DB } = compose.postgres.environment;
  const client = new Client(services.postgres.url);
  await client.connect();
  await client.query(`CREATE ROLE ${POSTGRES_USER} LOGIN`);
  await client.query(`CREATE DATABASE ${POSTGRES_DB} OWNER ${POSTGRES_USER}`).finally(() => client.end());

  // Only the two servers' addresses differ from the file's.
  const advertised = compose.kafka.environment.KAFKA_ADVERTISED_LISTENERS.replace('PLAINTEXT://', '');
  const here = (value: string) =>
    value.replace(advertised, services.kafka.address).replace('postgres:5432', new URL(services.postgres.url).host);
  const roles = Object.values(compose).filter(({ build }) => build);
  for (const { command, environment } of roles)
    new Command(command, Object.fromEntries(Object.entries(environment).map(([name, value]) => [name, here(value)])));
  for (const { healthcheck } of roles)
    await eventually(() => promisify(execFile)(process.execPath, healthcheck.test.slice(2)));

  const token = { STARGLOBE_TOKEN: SECRETS.STARGLOBE_TOKEN };
  expect(await starglobe(['publish', 'photons', 'examples/photons.xml', '--end'], '', token)).toMatchObject({
    status: 0,
  });
  const { stdout } = await starglobe(['run', 'examples/vela/vela.xq', '--stream', 'photons=examples/photons.xml']);
  expect(await starglobe(['subscribe', 'examples/vela/vela.xq', '--from', 'start'], '', token)).toMatchObject({
    status: 0,
    stdout,
  });
});
