import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { MECHANISMS, saslOf, type KafkaSettings } from '#kafka';
import { usageError } from '../exit.js';

/* Reads a cluster's settings from the variables STARGLOBE_*. A usage error names the variable that is wrong. */

function fail(name: string, reason: string): never {
  throw usageError(`STARGLOBE_${name} ${reason}.`);
}

function optional(name: string, pattern = /./, expectation = ''): string | undefined {
  const value = process.env[`STARGLOBE_${name}`] || undefined;
  return value === undefined || pattern.test(value) ? value : fail(name, `must be ${expectation}`);
}

function required(name: string, expectation: string, pattern?: RegExp): string {
  return optional(name, pattern, expectation) ?? fail(name, `must be set to ${expectation}`);
}

function trying<Result>(name: string, use: () => Result): Result {
  try {
    return use();
  } catch (error) {
    return fail(name, `can't be used (${(error as Error).message})`);
  }
}

function fileText(name: string): string | undefined {
  const path = optional(name);
  return path === undefined ? undefined : trying(name, () => readFileSync(path, 'utf8'));
}

function readTls(): KafkaSettings['ssl'] {
  const isOn = optional('KAFKA_TLS', /^(?:true|false)$/, 'true or false');
  const [ca, cert, key] = ['KAFKA_CA_FILE', 'KAFKA_CERT_FILE', 'KAFKA_KEY_FILE'].map(fileText);
  if (ca === undefined && cert === undefined && key === undefined) return isOn === 'true';
  if (isOn === 'false') fail('KAFKA_TLS', 'is false, although certificates are given');
  if ((cert === undefined) !== (key === undefined)) fail('KAFKA_CERT_FILE', 'and STARGLOBE_KAFKA_KEY_FILE go together');
  if (ca !== undefined) trying('KAFKA_CA_FILE', () => new X509Certificate(ca));
  trying('KAFKA_CERT_FILE', () => createSecureContext({ cert, key }));
  return { ca, cert, key };
}

function readSasl(): KafkaSettings['sasl'] {
  const given = optional('KAFKA_SASL')?.toLowerCase();
  if (given === undefined && optional('KAFKA_USERNAME')) fail('KAFKA_SASL', 'must be set, since a user name is');
  if (given === undefined) return undefined;
  const mechanism =
    MECHANISMS.find((known) => known === given) ?? fail('KAFKA_SASL', `must be one of ${MECHANISMS.join(', ')}`);
  const username = required('KAFKA_USERNAME', 'the user name, or the OAuth client id');
  const password = required('KAFKA_PASSWORD', 'the password, or the OAuth client secret');
  if (mechanism !== 'oauthbearer') return saslOf({ mechanism, username, password });
  const tokenUrl = required('KAFKA_TOKEN_URL', "the OAuth token endpoint's URL", /^https?:\/\/\S+$/);
  return saslOf({ mechanism, username, password, tokenUrl, scope: optional('KAFKA_SCOPE') });
}

function readBrokers(name: string): string[] {
  const pattern = /^(?:[\w.:[\]-]+:\d{1,5}(?:\s*,\s*|$))+$/;
  const list = required(name, "Kafka's brokers, as in host1:9092,host2:9092", pattern);
  const brokers = list.split(/\s*,\s*/).filter(Boolean);
  if (brokers.some((broker) => Number(broker.split(':').at(-1)) > 65_535)) fail(name, 'has a port above 65535');
  return brokers;
}

/** Reads the site of a peer that has brokers of its own. */
export function readSite(): string | undefined {
  return optional('PEER_KAFKA') && readBrokers('PEER_KAFKA').sort().join();
}

export function readKafkaSettings(): KafkaSettings {
  const brokers = readBrokers('KAFKA');
  const replicas = optional('REPLICATION_FACTOR', /^[1-9]\d?$/, 'a whole number from 1 to 99');
  const replicationFactor = replicas === undefined ? undefined : Number(replicas);
  const cluster = optional('CLUSTER', /^[A-Za-z0-9][\w.-]{0,47}$/, 'up to 48 letters, digits, "_", "." and "-"');
  return { brokers, cluster: cluster ?? 'starglobe', replicationFactor, ssl: readTls(), sasl: readSasl() };
}

export function readDatabaseUrl(): string {
  return required('DATABASE_URL', 'a URL such as postgres://user:password@host/starglobe', /^postgres(?:ql)?:\/\/\S*$/);
}
