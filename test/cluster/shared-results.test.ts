import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Expired, Fenced, type Retention } from '#common';
import type { KafkaSettings } from '#kafka';
import { SitesLog, type Commit, type LogRecord } from '#log';
import { FetchQueue } from '../../libs/kafka/src/consumer/fetch-queue.js';
import { Producer } from '../../libs/kafka/src/producer.js';
import { TopicAdmin } from '../../libs/kafka/src/topic-admin.js';
import { KafkaLog } from '../../libs/log/src/kafka/kafka-log.js';
import { toChunks } from '../../libs/log/src/kafka/records/chunks.js';
import { RECORDS_PARTITIONS } from '../../libs/log/src/kafka/results/result-format.js';
import { ResultTrimmer } from '../../libs/log/src/kafka/results/result-trimmer.js';
import { RESULT_RECORDS, retentionConfig } from '../../libs/log/src/kafka/topic-configs.js';
import { logFolderOf } from '../stored/support/cluster.js';
import { eventually } from '../support/command.js';
import { range } from '../support/feed.js';
import { newClusterName, services, topicsOf, withAdmin } from './support/cluster.js';

const KEPT: Retention = { seconds: 3600, bytes: 1e9 };
const HOUR_MS = 3600_000;
const opened: { close(): unknown }[] = [];

afterEach(async () => {
  jest.restoreAllMocks();
  for (const part of opened.splice(0)) await part.close();
});

function own<Part extends { close(): unknown }>(part: Part) {
  opened.push(part);
  return part;
}

const newSettings = (): KafkaSettings => ({ brokers: [services.kafka.address], cluster: newClusterName() });
const at = (topic: string) => ({ topic, partition: 0 });
const output = (topic: string, first: number, bytes: Buffer) => ({ ...at(topic), first, count: 1, bytes });

async function createResults(log: KafkaLog, count: number, retention = KEPT) {
  const topics = range(0, count).map((n) => `results.${n}`);
  await Promise.all(topics.map((topic) => log.ensureTopic(topic, { kind: 'records', partitions: 1, retention })));
  return topics;
}

async function writerOn(log: KafkaLog, checkpoint: string) {
  await log.ensureTopic(checkpoint, { kind: 'checkpoint' });
  const claim = await log.claim(checkpoint, 1);
  own({ close: () => claim.release() });
  return (outputs: Commit['outputs']) => claim.commit({ outputs, state: new Map() });
}

async function readAll(log: Pick<KafkaLog, 'read' | 'extent'>, topic: string) {
  const { start, end } = await log.extent(at(topic));
  const records: LogRecord[] = [];
  for (let position = start; position < end; position = records.at(-1)!.first + records.at(-1)!.count)
    records.push(...(await log.read(at(topic), position)).records);
  return records;
}

/** The fetches from the topic of records while the work is done, and their bytes. */
async function costOf(work: () => Promise<unknown>) {
  const spy = jest.spyOn(FetchQueue.prototype, 'fetch');
  await work();
  const answers = await Promise.all(spy.mock.results.map(({ value }) => value as ReturnType<FetchQueue['fetch']>));
  spy.mockRestore();
  const sizes = answers.filter(({ topic }) => topic.endsWith('.results')).map(({ bytes }) => bytes.length);
  return { fetches: sizes.length, bytes: sizes.reduce((sum, size) => sum + size, 0) };
}

test('reading costs by the own results, and seeking by their logarithm', async () => {
  const log = own(new KafkaLog(newSettings()));
  const [rare, long, ...busy] = await createResults(log, 200);
  const write = await writerOn(log, 'checkpoint.a');
  const filler = randomBytes(10_000);
  for (const step of range(0, 30)) {
    await write([
      ...busy.map((topic) => output(topic, step, filler)),
      ...(step % 10 === 0 ? [output(rare, step / 10, Buffer.from(`step ${step}`))] : []),
      ...range(150 * step, 150 * step + 150).map((n) => output(long, n, Buffer.from(String(n)))),
    ]);
  }
  // The others have written 59 MB, and so about 3.7 MB to each partition.
  const ofRare = await costOf(async () =>
    expect((await readAll(log, rare)).map(({ bytes }) => String(bytes))).toEqual(['step 0', 'step 10', 'step 20']),
  );
  expect(ofRare.fetches).toBe(3);
  expect(ofRare.bytes).toBeLessThan(300_000);
  // Three levels of pages lie above this record, and 404 records follow it.
  const ofSeeking = await costOf(async () =>
    expect(String((await log.read(at(long), 4095)).records[0].bytes)).toBe('4095'),
  );
  expect(ofSeeking.fetches).toBeLessThan(25);
});

