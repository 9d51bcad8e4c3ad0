import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { createWriter } from '#formats';
import { EmbeddedLog, Fenced } from '#log';
import { QueryRunner } from '#operators';
import { openPipeline, type Member } from '#runtime';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { decodeClosing, decodeResults, encodeItems, type Progress } from '#records';
import { PipelineRunner } from '../../apps/peer-node/src/pipeline-runner.js';
import { eventually, scratchFolder } from '../support/command.js';
import { range, readings, seededRandom } from '../support/feed.js';

const log = new EmbeddedLog(scratchFolder(), { onError: console.error, isDurable: false });
const spec = (seconds = 3600) => ({ kind: 'records', partitions: 1, retention: { seconds, bytes: 1e9 } }) as const;

async function setUp(seconds?: number) {
  const [source, id] = [`stream.${randomUUID()}`, randomUUID()];
  await Promise.all([log.ensureTopic(source, spec(seconds)), log.ensureTopic(id, { kind: 'checkpoint' })]);
  let [generation, serial] = [0, 0];
  const assign = (isFallback = false) => ({
    id,
    generation: ++generation,
    source,
    partitions: 1,
    partition: 0,
    exchange: null,
    isFallback,
  });
  return {
    source,
    assign,
    saved: async () => [...(await log.claim(id, ++generation)).saved.keys()],
    publish: (from: number, to: number) =>
      log.append(source, {
        records: [
          {
            partition: 0,
            count: to - from,
            bytes: encodeItems({ options: { format: 'ndjson' }, bytes: Buffer.from(readings(from, to)) }),
          },
        ],
      }),
    async member(query: string, fallback?: string): Promise<Member> {
      const results = randomUUID();
      await log.ensureTopic(results, spec());
      return {
        kind: 'subscription',
        id: results,
        serial: ++serial,
        output: results,
        starts: [0],
        query: compileQuery(query),
        fallback: fallback === undefined ? undefined : compileQuery(fallback),
      };
    },
    async run(members: Member[], isFallback = false, horizon = serial) {
      const pipeline = await openPipeline(log, assign(isFallback));
      const membership = { members, horizon };
      while (await pipeline.step(membership));
      return pipeline;
    },
  };
}

async function resultsOf({ output, query }: Member) {
  const { records, closing } = await log.read({ topic: output, partition: 0 }, 0);
  const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
  const lines = records.flatMap(({ bytes }) => writer.write(decodeResults(bytes)).toString().trim().split('\n'));
  return { values: lines.map((line) => Object.values(JSON.parse(line))[0]), last: closing && decodeClosing(closing) };
}

