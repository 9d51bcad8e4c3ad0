import { Fenced } from '#common';
import { QueryRunner } from '#operators';
import type { MemberProgress } from '#records';
import { eventually } from '../support/command.js';
import { range, seededRandom } from '../support/feed.js';
import { LocalPipelines } from './local-pipelines.js';
import { log, resultsOf, setUp, spec } from './stage.js';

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
    const progress = (await world.run(members)).progress;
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
    const progress = new Map<string, MemberProgress>();
    const open = () => LocalPipelines.open(log, world.assign(), { onFault: (_, error) => thrown.push(error) });
    let pipeline = await open();
    const run = async (halts: Record<string, string>) => {
      const membership = { members, horizon: members.length, halts };
      while (await pipeline.step(membership));
      for (const [id, own] of pipeline.progress) progress.set(id, own);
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
    const progress = (await world.run([member])).progress.get(member.id);
    expect(progress).toMatchObject({
      seen: 2,
      rejected: 4,
      warnings: ["4 items passed the stream's retention before they were read"],
    });
    expect((await resultsOf(member)).values).toEqual([4, 5]);
  });

  test('reports no progress that is not committed', async () => {
    const world = await setUp();
    const member = await world.member('stream("s")/n');
    const membership = { members: [member], horizon: 1 };
    const pipeline = await LocalPipelines.open(log, world.assign());
    await world.publish(0, 3);
    await pipeline.step(membership);
    await log.claim(world.assign().id, 9);
    await world.publish(3, 5);
    await expect(pipeline.step(membership)).rejects.toThrow(Fenced);
    expect(pipeline.progress.get(member.id)?.seen).toBe(3);
  });

  test('with many members has its last progress reported, though no item follows', async () => {
    const world = await setUp();
    const members = await Promise.all(range(0, 250).map(() => world.member('stream("s")[n < 0]')));
    const local = await world.run(members);
    const [{ pipeline, orders }] = local.pipelines.values();
    const stop = new AbortController();
    const running = (async () => {
      while (!stop.signal.aborted) await pipeline.step(orders!, stop.signal);
    })();
    for (const end of [3, 6]) {
      await world.publish(end - 3, end);
      await eventually(() =>
        expect([...local.progress.values()].map(({ seen }) => seen)).toEqual(members.map(() => end)),
      );
    }
    stop.abort();
    await running;
    pipeline.close();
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