test('one commit wakes ten thousand readers, who share their fetches', async () => {
  const settings = newSettings();
  const log = own(new KafkaLog(settings));
  const reader = own(new KafkaLog(settings));
  const topics = await createResults(log, 10_000);
  const write = await writerOn(log, 'checkpoint.a');
  const readings = topics.map((topic) => reader.read(at(topic), 0, new AbortController().signal));
  const { fetches } = await costOf(async () => {
    await write(topics.map((topic) => output(topic, 0, Buffer.from(topic))));
    expect((await Promise.all(readings)).map(({ records }) => String(records[0].bytes))).toEqual(topics);
  });
  expect(fetches).toBeLessThan(100);
});

test("a writer that dies in its transaction holds up nobody's results, and none of its own count", async () => {
  const settings = newSettings();
  const log = own(new KafkaLog(settings));
  const reader = own(new KafkaLog(settings));
  const topics = await createResults(log, 200);
  const ofDead = topics.slice(0, 100);
  const ofLiving = topics.slice(100);
  const dead = await writerOn(log, 'checkpoint.dead');
  const living = await writerOn(log, 'checkpoint.living');
  const { commit } = Producer.prototype;
  let revive: (() => void) | undefined;
  jest.spyOn(Producer.prototype, 'commit').mockImplementationOnce(async function (this: Producer) {
    await new Promise<void>((resolve) => (revive = resolve));
    return commit.call(this);
  });
  const dying = dead(ofDead.map((topic) => output(topic, 0, Buffer.from('lost'))));
  await eventually(() => expect(revive).toBeDefined());

  // Kafka itself would end the open transaction only after a minute.
  const firstOf = async (topic: string) =>
    String((await reader.read(at(topic), 0, AbortSignal.timeout(20_000))).records[0].bytes);
  await living(ofLiving.map((topic) => output(topic, 0, Buffer.from('kept'))));
  expect(new Set(await Promise.all(ofLiving.map(firstOf)))).toEqual(new Set(['kept']));
  expect(await reader.read(at(ofDead[0]), 0)).toEqual({ records: [] });

  const successor = await writerOn(own(new KafkaLog(settings)), 'checkpoint.dead');
  await successor(ofDead.map((topic) => output(topic, 0, Buffer.from('again'))));
  revive!();
  await expect(dying).rejects.toThrow(Fenced);
  expect(new Set(await Promise.all(ofDead.map(firstOf)))).toEqual(new Set(['again']));
});

test('what is deleted or past its retention leaves the disk, and the rest is read after compaction', async () => {
  const settings = newSettings();
  const log = own(new KafkaLog(settings));
  const [deleted, limited, kept] = await createResults(log, 3);
  // Its trimmer knows only what is stored, as after a change of leader.
  const reader = own(new KafkaLog(settings));
  await reader.results.prepare();
  const admin = own(new TopicAdmin(log.results.cluster));
  const hasty = { 'segment.ms': 100, 'min.cleanable.dirty.ratio': 0 };
  await admin.ensure(log.nameOf('results'), RECORDS_PARTITIONS, { ...RESULT_RECORDS, ...hasty });
  const write = await writerOn(log, 'checkpoint.a');
  const large = randomBytes(100_000);
  for (const step of range(0, 40))
    await write([
      output(deleted, step, large),
      output(limited, step, large),
      output(kept, step, Buffer.from(`${step}`)),
    ]);
  const data = logFolderOf(services.kafka);
  const storedBytes = () =>
    range(0, RECORDS_PARTITIONS)
      .map((partition) => join(data, `${log.nameOf('results')}-${partition}`))
      .flatMap((folder) => readdirSync(folder).flatMap((name) => (name.endsWith('.log') ? join(folder, name) : [])))
      .reduce((sum, file) => sum + statSync(file).size, 0);
  await eventually(() => expect(storedBytes()).toBeGreaterThan(8_000_000));

  await log.deleteTopic(deleted);
  await log.ensureTopic(limited, { kind: 'records', partitions: 1, retention: { ...KEPT, bytes: 300_000 } });
  const trimmer = own(new ResultTrimmer(reader.results));
  await eventually(async () => {
    await trimmer.trim(Date.now());
    expect(await reader.extent(at(limited))).toEqual({ start: 37, end: 40, bytes: 300_000 });
  });
  await setTimeout(2 * hasty['segment.ms']);
  await trimmer.trim(Date.now() + HOUR_MS / 2);
  await eventually(() => expect(storedBytes()).toBeLessThan(400_000));
  await trimmer.trim(Date.now() + HOUR_MS * 0.75);
  expect(reader.results.index.keys().filter((key) => key.startsWith('head/'))).toHaveLength(2);
  expect((await readAll(reader, limited)).map(({ bytes }) => bytes.equals(large))).toEqual([true, true, true]);
  expect((await readAll(reader, kept)).map(({ bytes }) => String(bytes))).toEqual(range(0, 40).map(String));
});

