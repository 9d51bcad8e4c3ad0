import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { constants, getPriority } from 'node:os';
import { byReference, concatBulk, ThreadEnded, type Remote } from '#threads';
import { deferred, Listed, startProbe } from './support.js';

const failureOf = (call: Promise<unknown>) =>
  call.then(
    () => Promise.reject(new Error('the call succeeded')),
    (error) => error,
  );

describe('a call', () => {
  test('copies its arguments and its result', async () => {
    const value = { id: 2n ** 63n, list: [1.5, undefined, 'é'] };
    const echoed = await startProbe().api.echo(value);
    expect(echoed).toEqual(value);
    expect(echoed).not.toBe(value);
  });

  test("can call the parent's services, and read the data that the thread was started with", async () => {
    const { api } = startProbe({ add: async (a: number, b: number) => a + b }, {}, { site: 'north' });
    expect(await api.askParent('add', 2, 3)).toBe(5);
    expect(await api.data()).toEqual({ site: 'north' });
  });

  test('starts in the order in which it was made, and does not wait for an earlier one to end', async () => {
    const slow = deferred<string>();
    const { api } = startProbe({ slow: () => slow.promise });
    const first = api.askParent('slow');
    await Promise.all([3, 1, 2].map((value) => api.note(value)));
    expect(await api.notes()).toEqual([3, 1, 2]);
    slow.resolve('at last');
    expect(await first).toBe('at last');
  });

  test('passes a Buffer as a Buffer, without the memory around it, and leaves it with its caller', async () => {
    const { api } = startProbe();
    const whole = Buffer.alloc(2 ** 20, 'abc');
    const view = whole.subarray(1, 5);
    const { isBuffer, memoryBytes } = await api.measure(view);
    expect(isBuffer).toBe(true);
    expect(memoryBytes).toBeLessThan(2 ** 16);
    const { bytes } = (await api.echo({ bytes: view })) as { bytes: Buffer };
    expect([Buffer.isBuffer(bytes), bytes.toString(), view.toString()]).toEqual([true, 'bcab', 'bcab']);
  });

  test('shares a large Buffer with the other thread, but copies a part of one', async () => {
    const { api } = startProbe();
    const pieces = [Buffer.from('start'), randomBytes(2 ** 20), Buffer.alloc(0), randomBytes(3000)];
    const bulk = concatBulk(pieces);
    const [whole, part] = (await api.echo([bulk, bulk.subarray(1)])) as Buffer[];
    expect(whole.equals(Buffer.concat(pieces))).toBe(true);
    bulk.write('ST');
    expect([whole.toString('latin1', 0, 5), part.toString('latin1', 0, 4)]).toEqual(['STart', 'tart']);
  });

  test('fails by itself if its argument or its result cannot be copied', async () => {
    const { api } = startProbe();
    expect((await failureOf(api.echo(() => 1))).message).toMatch(/could not be cloned/);
    expect((await failureOf(api.uncopyable())).message).toMatch(/could not be cloned/);
    expect(await api.echo(1)).toBe(1);
  });
});

describe('a signal', () => {
  test('is aborted in the other thread when it is here, and only for its own call', async () => {
    const { api } = startProbe();
    const first = new AbortController();
    const second = new AbortController();
    const ended: string[] = [];
    const calls = [
      api.untilAborted(first.signal).then(() => ended.push('first')),
      api.untilAborted(second.signal).then(() => ended.push('second')),
    ];
    second.abort();
    await calls[1];
    await api.echo('a round trip');
    expect(ended).toEqual(['second']);
    first.abort();
    await calls[0];
  });

  test('may be aborted before the call', async () => {
    expect(await startProbe().api.untilAborted(AbortSignal.abort())).toBe('aborted');
  });

  test('is aborted when the thread that passed it ends', async () => {
    const held = deferred<AbortSignal>();
    const thread = startProbe({ hold: (signal: AbortSignal) => (held.resolve(signal), once(signal, 'abort')) });
    const call = failureOf(thread.api.lendSignal());
    const signal = await held.promise;
    expect(signal.aborted).toBe(false);
    await thread.end('enough');
    expect(signal.aborted).toBe(true);
    await call;
  });
});

describe('an object that is passed by reference', () => {
  test('is called where it is, until the call that passed it has ended', async () => {
    const { api } = startProbe();
    const doubler = {
      calls: 0,
      twice(value: number) {
        this.calls++;
        return 2 * value;
      },
    };
    expect(await api.useObject(byReference(doubler), 21)).toBe(42);
    expect((await failureOf(api.useKept())).message).toMatch(/"twice" was called after the call .* had ended/);
    expect(doubler.calls).toBe(1);
  });

  test("can also be the thread's", async () => {
    const borrow = (object: Remote<{ twice(value: number): number }>) => object.twice(4);
    expect(await startProbe({ borrow }).api.lendObject()).toBe(8);
  });
});

describe('an error', () => {
  test('keeps a listed class, its stack, and those of its members that can be copied', async () => {
    const error = await failureOf(startProbe().api.fail('listed'));
    expect(error).toBeInstanceOf(Listed);
    expect(error).toMatchObject({ message: 'it failed', start: 7, stack: expect.stringContaining('probe-worker.js') });
    expect(error).not.toHaveProperty('callback');
  });

  test('keeps its class on the way to the thread too', async () => {
    const fail = () => Promise.reject(new Listed('no'));
    expect(await startProbe({ fail }).api.parentThrowsListed()).toBe(true);
  });

  test('of another class keeps its name', async () => {
    const error = await failureOf(startProbe().api.fail('other'));
    expect(error).not.toBeInstanceOf(Listed);
    expect(error).toMatchObject({ name: 'RangeError', message: 'it failed', start: 7 });
  });

  test.each([
    ['text', 'plain text'],
    ['null', 'null'],
  ] as const)('is made of a thrown %s', async (kind, message) => {
    const { api } = startProbe();
    expect((await failureOf(api.fail(kind))).message).toBe(message);
    expect(await api.echo(1)).toBe(1);
  });
});

describe('a thread', () => {
  test('can be ended in the middle of a computation, which fails its open and later calls with the reason', async () => {
    const spinning = deferred();
    const thread = startProbe({ spinning: () => spinning.resolve() });
    const open = failureOf(thread.api.spin());
    await spinning.promise;
    expect(thread.isAlive).toBe(true);
    await thread.end('its time was up');
    expect(thread.isAlive).toBe(false);
    for (const error of [await open, await failureOf(thread.api.echo(1)), await thread.ended]) {
      expect(error).toBeInstanceOf(ThreadEnded);
      expect(error).toMatchObject({ message: 'its time was up', isOutOfMemory: false });
    }
  });

  test.each([
    ['hoard', 'a thread took more than its 32 MB', true],
    ['crash', 'out of the blue', false],
    ['exit', 'a thread has exited', false],
  ] as const)('that dies of %s() says why', async (name, message, isOutOfMemory) => {
    const thread = startProbe({}, { heapMegabytes: 32 });
    const error = await failureOf(thread.api[name]());
    expect(error).toBeInstanceOf(ThreadEnded);
    expect(error).toMatchObject({ message, isOutOfMemory });
    expect(await thread.ended).toBe(error);
    expect(thread.isAlive).toBe(false);
  });

  (process.platform === 'linux' ? test : test.skip)('in the background lowers only its own priority', async () => {
    const usual = getPriority();
    const background = await startProbe({}, { isBackground: true }).api.priority();
    expect(background).toBe(Math.min(usual + 5, constants.priority.PRIORITY_LOW));
    expect([getPriority(), await startProbe().api.priority()]).toEqual([usual, usual]);
  });
});
