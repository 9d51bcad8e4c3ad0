import { once } from 'node:events';
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { pipeline } from 'node:stream/promises';
import { feedFromKafka } from '../../libs/connectors/src/sources/kafka/kafka-feed.js';
import { createKafka, type KafkaBroker } from '../../services/kafka.js';
import { freePort } from '../../services/processes.js';
import { encoded, framed, NEW_ALERT, OLD_ALERT } from '../formats/support/avro-files.js';
import { serve } from '../support/api.js';
import { eventually, scratchFolder } from '../support/command.js';
import { ndjsonOf, range, rowsOf } from '../support/feed.js';
import { receiver } from '../support/receivers.js';
import { withAdmin } from './support/cluster.js';
import { FeedRun } from './support/feed-run.js';
import { produce, produceLines } from './support/kcat.js';

const HUB_OPTIONS = ['--allow-private-targets'];
/** The first is also the controller, and the second is there to be killed. */
let brokers: KafkaBroker[];
let hub: Awaited<ReturnType<typeof serve>>;
let relayedPort: number;
let relayAddress: string;
let hasChangedByte = false;

/** A bad link to the first broker. It holds up the topic "slow", and changes one byte of the topic "noisy", once. */
const relay = createServer((client) => {
  const broker = connect(relayedPort, '127.0.0.1');
  async function* degrade(chunks: AsyncIterable<Buffer>) {
    for await (const chunk of chunks) {
      const at = chunk.indexOf('"noisy": 1.5');
      if (at >= 0 && !hasChangedByte) chunk.write('"noisy": 9.5', at);
      hasChangedByte ||= at >= 0;
      if (!chunk.includes('slow '.repeat(10))) yield chunk;
      else
        for (let sent = 0; sent < chunk.length; sent += 1000)
          yield await setTimeout(100, chunk.subarray(sent, sent + 1000));
    }
  }
  pipeline(client, broker).catch(() => {});
  pipeline(broker, degrade, client).catch(() => {});
});

/** `nodes` has the broker of each partition. */
function createTopic(topic: string, nodes = [1]) {
  const replicaAssignment = nodes.map((node, partition) => ({ partition, replicas: [node] }));
  return withAdmin(brokers[0].address, async (admin) => {
    await eventually(async () =>
      expect(await admin.createTopics({ topics: [{ topic, replicaAssignment }], waitForLeaders: false })).toBe(true),
    );
    await eventually(() => admin.fetchTopicOffsets(topic));
  });
}

function write(topic: string, numbers: number[], partition = 0) {
  return produceLines(brokers[0].address, topic, ndjsonOf(numbers.map((n) => ({ n }))), ['-p', `${partition}`]);
}

function segmentOf(broker: KafkaBroker, topic: string) {
  return join(dirname(broker.properties), 'data', `${topic}-0`, `${'0'.repeat(20)}.log`);
}

function add(name: string, settings: object = {}, api = hub.api) {
  const source = { type: 'kafka', brokers: [brokers[0].address], topics: [name], from: 'start', ...settings };
  return api.ok('PUT', `/v1/sources/${name}`, source);
}

const shows = (name: string, expected: object) => hub.api.shows(`/v1/sources/${name}`, expected);
const numbersIn = async (stream: string, api = hub.api) => rowsOf(await api.stored(stream)).map(({ n }) => n);

beforeAll(async () => {
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  relayAddress = `127.0.0.1:${(relay.address() as AddressInfo).port}`;
  relayedPort = await freePort();
  brokers = await createKafka(scratchFolder(), {
    brokers: 2,
    configure: (plain) =>
      plain['node.id'] === 2
        ? plain
        : {
            ...plain,
            listeners: `${plain.listeners},RELAYED://127.0.0.1:${relayedPort}`,
            'advertised.listeners': `${plain.listeners},RELAYED://${relayAddress}`,
            'listener.security.protocol.map': `${plain['listener.security.protocol.map']},RELAYED:PLAINTEXT`,
          },
  });
  [hub] = await Promise.all([serve(scratchFolder(), HUB_OPTIONS), ...brokers.map((broker) => broker.start())]);
});

afterAll(() => Promise.all(brokers.map((broker) => broker.stop('SIGKILL'))));

test.concurrent('a partition without a leader holds up no other, and a truncated log replays nothing', async () => {
  await createTopic('truncated', [2]);
  await createTopic('split', [1, 2]);
  await createTopic('unrelated');
  await write('truncated', [0, 1]);
  await add('truncated', { from: 'now' });
  await add('split');
  await shows('truncated', { state: 'running' });
  await write('truncated', [2]);
  const keptBytes = statSync(segmentOf(brokers[1], 'truncated')).size;
  await write('truncated', [3]);
  await shows('truncated', { accepted: 2 });

  await brokers[1].stop('SIGKILL');
  await shows('split', { warnings: ["partition 1 of split can't be read at present: it has no leader"] });
  await add('unrelated');
  await write('split', [0]);
  await write('unrelated', [0]);
  await shows('split', { state: 'running', accepted: 1 });
  await shows('unrelated', { state: 'running', accepted: 1, warnings: [] });

  // The log loses its last message, and has grown past the source's place again by the time that the source looks.
  await add('truncated', { from: 'now', topics: ['none'] });
  await shows('truncated', { warnings: [expect.stringContaining('no topic "none"')] });
  truncateSync(segmentOf(brokers[1], 'truncated'), keptBytes);
  await brokers[1].start();
  await write('truncated', [4, 5]);
  await write('split', [1], 1);
  await add('truncated', { from: 'now' });
  await shows('truncated', { accepted: 4, rejected: 1 });
  expect(await numbersIn('truncated')).toEqual([2, 3, 4, 5]);
  await hub.api.shows('/v1/streams/truncated/rejects', {
    items: [{ position: 'topic truncated, partition 0, offset 3', reason: expect.stringContaining('have lost') }],
  });
  await shows('split', { accepted: 2, rejected: 0, warnings: [] });
});

