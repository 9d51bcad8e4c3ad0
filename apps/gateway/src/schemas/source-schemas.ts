import { isAbsolute, resolve } from 'node:path';
import { z } from 'zod';
import { PRESETS } from '#connectors';
import { KAFKA_PRESETS, Refusal, type KafkaSource, type SourceDefinition, type SourceInfo } from '#control';
import { toReadOptions, type ReadOptions } from '#formats';
import { MECHANISMS, type Login } from '#kafka';
import { anyKindOf, httpUrl, once, connectorStatus, timeOf } from './connector-schemas.js';
import { hiddenViews, privacyRequest } from './privacy-schemas.js';
import { name, streamName } from './stream-schemas.js';

const text = z.string().min(1).max(4000);
const ca = z
  .string()
  .max(64_000)
  .includes('-----BEGIN CERTIFICATE-----', 'give the text of a PEM file')
  .optional()
  .describe('The certificate authorities to trust, as PEM, instead of the usual ones.');
const read = z
  .record(z.string(), z.union([z.string().max(100), z.number()]))
  .optional()
  .describe('Read options, such as {"format": "csv", "delimiter": "semicolon"}.');

const common = {
  stream: streamName.optional().describe("The stream that it feeds, made if need be; by default, the source's name."),
  peer: name.optional().describe("Where it runs; by default, the stream's peer."),
  once: once.optional(),
  private: privacyRequest.shape.private.describe('Makes the stream private before the source writes to it.'),
  readers: privacyRequest.shape.readers.describe("The private stream's readers."),
};

const kafkaSource = z.strictObject({
  type: z.literal('kafka'),
  ...common,
  preset: z.enum(KAFKA_PRESETS).optional().describe("A service's settings, for those that are left out."),
  brokers: z
    .array(z.string().regex(/^(?:[\w.-]{1,253}|\[[\da-f:.]+\]):\d{1,5}$/i, 'write a broker as HOST:PORT'))
    .min(1)
    .max(32)
    .optional(),
  topics: z
    .array(z.string().regex(/^[\w.*-]{1,249}$/, 'a topic has letters, digits, ".", "_" and "-", and "*" for any'))
    .min(1)
    .max(500)
    .optional(),
  from: z.enum(['start', 'now']).default('now'),
  tls: z.boolean().optional(),
  ca,
  login: z
    .strictObject({
      mechanism: z.enum(MECHANISMS).optional(),
      username: text.describe("For OAuth, the client's id."),
      password: text.describe("For OAuth, the client's secret."),
      tokenUrl: httpUrl.optional(),
      scope: text.optional(),
    })
    .optional(),
  registry: httpUrl.optional().describe('The schema registry for Confluent-framed Avro.'),
  read,
});

const postgresSource = z
  .strictObject({
    type: z.literal('postgres'),
    ...common,
    url: text.describe('postgres://USER@HOST:5432/DATABASE, with ?sslmode=verify-full for TLS.'),
    password: text.optional(),
    ca,
    table: text.optional().describe('As SQL names it.'),
    query: z.string().min(1).max(64_000).optional(),
    follow: text.optional().describe('A column that grows. Without it, the rows are read once.'),
    pollSeconds: z.number().min(0.1).max(86_400).default(5),
    end: z.boolean().optional().describe('End the stream after the one reading.'),
  })
  .refine(({ table, query }) => (table === undefined) !== (query === undefined), 'Give either "table" or "query"')
  .refine(({ follow, end }) => follow === undefined || !end, 'A source with "follow" has no "end"');

const folderSource = z.strictObject({
  type: z.literal('folder'),
  ...common,
  path: text.refine((path) => isAbsolute(path) && !path.includes('\0'), 'give the whole path, as the peer sees it'),
  pattern: z.string().min(1).max(255).optional().describe('The files to take; "*" stands for any characters.'),
  settleSeconds: z.number().min(0).max(86_400).default(2).describe('How long a file must stay as it is.'),
  read,
});

