import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { MECHANISMS, saslOf, type KafkaSettings } from '#kafka';
import { usageError } from '../exit.js';

type Environment = Readonly<Record<string, string | undefined>>;

/** Reads the variables STARGLOBE_*, and names the one that is wrong. */
class Variables {
  constructor(private readonly environment: Environment) {}

  optional(name: string, pattern = /./, expectation = ''): string | undefined {
    const value = this.environment[`STARGLOBE_${name}`] || undefined;
    return value === undefined || pattern.test(value) ? value : this.fail(name, `must be ${expectation}`);
  }

  required(name: string, expectation: string, pattern?: RegExp): string {
    return this.optional(name, pattern, expectation) ?? this.fail(name, `must be set to ${expectation}`);
  }

  file(name: string): string | undefined {
    const path = this.optional(name);
    return path === undefined ? undefined : this.trying(name, () => readFileSync(path, 'utf8'));
  }

  trying<Result>(name: string, use: () => Result): Result {
    try {
      return use();
    } catch (error) {
      return this.fail(name, `can't be used (${(error as Error).message})`);
    }
  }

  fail(name: string, reason: string): never {
    throw usageError(`STARGLOBE_${name} ${reason}.`);
  }
}

function readTls(variables: Variables): KafkaSettings['ssl'] {
  const isOn = variables.optional('KAFKA_TLS', /^(?:true|false)$/, 'true or false');
  const [ca, cert, key] = ['KAFKA_CA_FILE', 'KAFKA_CERT_FILE', 'KAFKA_KEY_FILE'].map((name) => variables.file(name));
  if (ca === undefined && cert === undefined && key === undefined) return isOn === 'true';
  if (isOn === 'false') variables.fail('KAFKA_TLS', 'is false, although certificates are given');
  if ((cert === undefined) !== (key === undefined))
    variables.fail('KAFKA_CERT_FILE', 'and STARGLOBE_KAFKA_KEY_FILE go together');
  if (ca !== undefined) variables.trying('KAFKA_CA_FILE', () => new X509Certificate(ca));
  variables.trying('KAFKA_CERT_FILE', () => createSecureContext({ cert, key }));
  return { ca, cert, key };
}

function readSasl(variables: Variables): KafkaSettings['sasl'] {
  const given = variables.optional('KAFKA_SASL')?.toLowerCase();
  if (given === undefined) {
    return variables.optional('KAFKA_USERNAME')
      ? variables.fail('KAFKA_SASL', 'must be set, since a user name is')
      : undefined;
  }
  const mechanism =
    MECHANISMS.find((known) => known === given) ??
    variables.fail('KAFKA_SASL', `must be one of ${MECHANISMS.join(', ')}`);
  const username = variables.required('KAFKA_USERNAME', 'the user name, or the OAuth client id');
  const password = variables.required('KAFKA_PASSWORD', 'the password, or the OAuth client secret');
  if (mechanism !== 'oauthbearer') return saslOf({ mechanism, username, password });
  const tokenUrl = variables.required('KAFKA_TOKEN_URL', "the OAuth token endpoint's URL", /^https?:\/\/\S+$/);
  return saslOf({ mechanism, username, password, tokenUrl, scope: variables.optional('KAFKA_SCOPE') });
}

function readBrokers(variables: Variables, name: string): string[] {
  const list = variables.required(
    name,
    "Kafka's brokers, as in host1:9092,host2:9092",
    /^(?:[\w.:[\]-]+:\d{1,5}(?:\s*,\s*|$))+$/,
  );
  const brokers = list
    .split(',')
    .map((broker) => broker.trim())
    .filter(Boolean);
  if (brokers.some((broker) => Number(broker.split(':').at(-1)) > 65_535))
    variables.fail(name, 'has a port above 65535');
  return brokers;
}

/** A peer's own brokers, if it has any. */
export function readSite(environment: Environment): string | undefined {
  const variables = new Variables(environment);
  return variables.optional('PEER_KAFKA') && readBrokers(variables, 'PEER_KAFKA').sort().join();
}

export function readKafkaSettings(environment: Environment): KafkaSettings {
  const variables = new Variables(environment);
  const brokers = readBrokers(variables, 'KAFKA');
  const replicas = variables.optional('REPLICATION_FACTOR', /^[1-9]\d?$/, 'a whole number from 1 to 99');
  return {
    brokers,
    cluster:
      variables.optional('CLUSTER', /^[A-Za-z0-9][\w.-]{0,47}$/, 'up to 48 letters, digits, "_", "." and "-"') ??
      'starglobe',
    replicationFactor: replicas === undefined ? undefined : Number(replicas),
    ssl: readTls(variables),
    sasl: readSasl(variables),
  };
}

export function readDatabaseUrl(environment: Environment): string {
  return new Variables(environment).required(
    'DATABASE_URL',
    'a URL such as postgres://user:password@host/starglobe',
    /^postgres(?:ql)?:\/\/\S*$/,
  );
}
