import { Kafka, logLevel } from 'kafkajs';
import { EVERYWHERE, openConnector } from '#connectors';
import type { ConnectorSpec } from '#control';
import { decodeDocument, readInput } from '../../libs/formats/src/input/read-input.js';
import { SitesLog, type Commit, type Log } from '#log';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { MemoryBudget, Pipeline, SHARED, Supervisor, type Member } from '#runtime';
import { StoppedClock } from '../pipeline/local-pipelines.js';
import { eventually } from '../support/command.js';
import { Cluster, createTopics, newClusterName, services, topicsOf } from './support/cluster.js';
import { consume, produceLines } from './support/kcat.js';

// Every parse of items starts in readInput or decodeDocument, so their calls are counted.
jest.mock('../../libs/formats/src/input/read-input.js', () => {
  const real = jest.requireActual('../../libs/formats/src/input/read-input.js');
  return { ...real, readInput: jest.fn(real.readInput), decodeDocument: jest.fn(real.decodeDocument) };
});

const broker = services.kafka.address;
const RETENTION = { seconds: 3600, bytes: 1e9 };
const QUERIES = [
  'for $r in stream("s") return <r>{$r/n}</r>',
  'for $w in stream("s") |count 1| return <r><n>{-sum($w/n)}</n></r>',
];
const lines = async (topic: string) =>
  String(await consume(broker, topic))
    .split('\n')
    .slice(0, -1);

test("a foreign topic's message is parsed once, and one transaction stores it, its results and their deliveries", async () => {
  const name = newClusterName();
  const survey = `survey-${name}`;
  const log = new SitesLog({ brokers: [broker], cluster: name, ssl: false });
  await createTopics([survey]);
  await log.at().prepare([]);
  for (const topic of ['stream.s', 'stream.s.rejects', 'results.0', 'results.1'])
    await log.ensureTopic(topic, { kind: 'records', partitions: 1, retention: RETENTION });
  for (const topic of ['out.0', 'out.1']) await log.ensureTopic(topic, { kind: 'plain', retention: RETENTION });
  for (const topic of ['queries', 'source', 'deliveries']) await log.ensureTopic(topic, { kind: 'checkpoint' });

  const members = QUERIES.map((text, i): Member => ({
    kind: 'subscription',
    id: `m${i}`,
    serial: i + 1,
    output: `results.${i}`,
    starts: [0],
    query: compileQuery(text),
  }));
  const source = {
    kind: 'source',
    name: 's',
    rejects: 'stream.s.rejects',
    isPaused: false,
    allowedTargets: EVERYWHERE,
    source: { type: 'kafka', stream: 's', brokers: [broker], topics: [survey], from: 'start', tls: false },
    stream: { name: 's', topic: 'stream.s', partitions: 1, retention: RETENTION },
  };
  const deliveries = {
    kind: 'deliveries',
    id: 'deliveries',
    generation: 1,
    revision: 1,
    deliveries: QUERIES.map((text, i) => ({
      id: `${i}`.repeat(36),
      version: 1,
      isPaused: false,
      delivery: { type: 'kafka', format: 'json' },
      topic: `out.${i}`,
      results: `results.${i}`,
      firstResult: 0,
      start: 0,
      layout: layoutOf(compileQuery(text)),
      orders: [],
      allowedTargets: [],
    })),
  };
  const connectors = Object.entries({ source, deliveries }).map(([id, spec]) => ({
    id,
    generation: 1,
    isTransactional: true,
    spec: spec as ConnectorSpec,
  }));

  const transactions: Commit[] = [];
  const claim: Log['claim'] = async (...request) => {
    const real = await log.claim(...request);
    const commit = (own: Commit) => (transactions.push(own), real.commit(own));
    return {
      saved: real.saved,
      commit,
      join: (...joined) => real.join(...joined),
      leave: (id) => real.leave(id),
      release: () => real.release(),
    };
  };
  const counted = { claim, read: log.read.bind(log), extent: log.extent.bind(log) } as Log;
  const assignment = {
    id: 'queries',
    generation: 1,
    source: 'stream.s',
    partitions: 1,
    partition: 0,
    exchange: null,
    isFallback: false,
  };
  const supervisor = await Supervisor.open(counted, assignment, new MemoryBudget(Infinity), {
    onReport() {},
    onMoves() {},
  });
  const orders = { membership: { members, horizon: 2 }, connectors };
  supervisor.follow(orders.membership);
  const surroundings = { folders: [], unitsAdmissionOf: () => async () => {} };
  const pipeline = await Pipeline.open<ConnectorSpec>(supervisor.servicesFor(SHARED), {
    assignment,
    isIsolated: false,
    shares: new StoppedClock(),
    openConnector: (spec, context) => openConnector(spec, context, surroundings),
  });
  const stop = new AbortController();
  const running = (async () => {
    while (!stop.signal.aborted) await pipeline.step(orders, stop.signal);
  })();
  const send = async (n: number) => {
    await produceLines(broker, survey, `{"n":${n}}\n`);
    await eventually(async () =>
      expect([(await lines(`${name}.out.0`))[n - 1], (await lines(`${name}.out.1`))[n - 1]]).toEqual([
        `{"n":${n}}`,
        `{"n":${-n}}`,
      ]),
    );
  };

  await send(1);
  transactions.length = 0;
  jest.clearAllMocks();
  for (const n of [2, 3, 4]) await send(n);
  expect(jest.mocked(readInput).mock.calls.length + jest.mocked(decodeDocument).mock.calls.length).toBe(3);
  expect(
    transactions.map(({ appends, outputs, messages }) => [
      appends?.get('stream.s')?.length,
      outputs.length,
      messages?.length,
    ]),
  ).toEqual(Array(3).fill([1, 2, 2]));

  stop.abort();
  await running;
  await pipeline.stop();
  pipeline.close();
  await supervisor.release();
  await log.close();
});