export const sourceRequest = anyKindOf('source', {
  kafka: kafkaSource,
  postgres: postgresSource,
  folder: folderSource,
} satisfies Record<SourceDefinition['type'], unknown>);

export const sourceAnswer = z
  .looseObject({
    name: z.string(),
    owner: z.string().optional(),
    type: z.string(),
    stream: z.string(),
    ...connectorStatus,
    accepted: z.int(),
    rejected: z.int().describe("Set aside in the stream's rejects."),
    lag: z.int().optional().describe('Offsets or files that wait.'),
    lastItemAt: z.string().optional(),
    hiddenViews,
  })
  .describe('It also has its settings, without secrets.');

export const rejectAnswer = z.object({
  number: z.int(),
  source: z.string(),
  position: z.string().describe('Where it is in the topic, table or folder.'),
  reason: z.string(),
  rejectedAt: z.string(),
  bytes: z.int().describe('The size of the message that is kept.'),
  opening: z.string().describe('Its first bytes, as text.'),
});

export type RejectAnswer = z.output<typeof rejectAnswer>;
export type SourceAnswer = z.output<typeof sourceAnswer>;
type KafkaRequest = z.output<typeof kafkaSource>;

function optionsOf(given: z.output<typeof read> = {}): ReadOptions {
  if ('missing' in given) throw new Refusal(400, '"read": missing values are a setting of the stream.');
  return toReadOptions(
    Object.entries(given).map(([option, value]) => [option, String(value)]),
    '"read"',
  );
}

function loginOf({ login, preset }: KafkaRequest): Login | undefined {
  const usual = preset && PRESETS[preset].login;
  if (!login && usual) throw new Refusal(400, `The preset ${preset} needs a "login", with a username and a password.`);
  if (!login) return undefined;
  const { mechanism, ...rest } = { ...usual, ...login };
  if (!mechanism) throw new Refusal(400, `"login.mechanism": give one of ${MECHANISMS.join(', ')}.`);
  if ((mechanism === 'oauthbearer') !== (rest.tokenUrl !== undefined))
    throw new Refusal(400, '"login.tokenUrl" goes with the mechanism oauthbearer, which needs it.');
  if (rest.tokenUrl !== undefined && new URL(rest.tokenUrl).username !== '')
    throw new Refusal(400, '"login.tokenUrl": the client\'s id and secret go in "username" and "password".');
  return { mechanism, ...rest };
}

function kafkaSourceOf(request: KafkaRequest, stream: string): KafkaSource {
  const { brokers, topics, tls, ...rest } = { ...(request.preset && PRESETS[request.preset].settings), ...request };
  if (!brokers) throw new Refusal(400, `A Kafka source needs "brokers", or a "preset": ${KAFKA_PRESETS.join(', ')}.`);
  if (!topics) throw new Refusal(400, 'A Kafka source needs "topics".');
  if (request.tls === false && request.ca !== undefined) throw new Refusal(400, '"ca" needs "tls".');
  const isSecure = tls === true || request.ca !== undefined;
  return { ...rest, stream, brokers, topics, tls: isSecure, login: loginOf(request), read: optionsOf(request.read) };
}

export function sourceOf(request: z.output<typeof sourceRequest>, sourceName: string): SourceDefinition {
  const { stream = sourceName } = request;
  switch (request.type) {
    case 'kafka':
      return kafkaSourceOf(request, stream);
    case 'postgres':
      return { ...request, stream };
    case 'folder':
      return { ...request, stream, path: resolve(request.path), read: optionsOf(request.read) };
  }
}

export function answerOfSource({ name, source, stats, ...rest }: SourceInfo): SourceAnswer {
  const { accepted = 0, rejected = 0, repeats = 0, lag, activeMs, warnings = [] } = stats ?? {};
  return { name, ...source, ...rest, accepted, rejected, repeats, lag, lastItemAt: timeOf(activeMs), warnings };
}