describe('a pipeline', () => {
  afterEach(() => jest.restoreAllMocks());
  afterAll(() => log.close());

  test('reads each item once for all its subscriptions, also after a replay has caught up', async () => {
    const world = await setUp();
    const members = [await world.member('stream("s")/n'), await world.member('stream("s")/flux')];
    await world.publish(0, 10);
    expect((await world.run(members)).itemsRead).toBe(10);
    members.push(await world.member('stream("s")/star'));
    await world.publish(10, 15);
    await world.run(members);
    await world.publish(15, 20);
    expect((await world.run(members)).itemsRead).toBe(5);
    expect((await resultsOf(members[2])).values).toHaveLength(20);
  });

  test('fails only the subscription whose query fails', async () => {
    const world = await setUp();
    const nested = [...'abcdefgh'].map((name) => `for $${name} in (1, 2, 3, 4, 5, 6, 7, 8, 9)`).join(' ');
    const members = [
      await world.member(`for $r in stream("s") return count(${nested} return $r/n)`),
      await world.member('stream("s")/n'),
    ];
    await world.publish(0, 3);
    const progress = (await world.run(members)).takeProgress();
    expect(progress.get(members[0].id)?.failure).toMatch(/more than \d+ steps/);
    expect(await resultsOf(members[1])).toEqual({ values: [0, 1, 2], last: undefined });
  });

  test.each([1, 2, 3])('resumes after exceptions that leave its state half changed, with seed %i', async (seed) => {
    const random = seededRandom(seed);
    for (const method of ['push', 'end', 'takeChanges'] as const) {
      const real = QueryRunner.prototype[method] as (...args: unknown[]) => unknown;
      jest.spyOn(QueryRunner.prototype, method).mockImplementation(function (this: QueryRunner, ...args: unknown[]) {
        const result = real.apply(this, args);
        if (random(5) === 0) throw new TypeError(`a bug in ${method}`);
        return result;
      } as never);
    }
    const world = await setUp();
    const sizes = [4, 5];
    const members = await Promise.all(
      sizes.map((size) => world.member(`for $w in stream("s") |count ${size}| return sum($w/n)`)),
    );
    for (let from = 0; from < 60; from += 3) await world.publish(from, from + 3);
    await log.end(world.source);

    const thrown: Error[] = [];
    const progress = new Map<string, Progress>();
    const open = () => openPipeline(log, world.assign(), undefined, (_, error) => thrown.push(error));
    let pipeline = await open();
    const run = async (halts: Record<string, string>) => {
      const membership = { members, horizon: members.length, halts };
      while (await pipeline.step(membership));
      for (const [id, own] of pipeline.takeProgress()) progress.set(id, own);
    };
    const failed = () => members.filter(({ id }) => progress.get(id)?.failure !== undefined);
    await run({});
    for (let round = 0; failed().length > 0; round++) {
      const before = failed();
      if (random(2) === 0) {
        pipeline = await open();
        await run({});
        expect(failed()).toEqual(before);
      }
      await run(Object.fromEntries(before.map(({ id }) => [id, `halt ${round}`])));
      await run({});
    }

    expect(thrown.length).toBeGreaterThan(3);
    for (const [index, size] of sizes.entries()) {
      const sums = range(0, 60 / size).map((window) => size * size * window + (size * (size - 1)) / 2);
      expect(await resultsOf(members[index])).toMatchObject({ values: sums, last: { seen: 60, isEnded: true } });
    }
  });

  test('runs fallbacks while it must, and lets the other subscriptions catch up afterwards', async () => {
    const world = await setUp();
    const pairs = 'for $w in stream("s") |count 2| return sum($w/n)';
    const members = [await world.member(pairs, 'for $r in stream("s") return -$r/n'), await world.member(pairs)];
    for (const [from, isFallback] of [
      [0, false],
      [3, true],
      [6, false],
    ] as const) {
      await world.publish(from, from + 3);
      await world.run(members, isFallback);
    }
    expect((await resultsOf(members[0])).values).toEqual([1, -3, -4, -5, 13]);
    expect((await resultsOf(members[1])).values).toEqual([1, 5, 9, 13]);
  });

  test('tells a subscription how many items retention took before it read them', async () => {
    const world = await setUp(1);
    const member = await world.member('stream("s")/n');
    await world.publish(0, 4);
    await eventually(async () => expect((await log.extent({ topic: world.source, partition: 0 })).start).toBe(4));
    await log.ensureTopic(world.source, spec());
    await world.publish(4, 6);
    const progress = (await world.run([member])).takeProgress().get(member.id);
    expect(progress).toMatchObject({
      seen: 2,
      rejected: 4,
      warnings: ["4 items passed the stream's retention before they were read"],
    });
    expect((await resultsOf(member)).values).toEqual([4, 5]);
  });

  test('gives its progress while it waits for items, but none that is not committed', async () => {
    const world = await setUp();
    const membership = { members: [await world.member('stream("s")/n')], horizon: 1 };
    const pipeline = await openPipeline(log, world.assign());
    const seen = () => [...pipeline.takeProgress().values()].map((progress) => progress.seen);
    await world.publish(0, 3);
    await pipeline.step(membership);
    const step = pipeline.step(membership, new AbortController().signal);
    expect(seen()).toEqual([3]);
    await log.claim(world.assign().id, 9);
    await Promise.all([expect(step).rejects.toThrow(Fenced), world.publish(3, 5)]);
    expect(seen()).toEqual([]);
  });

  test('with many members has its last progress reported, though no step follows', async () => {
    const world = await setUp();
    const members = await Promise.all(range(0, 250).map(() => world.member('stream("s")[n < 0]')));
    const membership = { members, horizon: members.length, sources: [] };
    const runner = new PipelineRunner(
      log,
      world.assign(),
      membership,
      () => undefined as never,
      pino(),
      () => {},
    ).start();
    const reports = (count: number) =>
      eventually(() =>
        expect(Object.values(runner.takeReport(0).progress).map(({ seen }) => seen)).toEqual(members.map(() => count)),
      );
    await reports(0);
    await world.publish(0, 3);
    await reports(3);
    runner.stop();
    await runner.finished;
  });

  test("drops a removed subscription's state, but not on the word of a list that is older than it", async () => {
    const world = await setUp();
    const member = await world.member('for $w in stream("s") |count 9 by star| return count($w)');
    await world.publish(0, 20);
    await world.run([member]);
    await expect(world.run([], false, 0)).rejects.toThrow('older than the checkpoint');
    expect((await world.saved()).filter((key) => key.includes(member.id)).length).toBeGreaterThan(11);
    await world.run([]);
    expect(await world.saved()).toEqual(['checksum', 'horizon', 'structure', 'version']);
  });
});