/** The id of the producer whose transaction has written the topic's latest message. */
async function lastWriterOf(topic: string, count: number) {
  const consumer = new Kafka({ brokers: [broker], logLevel: logLevel.NOTHING }).consumer({ groupId: newClusterName() });
  const writers: string[] = [];
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ message }) => void writers.push((message as never as Batched).batchContext.producerId),
  });
  await eventually(() => expect(writers.length).toBeGreaterThanOrEqual(count));
  await consumer.disconnect();
  return writers.at(-1);
}

type Batched = { batchContext: { producerId: string } };

test('a peer runs them so, and a publisher beside the source loses and repeats nothing', async () => {
  const cluster = await new Cluster().launch(['a'], ['--allow-private-targets']);
  const { api } = cluster;
  const survey = `survey-${cluster.name}`;
  await createTopics([survey]);
  await api.ok('PUT', '/v1/sources/s', { type: 'kafka', brokers: [broker], topics: [survey], from: 'start' });
  const { id, deliveries } = await api.ok('POST', '/v1/subscriptions', {
    query: QUERIES[0],
    deliver: [{ type: 'kafka' }],
  });
  await api.reaches(id, { state: 'running', deliveries: [{ state: 'running' }] });
  await produceLines(broker, survey, '{"n":0}\n');
  const stored = `${cluster.name}.${(await topicsOf(cluster.name)).find((topic) => /^stream\.s\.\w+$/.test(topic))}`;
  const [ofItem, ofDelivery] = await Promise.all([lastWriterOf(stored, 1), lastWriterOf(deliveries[0].topic, 1)]);
  expect(ofDelivery).toBe(ofItem);

  const sent = ['{"n":0}'];
  for (let n = 1; n <= 15; n++) {
    await Promise.all([produceLines(broker, survey, `{"n":${n}}\n`), api.publish('s', `{"n":${-n}}\n`)]);
    sent.push(`{"n":${n}}`, `{"n":${-n}}`);
  }
  await api.reaches(id, { deliveries: [{ delivered: sent.length }] });
  const items = (await api.stored('s')).split('\n').slice(0, -1);
  expect(items.toSorted()).toEqual(sent.toSorted());
  expect(await lines(deliveries[0].topic)).toEqual(items);
  await cluster.stop();
});
