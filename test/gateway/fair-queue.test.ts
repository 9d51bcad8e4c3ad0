import { setImmediate } from 'node:timers/promises';
import { FairQueue } from '../../apps/gateway/src/evidence/fair-queue.js';

/** A queue of requests that are named by their owner's letter and a number, and run until they are ended. */
function queueOf(slots: number, waitingMax = 10) {
  const queue = new FairQueue(slots, waitingMax);
  const running = new Map<string, (error?: Error) => void>();
  const failures = new Map<string, string>();
  return {
    failures,
    /** These two return the requests that run afterwards. */
    async ask(names: string, signal = new AbortController().signal) {
      for (const name of names.split(' ')) {
        const work = () =>
          new Promise<void>((resolve, reject) => running.set(name, (error) => (error ? reject(error) : resolve())));
        queue.run(name[0], signal, work).catch((error) => failures.set(name, error.problem?.status ?? error.message));
      }
      await setImmediate();
      return [...running.keys()].join(' ');
    },
    async end(name: string, error?: Error) {
      running.get(name)!(error);
      running.delete(name);
      await setImmediate();
      return [...running.keys()].join(' ');
    },
  };
}

test('one owner gets half of the slots, and further owners get the rest at once', async () => {
  const { ask, end } = queueOf(4);
  expect(await ask('a1 a2 a3')).toBe('a1 a2');
  expect(await ask('b1 b2 c1 d1')).toBe('a1 a2 b1 c1');
  expect(await end('a1')).toBe('a2 b1 c1 d1');
  expect(await end('c1')).toBe('a2 b1 d1');
  expect(await end('b1')).toBe('a2 d1 b2');
});

test('owners take turns when all slots are taken, also after a failure', async () => {
  const { ask, end, failures } = queueOf(1);
  await ask('a1 a2 a3 b1 b2 c1');
  const order = [await end('a1', new Error('it broke'))];
  while (order.length < 5) order.push(await end(order.at(-1)!));
  expect(order).toEqual(['b1', 'c1', 'a2', 'b2', 'a3']);
  expect([...failures]).toEqual([['a1', 'it broke']]);
});

test('only the owner whose queue is full is refused, and a request that leaves makes room', async () => {
  const { ask, end, failures } = queueOf(1, 2);
  const client = new AbortController();
  await ask('a1');
  await ask('a2', client.signal);
  await ask('a3 a4 b1');
  client.abort(new Error('it left'));
  await ask('a5');
  await ask('b2', client.signal);
  expect(Object.fromEntries(failures)).toEqual({ a2: 'it left', a4: 429, b2: 'it left' });
  expect([await end('a1'), await end('b1'), await end('a3'), await end('a5')]).toEqual(['b1', 'a3', 'a5', '']);
});
