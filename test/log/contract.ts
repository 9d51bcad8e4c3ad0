import { randomBytes, randomUUID } from 'node:crypto';
import {
  ClaimLost,
  Expired,
  Fenced,
  PositionConflict,
  TopicEnded,
  TopicMissing,
  type Retention,
  type TopicPartition,
} from '#common';
import type { Commit, Extent, Log } from '#log';
import { concatBulk } from '#threads';
import { eventually } from '../support/command.js';
import { range } from '../support/feed.js';

const KEPT: Retention = { seconds: 3600, bytes: 1e9 };

/** What every log must do. `logs` gives two handles on one log, as two processes would have them. */
export function logContract(logs: () => [Log, Log]) {
  const record = (text: string, count = 1, partition = 0) => ({ partition, count, bytes: Buffer.from(text) });
  const entries = (state: Record<string, string | undefined>) =>
    new Map(Object.entries(state).map(([key, text]) => [key, text === undefined ? undefined : Buffer.from(text)]));
  const texts = (saved: ReadonlyMap<string, Buffer>) =>
    Object.fromEntries([...saved].map(([key, bytes]) => [key, bytes.toString()]));

  async function create(prefix: string, partitions = 1, retention = KEPT): Promise<TopicPartition> {
    const topic = `${prefix}.${randomUUID()}`;
    await logs()[0].ensureTopic(
      topic,
      prefix === 'checkpoint' ? { kind: 'checkpoint' } : { kind: 'records', partitions, retention },
    );
    return { topic, partition: 0 };
  }

  /** The records from a position up to `end`. */
  async function readUpTo(from: TopicPartition, position: number, end: number) {
    const found: [number, number, string][] = [];
    while (position < end) {
      const { records } = await logs()[1].read(from, position, AbortSignal.timeout(20_000));
      expect(records).not.toEqual([]);
      found.push(
        ...records.map(({ first, count, bytes }): [number, number, string] => [first, count, bytes.toString('latin1')]),
      );
      position = records.at(-1)!.first + records.at(-1)!.count;
    }
    return found;
  }

  test('positions count items, and a read starts at the record that holds one', async () => {
    const stream = await create('stream');
    for (let i = 0; i < 12; i++)
      expect(await logs()[0].append(stream.topic, { records: [record(`a${i}`, 3), record(`b${i}`, 2)] })).toBe(5);
    expect(await logs()[1].extent(stream)).toEqual({ start: 0, end: 60 });
    for (const [position, first, count, text] of [
      [59, 58, 2, 'b11'],
      [32, 30, 3, 'a6'],
      [33, 33, 2, 'b6'],
      [1, 0, 3, 'a0'],
    ] as const) {
      expect((await readUpTo(stream, position, 60))[0]).toEqual([first, count, text]);
    }
    for (const position of [60, 1000]) expect(await logs()[1].read(stream, position)).toEqual({ records: [] });
  });

  test('a repeated key appends nothing and gets the first answer, from any handle, also after the end', async () => {
    const [one, other] = logs();
    const stream = await create('stream');
    const answers = await Promise.all(
      [one, other, one, other].map((log) => log.append(stream.topic, { key: 'k', records: [record('x', 4)] })),
    );
    expect(answers).toEqual([4, 4, 4, 4]);
    await one.end(stream.topic);
    expect(await other.append(stream.topic, { key: 'k', records: [record('y', 9)] })).toBe(4);
    await expect(other.append(stream.topic, { key: 'new', records: [record('y')] })).rejects.toThrow(TopicEnded);
    await other.end(stream.topic);
    expect(await readUpTo(stream, 0, 4)).toEqual([[0, 4, 'x']]);
    expect(await one.extent(stream)).toEqual({ start: 0, end: 4, closing: Buffer.alloc(0) });
  });

  test('concurrent appends stay whole, and leave no gap in any partition', async () => {
    const stream = await create('stream', 2);
    const write = async (log: Log, name: string) => {
      for (let i = 0; i < 10; i++)
        await log.append(stream.topic, {
          records: [record(`${name}${i}`), record(`${name}${i}`), record(`${name}${i}`, 2, 1)],
        });
    };
    await Promise.all([write(logs()[0], 'a'), write(logs()[1], 'b'), write(logs()[1], 'c')]);
    const first = await readUpTo(stream, 0, 60);
    const second = await readUpTo({ ...stream, partition: 1 }, 0, 60);
    expect(first).toEqual(
      second.flatMap(([position, , text]) => [
        [position, 1, text],
        [position + 1, 1, text],
      ]),
    );
    expect(second.map(([, , text]) => text).filter((text) => text[0] === 'b')).toEqual(
      Array.from({ length: 10 }, (_, i) => `b${i}`),
    );
  });

  test('a waiting read ends with the next record, the end, an abort or the deletion', async () => {
    const [writer, reader] = logs();
    const stream = await create('stream');
    const doomed = await create('stream');
    const never = new AbortController().signal;
    const next = reader.read(stream, 0, never);
    expect(await reader.read(stream, 0, AbortSignal.timeout(100))).toEqual({ records: [] });
    await writer.append(stream.topic, { records: [record('x')] });
    expect((await next).records).toHaveLength(1);
    const last = reader.read(stream, 1, never);
    await writer.end(stream.topic);
    expect(await last).toEqual({ records: [], closing: Buffer.alloc(0) });
    await Promise.all([
      expect(reader.read(doomed, 0, never)).rejects.toThrow(TopicMissing),
      writer.deleteTopic(doomed.topic),
    ]);
    await expect(writer.append(doomed.topic, { records: [record('x')] })).rejects.toThrow(TopicMissing);
    await writer.deleteTopic(doomed.topic);
  });

  test.each([
    ['ordinary', () => randomBytes(9_000_000)],
    ['shared', () => concatBulk([randomBytes(2_000_000)])],
  ])('a record of megabytes in %s memory comes back whole', async (_, makeBytes) => {
    const stream = await create('stream');
    const bytes = makeBytes();
    await logs()[0].append(stream.topic, {
      records: [record('before'), { partition: 0, count: 1, bytes }, record('after')],
    });
    const [, [, , large], after] = await readUpTo(stream, 0, 3);
    expect([large === bytes.toString('latin1'), after]).toEqual([true, [2, 1, 'after']]);
  });

  test('the next claim gets the committed state, and the earlier one can write nothing more', async () => {
    const checkpoint = await create('checkpoint');
    const output = await create('results');
    const old = await logs()[0].claim(checkpoint.topic, 1);
    await old.commit({
      outputs: [{ ...output, first: 0, count: 2, bytes: Buffer.from('r') }],
      state: entries({ a: '1', b: '2' }),
    });
    await old.commit({ outputs: [], state: entries({ a: undefined, b: '3' }) });
    const next = await logs()[1].claim(checkpoint.topic, 2);
    expect(texts(next.saved)).toEqual({ b: '3' });
    await expect(
      old.commit({
        outputs: [{ ...output, first: 2, count: 1, bytes: Buffer.from('late') }],
        state: entries({ b: 'late' }),
      }),
    ).rejects.toThrow(Fenced);
    await expect(logs()[0].claim(checkpoint.topic, 1)).rejects.toThrow(Fenced);
    await next.commit({ outputs: [{ ...output, first: 2, count: 0, bytes: Buffer.from('done') }], state: entries({}) });
    await eventually(async () =>
      expect(await logs()[0].extent(output)).toEqual({ start: 0, end: 2, bytes: 1, closing: Buffer.from('done') }),
    );
    expect(await logs()[0].read(output, 1)).toEqual({
      records: [{ first: 0, count: 2, bytes: Buffer.from('r') }],
      closing: Buffer.from('done'),
    });
    await Promise.all([old.release(), next.release()]);
  });

  test('a commit that fails leaves neither outputs nor state', async () => {
    const checkpoint = await create('checkpoint');
    const output = await create('results');
    const claim = await logs()[0].claim(checkpoint.topic, 1);
    const outputs = [output, { topic: 'results.missing', partition: 0 }].map((target) => ({
      ...target,
      first: 0,
      count: 1,
      bytes: Buffer.from('r'),
    }));
    await expect(claim.commit({ outputs, state: entries({ a: '1' }) })).rejects.toThrow(TopicMissing);
    const again = await logs()[0].claim(checkpoint.topic, 1);
    expect([texts(again.saved), await logs()[1].read(output, 0)]).toEqual([{}, { records: [] }]);
    await Promise.all([claim.release(), again.release()]);
  });

  describe('a claim that joins another checkpoint', () => {
    const writing = (checkpoint: string, text: string) => ({
      outputs: [],
      state: entries({ host: text }),
      joined: new Map([[checkpoint, entries({ guest: text })]]),
    });

    async function joinedPair() {
      const host = (await create('checkpoint')).topic;
      const guest = (await create('checkpoint')).topic;
      const claim = await logs()[0].claim(host, 1);
      await claim.join(guest, 5);
      await claim.commit(writing(guest, 'first'));
      return { host, guest, claim };
    }

    test('gets its entries, fences its owner, and is not spent by a refusal', async () => {
      const host = (await create('checkpoint')).topic;
      const guest = (await create('checkpoint')).topic;
      const owner = await logs()[1].claim(guest, 5);
      await owner.commit({ outputs: [], state: entries({ guest: 'alone' }) });
      const claim = await logs()[0].claim(host, 1);
      await expect(claim.join(guest, 4)).rejects.toThrow(Fenced);
      await owner.commit({ outputs: [], state: entries({ more: 'alone' }) });
      const [saved] = await Promise.all([
        claim.join(guest, 6),
        claim.commit({ outputs: [], state: entries({ a: '1' }) }),
      ]);
      expect(texts(saved)).toEqual({ guest: 'alone', more: 'alone' });
      await expect(owner.commit({ outputs: [], state: entries({ guest: 'late' }) })).rejects.toThrow(Fenced);
      const [, again] = await Promise.all([claim.commit(writing(guest, 'joined')), claim.join(guest, 7)]);
      expect(texts(again)).toEqual({ guest: 'joined', more: 'alone' });
      await expect(logs()[1].claim(guest, 6)).rejects.toThrow(Fenced);
      await claim.commit(writing(guest, 'still'));
      await Promise.all([owner.release(), claim.release()]);
    });

    test.each(['claim', 'join'])('writes neither checkpoint after a later %s, and may claim again', async (way) => {
      const { host, guest, claim } = await joinedPair();
      const other = await logs()[1].claim(way === 'claim' ? guest : (await create('checkpoint')).topic, 6);
      expect(texts(way === 'claim' ? other.saved : await other.join(guest, 6))).toEqual({ guest: 'first' });
      await expect(claim.commit(writing(guest, 'late'))).rejects.toThrow(ClaimLost);
      const again = await logs()[0].claim(host, 1);
      await expect(again.join(guest, 5)).rejects.toThrow(Fenced);
      expect(texts(again.saved)).toEqual({ host: 'first' });
      expect(texts(await logs()[0].readCheckpoint(guest))).toEqual({ guest: 'first' });
      await Promise.all([claim, other, again].map((one) => one.release()));
    });

    test('hands both to the next claim of its own checkpoint', async () => {
      const { host, guest, claim } = await joinedPair();
      const next = await logs()[1].claim(host, 2);
      expect(texts(await next.join(guest, 5))).toEqual({ guest: 'first' });
      await expect(claim.commit(writing(guest, 'late'))).rejects.toThrow(Fenced);
      await next.commit(writing(guest, 'next'));
      await Promise.all([claim.release(), next.release()]);
    });

    test('is left alone by the next owner once it has left, also if the checkpoint is deleted', async () => {
      const { guest, claim } = await joinedPair();
      await claim.leave(guest);
      await expect(logs()[1].claim(guest, 4)).rejects.toThrow(Fenced);
      const other = await logs()[1].claim(guest, 5);
      expect(texts(other.saved)).toEqual({ guest: 'first' });
      await claim.commit({ outputs: [], state: entries({ host: 'alone' }) });
      await claim.join(guest, 6);
      await logs()[0].deleteTopic(guest);
      await claim.leave(guest);
      await claim.commit({ outputs: [], state: entries({ host: 'alone again' }) });
      await Promise.all([claim.release(), other.release()]);
    });
  });

  describe('topics of results', () => {
    /** The records numbered `from` up to `to`, each of three results and of ten bytes. */
    const numbered = (target: TopicPartition, from: number, to: number) =>
      range(from, to).map((n) => ({ ...target, first: 3 * n, count: 3, bytes: Buffer.from(textOf(n)) }));
    const textOf = (n: number) => String(n).padStart(10, '.');
    const expected = (from: number, to: number) => range(from, to).map((n) => [3 * n, 3, textOf(n)]);

    async function writer(log = logs()[0]) {
      const claim = await log.claim((await create('checkpoint')).topic, 1);
      const write = (...outputs: Commit['outputs'][]) => claim.commit({ outputs: outputs.flat(), state: entries({}) });
      return { write, release: () => claim.release() };
    }

    test('give each its own records from any position, while writers take turns and work side by side', async () => {
      const [long, short, other] = await Promise.all([create('results'), create('results'), create('results')]);
      const writers = await Promise.all(logs().map((log) => writer(log)));
      const neighbour = await writer(logs()[1]);
      const bounds = [0, 1, 15, 16, 17, 33, 255, 256, 257, 4200, 4201];
      for (const step of range(0, bounds.length - 1)) {
        await Promise.all([
          writers[step % 2].write(numbered(long, bounds[step], bounds[step + 1]), numbered(short, step, step + 1)),
          neighbour.write(numbered(other, 7 * step, 7 * step + 7)),
        ]);
      }
      expect(await readUpTo(long, 0, 3 * 4201)).toEqual(expected(0, 4201));
      expect(await readUpTo(short, 0, 30)).toEqual(expected(0, 10));
      expect(await readUpTo(other, 0, 210)).toEqual(expected(0, 70));
      for (const n of [0, 15, 16, 255, 256, 4095, 4096, 4199, 4200])
        for (const position of [3 * n, 3 * n + 2])
          expect((await readUpTo(long, position, position + 1))[0]).toEqual(expected(n, n + 1)[0]);
      expect(await logs()[1].extent(long)).toEqual({ start: 0, end: 3 * 4201, bytes: 42_010 });
      expect(await logs()[1].read(long, 3 * 4201)).toEqual({ records: [] });
      await Promise.all([...writers, neighbour].map(({ release }) => release()));
    });

    test('keep records of several megabytes whole, and give the closing only with the last', async () => {
      const target = await create('results');
      const large = range(0, 3).map((first) => ({ first, count: 1, bytes: randomBytes(3_000_000) }));
      const { write, release } = await writer();
      await write([...large, { first: 3, count: 0, bytes: Buffer.from('done') }].map((own) => ({ ...target, ...own })));
      const found = await readUpTo(target, 0, 3);
      expect(found.map(([, , text], i) => text === large[i].bytes.toString('latin1'))).toEqual([true, true, true]);
      expect((await logs()[1].read(target, 0)).closing).toBeUndefined();
      expect((await logs()[1].read(target, 2)).closing).toEqual(Buffer.from('done'));
      await release();
    });

    test('end a waiting read with a record, the closing, an abort or the deletion, and start anew after that', async () => {
      const [target, doomed] = await Promise.all([create('results'), create('results')]);
      const never = new AbortController().signal;
      const { write, release } = await writer();
      const next = logs()[1].read(target, 0, never);
      expect(await logs()[1].read(target, 0, AbortSignal.timeout(100))).toEqual({ records: [] });
      await write(numbered(target, 0, 1), numbered(doomed, 0, 1));
      expect((await next).records).toHaveLength(1);
      const last = logs()[1].read(target, 3, never);
      await write([{ ...target, first: 3, count: 0, bytes: Buffer.from('done') }]);
      expect(await last).toEqual({ records: [], closing: Buffer.from('done') });
      await Promise.all([
        expect(logs()[1].read(doomed, 3, never)).rejects.toThrow(TopicMissing),
        logs()[0].deleteTopic(doomed.topic),
      ]);
      await expect(logs()[1].read(doomed, 0)).rejects.toThrow(TopicMissing);
      await logs()[0].ensureTopic(doomed.topic, { kind: 'records', partitions: 1, retention: KEPT });
      expect(await logs()[1].extent(doomed)).toEqual({ start: 0, end: 0, bytes: 0 });
      await release();
    });

    test('each have their own retention, which may change, and keep their counts when it has taken all', async () => {
      const small = await create('results', 1, { seconds: 3600, bytes: 255 });
      const brief = await create('results', 1, { seconds: 1, bytes: 1e9 });
      const kept = await create('results');
      const hasExtent = (target: TopicPartition, extent: Extent) =>
        eventually(async () => expect(await logs()[1].extent(target)).toEqual(extent));
      const { write, release } = await writer();
      await write(...[small, brief, kept].map((target) => numbered(target, 0, 300)));
      await hasExtent(small, { start: 3 * 275, end: 900, bytes: 250 });
      await hasExtent(brief, { start: 900, end: 900, bytes: 0 });
      await expect(logs()[1].read(small, 3 * 275 - 1)).rejects.toEqual(new Expired(3 * 275));
      await expect(logs()[1].read(brief, 0)).rejects.toEqual(new Expired(900));
      expect(await readUpTo(kept, 0, 900)).toEqual(expected(0, 300));

      const closing = Buffer.from('done');
      await write(numbered(small, 300, 310), numbered(brief, 300, 301), [
        { ...brief, first: 903, count: 0, bytes: closing },
      ]);
      await logs()[1].ensureTopic(kept.topic, { kind: 'records', partitions: 1, retention: { ...KEPT, bytes: 20 } });
      await hasExtent(small, { start: 3 * 285, end: 930, bytes: 250 });
      await hasExtent(brief, { start: 903, end: 903, bytes: 0, closing });
      await hasExtent(kept, { start: 3 * 298, end: 900, bytes: 20 });
      expect(await readUpTo(small, 3 * 285, 930)).toEqual(expected(285, 310));
      await release();
    });
  });

  test('a commit that expects another end of a stream stores nothing, and holds up no publisher', async () => {
    const checkpoint = await create('checkpoint');
    const stream = await create('stream');
    const appending = (text: string, expectedEnd: number) => ({
      outputs: [],
      appends: new Map([[stream.topic, [record(text, 2)]]]),
      expectedEnds: new Map([[stream.topic, expectedEnd]]),
      state: entries({ last: text }),
    });
    const claim = await logs()[0].claim(checkpoint.topic, 1);
    await claim.commit(appending('kept', 0));
    await logs()[1].append(stream.topic, { records: [record('between')] });
    await expect(claim.commit(appending('lost', 2))).rejects.toThrow(PositionConflict);
    await logs()[1].append(stream.topic, { records: [record('after')] });
    expect((await readUpTo(stream, 0, 4)).map(([, , text]) => text)).toEqual(['kept', 'between', 'after']);
    const again = await logs()[0].claim(checkpoint.topic, 1);
    expect(texts(again.saved)).toEqual({ last: 'kept' });
    await expect(again.commit({ ...appending('lost', 3), appends: undefined })).rejects.toThrow(PositionConflict);
    await Promise.all([claim.release(), again.release()]);
  });

  test('a reader behind the retention by size is told where to go on', async () => {
    const stream = await create('stream', 1, { seconds: 3600, bytes: 2_000_000 });
    for (let i = 0; i < 16; i++)
      await logs()[0].append(stream.topic, { records: [{ partition: 0, count: 10, bytes: Buffer.alloc(500_000) }] });
    await eventually(async () => expect((await logs()[1].extent(stream)).start).toBeGreaterThanOrEqual(80));
    const { start } = await logs()[1].extent(stream);
    await expect(logs()[1].read(stream, 0)).rejects.toEqual(new Expired(start));
    expect((await readUpTo(stream, start, 160))[0][0]).toBe(start);
  });

  test('a stream that retention by age has emptied keeps its count and its end', async () => {
    const stream = await create('stream', 1, { seconds: 1, bytes: 1e9 });
    await logs()[0].append(stream.topic, { records: [record('x', 7)] });
    await logs()[0].end(stream.topic);
    await eventually(async () =>
      expect(await logs()[1].extent(stream)).toEqual({ start: 7, end: 7, closing: Buffer.alloc(0) }),
    );
    await expect(logs()[1].read(stream, 3)).rejects.toEqual(new Expired(7));
    expect(await logs()[1].read(stream, 7)).toEqual({ records: [], closing: Buffer.alloc(0) });
  });
}