describe('the topics that version 0.1.0 had for each subscription', () => {
  const closing = Buffer.from('done');
  const recordsOf = (sizes: number[]) => sizes.map((size, n) => ({ first: 2 * n, count: 2, bytes: randomBytes(size) }));
  const digest = (records: readonly LogRecord[]) =>
    records.map(({ first, count, bytes }) => [first, count, createHash('sha256').update(bytes).digest('hex')]);
  const OLD = {
    'results.large': recordsOf([10, 2_500_000, 10, 1_000_000, 1_500_000, 10]),
    'results.closed': recordsOf(range(1, 41)),
    'results.cut': recordsOf([10, 10, 10, 10]),
    'results.emptied': recordsOf([10, 10]),
    'results.unused': [],
  };
  const findLast = async (topic: string) => (topic === 'results.emptied' ? { count: 4, closing } : undefined);

  /** As a cluster leaves them that is killed in a transaction. */
  async function storeOld(settings: KafkaSettings) {
    const log = own(new KafkaLog(settings));
    const admin = own(new TopicAdmin(log.results.cluster));
    await log.ensureTopic('checkpoint.old', { kind: 'checkpoint' });
    await Promise.all(Object.keys(OLD).map((name) => admin.ensure(log.nameOf(name), 1, retentionConfig(KEPT))));
    const producer = own(await Producer.open(log.results.cluster, log.nameOf('checkpoint.old')));
    const send = (name: string, records: LogRecord[]) =>
      producer.send(records.flatMap((record) => toChunks({ ...at(log.nameOf(name)), ...record })));
    const earlier = jest.spyOn(Date, 'now').mockReturnValue(Date.now() - HOUR_MS / 2);
    for (const [name, records] of Object.entries(OLD)) await send(name, records);
    earlier.mockRestore();
    await send('results.closed', [{ first: 80, count: 0, bytes: closing }]);
    await producer.commit();
    await send('results.large', [{ first: 12, count: 1, bytes: Buffer.from('never committed') }]);
    await withAdmin(services.kafka.address, async (kafka) => {
      for (const topic of ['results.cut', 'results.emptied'].map(log.nameOf)) {
        await kafka.fetchTopicOffsets(topic);
        await eventually(() => kafka.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '2' }] }));
      }
    });
  }

  test('are moved whole, with their times, by a migration that is cut off before and after each of its commits', async () => {
    const settings = newSettings();
    await storeOld(settings);
    const { commit } = Producer.prototype;
    let attempts = 0;
    for (let isDone = false; !isDone; attempts++) {
      expect(attempts).toBeLessThan(40);
      const log = new SitesLog(settings);
      const isStored = attempts % 2 === 1;
      const killing = jest.spyOn(Producer.prototype, 'commit').mockImplementation(async function (this: Producer) {
        if (isStored) await commit.call(this);
        throw new Error('killed');
      });
      isDone = await log.migrateResults([], findLast).then(
        () => true,
        ({ message }: Error) => (expect(message).toBe('killed'), false),
      );
      killing.mockRestore();
      await log.close();
    }
    expect(attempts).toBeGreaterThan(8);

    const log = own(new KafkaLog(settings));
    expect((await topicsOf(settings.cluster)).sort()).toEqual(['checkpoint.old', 'results', 'results-index']);
    expect(digest(await readAll(log, 'results.large'))).toEqual(digest(OLD['results.large']));
    expect(digest(await readAll(log, 'results.closed'))).toEqual(digest(OLD['results.closed']));
    expect(digest(await readAll(log, 'results.cut'))).toEqual(digest(OLD['results.cut'].slice(2)));
    await expect(log.read(at('results.cut'), 3)).rejects.toEqual(new Expired(4));
    const extents = () => Promise.all(Object.keys(OLD).map((topic) => log.extent(at(topic))));
    expect(await extents()).toEqual([
      { start: 0, end: 12, bytes: 5_000_030 },
      { start: 0, end: 80, bytes: (40 * 41) / 2, closing },
      { start: 4, end: 8, bytes: 20 },
      { start: 4, end: 4, bytes: 0, closing },
      { start: 0, end: 0, bytes: 0 },
    ]);

    const write = await writerOn(log, 'checkpoint.old');
    await write([output('results.large', 12, Buffer.from('new')), output('results.unused', 0, Buffer.from('new'))]);
    await own(new ResultTrimmer(log.results)).trim(Date.now() + HOUR_MS * 0.75);
    expect((await extents()).map(({ bytes }) => bytes)).toEqual([3, 0, 0, 0, 3]);
  });
});