test.concurrent('a topic that is made anew while the hub is stopped is read from its start', async () => {
  const data = scratchFolder();
  await createTopic('remade');
  await write('remade', [0, 1]);
  const before = await serve(data, HUB_OPTIONS);
  await add('remade', {}, before.api);
  await before.api.shows('/v1/sources/remade', { accepted: 2 });
  await before.command.kill('SIGTERM');
  // kafkajs fails while another test's partition has no leader.
  await eventually(() => withAdmin(brokers[0].address, (admin) => admin.deleteTopics({ topics: ['remade'] })));
  await createTopic('remade');
  await write('remade', [2, 3, 4]);
  const { api } = await serve(data, HUB_OPTIONS);
  await api.shows('/v1/streams/remade/rejects', { items: [{ reason: expect.stringContaining('has been replaced') }] });
  await api.shows('/v1/sources/remade', { accepted: 5 });
  expect(await numbersIn('remade', api)).toEqual(range(0, 5));
});

test.concurrent('an answer that needs longer than the time-out to arrive is read', async () => {
  await createTopic('slow');
  // At the link's 10 kB a second, this takes 12 s.
  await produce(brokers[0].address, 'slow', [JSON.stringify({ text: 'slow '.repeat(24_000) })]);
  await add('slow', { brokers: [relayAddress] });
  await shows('slow', { accepted: 1 });
});

test.concurrent(
  'a byte that changes on the way is fetched again, and one that changes on disk is a reject',
  async () => {
    await createTopic('noisy');
    for (const line of ['{"noisy": 1.5}\n', '{"rotten": 1.5}\n', '{"sound": 1.5}\n'])
      await produceLines(brokers[0].address, 'noisy', line);
    const segment = segmentOf(brokers[0], 'noisy');
    const rotten = readFileSync(segment, 'latin1').replace('"rotten": 1', '"rotten": 9');
    writeFileSync(segment, rotten, { encoding: 'latin1', flag: 'r+' });
    await add('noisy', { brokers: [relayAddress] });
    await shows('noisy', { accepted: 2, rejected: 1, lag: 0 });
    expect(hasChangedByte).toBe(true);
    expect(rowsOf(await hub.api.stored('noisy'))).toEqual([{ noisy: 1.5 }, { sound: 1.5 }]);
    await hub.api.shows('/v1/streams/noisy/rejects', {
      items: [{ position: 'topic noisy, partition 0, offset 1', reason: 'the batch is damaged.' }],
    });
  },
);

test.concurrent(
  "Fink's, Hopskotch's and GCN's forms are read, and a registry id that is no Avro is a reject",
  async () => {
    const registry = await receiver(() => [200, {}, '{"schemaType": "PROTOBUF", "schema": "message Alert {}"}']);
    const send = (message: string | Buffer, args?: string[]) => produce(brokers[0].address, 'forms', [message], args);
    await createTopic('forms');
    await send(encoded(OLD_ALERT, { id: 1, mag: 17.5 }), ['-k', JSON.stringify(OLD_ALERT)]);
    await send(encoded(NEW_ALERT, { band: 'r', mag: null, id: 2 }), ['-k', JSON.stringify(NEW_ALERT)]);
    await send(framed(7, OLD_ALERT, { id: 3, mag: 1 }));
    await send('{"format": "voevent", "content": {"id": 4}}');
    await send(
      'TITLE:       GCN/SWIFT NOTICE\nNOTICE_DATE: Fri 07 Sep 12 00:24:36 UT\nTRIGGER_NUM: 532871,   Seg_Num: 0\n',
    );
    await add('forms', { registry: registry.url });
    await shows('forms', { state: 'running', accepted: 4, rejected: 1 });
    expect(rowsOf(await hub.api.stored('forms'))).toEqual([
      { id: 1, mag: 17.5 },
      { band: 'r', mag: null, id: 2 },
      { id: 4 },
      expect.objectContaining({ notice_date: '2012-09-07T00:24:36Z', trigger_num: 532871 }),
    ]);
    await hub.api.shows('/v1/streams/forms/rejects', { items: [{ reason: expect.stringContaining('not Avro') }] });
  },
);

test.concurrent('a place of version 1, which is a bare offset, goes on there', async () => {
  await createTopic('upgraded');
  await write('upgraded', range(0, 4));
  const source = { stream: 's', brokers: [brokers[0].address], topics: ['upgraded'], tls: false, read: {} };
  const run = new FeedRun((context) => feedFromKafka({ ...source, type: 'kafka', from: 'now' }, context), {
    version: 1,
    topics: ['upgraded'],
    'offset/upgraded/0': 2,
  });
  try {
    while (run.items.length === 0) await run.step();
  } finally {
    await run.close();
  }
  expect(run.items).toEqual([{ n: 2 }, { n: 3 }]);
});
