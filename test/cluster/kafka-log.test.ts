import { setTimeout } from 'node:timers/promises';
import { Partitioners, Kafka, logLevel } from 'kafkajs';
import Runner from 'kafkajs/src/consumer/runner';
import RequestQueue from 'kafkajs/src/network/requestQueue';
import { Fenced } from '#common';
import { kafkaClientConfig, type KafkaSettings } from '#kafka';
import { Cluster } from '../../libs/kafka/src/connections/cluster.js';
import { PartitionReader } from '../../libs/kafka/src/consumer/partition-reader.js';
import { Producer } from '../../libs/kafka/src/producer.js';
import { TopicAdmin } from '../../libs/kafka/src/topic-admin.js';
import { KafkaLog } from '../../libs/log/src/kafka/kafka-log.js';
import { toChunks } from '../../libs/log/src/kafka/records/chunks.js';
import { ResultTrimmer } from '../../libs/log/src/kafka/results/result-trimmer.js';
import { logContract } from '../log/contract.js';
import { eventually } from '../support/command.js';
import { newClusterName, services } from './support/cluster.js';

const settings: KafkaSettings = { brokers: [services.kafka.address], cluster: newClusterName() };
const logs: [KafkaLog, KafkaLog] = [new KafkaLog(settings), new KafkaLog(settings)];
const [log] = logs;
const cluster = new Cluster(settings);
const RECORDS = { kind: 'records', partitions: 1, retention: { seconds: 3600, bytes: 1e9 } } as const;

afterAll(async () => {
  cluster.shared.close();
  await Promise.all(logs.map((one) => one.close()));
});

describe('the Kafka log', () => {
  const trimming = new AbortController();
  const errors: unknown[] = [];
  beforeAll(() => void new ResultTrimmer(log.results).run(trimming.signal, (error) => errors.push(error)));
  afterEach(() => expect(errors).toEqual([]));
  afterAll(() => trimming.abort());
  logContract(() => logs);
});

test('no aborted message is read, when transactions overlap or a key looks like a marker', async () => {
  await log.ensureTopic('overlap', RECORDS);
  const topic = log.nameOf('overlap');
  const kafka = new Kafka(kafkaClientConfig(settings));
  const producers = ['a', 'b', 'c'].map((id) =>
    kafka.producer({ transactionalId: topic + id, createPartitioner: Partitioners.DefaultPartitioner }),
  );
  await Promise.all(producers.map((producer) => producer.connect()));
  const [a, b, c] = await Promise.all(producers.map((producer) => producer.transaction()));
  for (const [transaction, value] of [
    [a, 'a1'],
    [b, 'b1'],
    [c, 'c1'],
    [b, 'b2'],
    [a, 'a2'],
    [c, 'c2'],
  ] as const) {
    await transaction.send({ topic, messages: [{ key: Buffer.alloc(4), value }] });
  }
  await b.abort();
  await a.abort();
  await c.commit();
  await Promise.all(producers.map((producer) => producer.disconnect()));
  const reader = new PartitionReader(cluster, { topic, partition: 0 });
  for (const [offset, expected] of [
    [0, ['c1', 'c2']],
    [3, ['c2']],
  ] as const) {
    await eventually(async () =>
      expect((await reader.fetch(offset, { maxBytes: 1e6 })).messages.map(({ value }) => String(value))).toEqual(
        expected,
      ),
    );
  }
});

test('reads that share a request get their own records, also when those crowd each other out', async () => {
  await log.ensureTopic('stream.crowd', { ...RECORDS, partitions: 6 });
  const sizes = [10, 5e6, 5e6, 5e6, 5e6, 10];
  const records = sizes.map((size, partition) => ({ partition, count: 1, bytes: Buffer.alloc(size, partition) }));
  await log.append('stream.crowd', { records });
  const readAll = () =>
    Promise.all(
      [...records, records[5]].map(async ({ partition, bytes }) => {
        const reading = await log.read({ topic: 'stream.crowd', partition }, 0, AbortSignal.timeout(10_000));
        return reading.records.length === 1 && reading.records[0].bytes.equals(bytes);
      }),
    );
  expect(await readAll()).not.toContain(false);
  const firsts = await Promise.all(
    records.map(({ partition }) =>
      new PartitionReader(cluster, { topic: log.nameOf('stream.crowd'), partition }).fetch(0, { maxBytes: 100 }),
    ),
  );
  expect(firsts.map(({ messages }) => messages[0]?.offset)).toEqual(sizes.map(() => 0));
});

test('topics that are made together each have their own outcome', async () => {
  await log.ensureTopic('there', RECORDS);
  const outcomes = await Promise.allSettled(
    ['there', 'bad name', 'fresh', 'fresh'].map((topic) => log.ensureTopic(topic, RECORDS)),
  );
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled', 'fulfilled']);
  expect(await log.extent({ topic: 'fresh', partition: 0 })).toMatchObject({ end: 0 });
});

test('an idle connection has no timer running', () => {
  const queue = new RequestQueue({});
  queue.checkPendingRequests();
  expect(queue.throttleCheckTimeoutId).toBeNull();
});

test('a consumer that is stopped while the list of brokers changes does not go on fetching', async () => {
  let nodeIds = ['idle', 'slow'];
  let looks = 0;
  let answer!: (batches: never[]) => void;
  const slowFetch = new Promise((resolve) => (answer = resolve));
  const nothing = () => {};
  const runner = new Runner({
    logger: new Kafka({ brokers: [], logLevel: logLevel.NOTHING }).logger(),
    instrumentationEmitter: { emit: nothing },
    onCrash: nothing,
    consumerGroup: {
      ...{ connect: nothing, joinAndSync: nothing, heartbeat: nothing, leave: nothing },
      fetch: (nodeId: string) => (nodeId === 'slow' ? slowFetch : setTimeout(1, [])),
      // It ends the loop, which would starve the test's own timeout.
      getNodeIds() {
        if (++looks > 1000) throw new Error('it loops');
        return nodeIds;
      },
    },
  });
  await runner.start();
  nodeIds = ['idle'];
  looks = 0;
  await eventually(() => expect(looks).toBeGreaterThan(0));
  const stopping = runner.stop();
  answer([]);
  await stopping;
  expect(looks).toBeLessThan(10);
});

test('a gateway that died inside its transaction is fenced by the next, and none of its items count', async () => {
  await log.ensureTopic('stream.dead', RECORDS);
  const [ledger, data] = ['ledger.stream.dead', 'stream.dead'].map((topic) => ({
    topic: log.nameOf(topic),
    partition: 0,
  }));
  const dead = await Producer.open(cluster, log.nameOf('dead'));
  await dead.send([
    { ...ledger, key: 'turn', value: Buffer.from(log.nameOf('dead')) },
    ...toChunks({ ...data, first: 0, count: 5, bytes: Buffer.from('lost') }),
  ]);
  expect(await log.append('stream.dead', { records: [{ partition: 0, count: 2, bytes: Buffer.from('kept') }] })).toBe(
    2,
  );
  await expect(dead.commit().finally(() => dead.close())).rejects.toThrow(Fenced);
  expect((await log.read({ topic: 'stream.dead', partition: 0 }, 0, AbortSignal.timeout(10_000))).records).toEqual([
    { first: 0, count: 2, bytes: Buffer.from('kept') },
  ]);
});

test('an append that takes long keeps its turn while another waits', async () => {
  await log.ensureTopic('stream.slow', RECORDS);
  const { send } = Producer.prototype;
  let isWriting = false;
  const slowLink = jest.spyOn(Producer.prototype, 'send').mockImplementation(async function (this: Producer, messages) {
    if (messages.some(({ value }) => value?.includes('large'))) {
      isWriting = true;
      await setTimeout(6000);
    }
    return send.call(this, messages);
  });
  const append = (writer: KafkaLog, text: string) =>
    writer.append('stream.slow', { records: [{ partition: 0, count: 1, bytes: Buffer.from(text) }] });
  const waiting = eventually(() => expect(isWriting).toBe(true)).then(() => append(logs[1], 'small'));
  await Promise.all([append(log, 'large'), waiting]).finally(() => slowLink.mockRestore());
  const { records } = await log.read({ topic: 'stream.slow', partition: 0 }, 0);
  expect(records.map(({ first, bytes }) => `${first} ${String(bytes)}`)).toEqual(['0 large', '1 small']);
});

test('a checkpoint is read whole after compaction, past emptied batches and an open transaction', async () => {
  const topic = log.nameOf('compacted');
  const admin = new TopicAdmin(cluster);
  await admin.ensure(topic, 1, {
    'cleanup.policy': 'compact',
    'segment.ms': 100,
    'min.cleanable.dirty.ratio': 0,
    'delete.retention.ms': 0,
  });
  admin.close();
  const reader = new PartitionReader(cluster, { topic, partition: 0 });
  const keys = Array.from({ length: 200 }, (_, i) => `k${i}`);
  let generation = 0;
  await eventually(async () => {
    const claim = await log.claim('compacted', ++generation);
    await claim.commit({
      outputs: [],
      state: new Map([...keys, `own${generation}`].map((key) => [key, Buffer.from(String(generation))])),
    });
    await claim.release();
    expect(generation).toBeGreaterThan(10);
    expect(
      (await reader.fetch(0, { maxBytes: 1e7 })).messages.filter(({ key }) => String(key) === 'entry/k0').length,
    ).toBeLessThan(generation / 2);
  });
  const paused = await Producer.open(cluster, topic);
  await paused.send([{ topic, partition: 0, key: 'entry/k0', value: Buffer.from('uncommitted') }]);
  const claim = await logs[1].claim('compacted', generation + 1);
  paused.close();
  await claim.release();
  expect([claim.saved.size, String(claim.saved.get('k0')), String(claim.saved.get('own1'))]).toEqual([
    keys.length + generation,
    String(generation),
    '1',
  ]);
});
