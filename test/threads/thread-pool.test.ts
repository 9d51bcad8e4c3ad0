import { ThreadPool, type Thread } from '#threads';
import { deferred, startProbe, type Probe } from './support.js';

type Pool = ThreadPool<Thread<Probe>>;

/** Starts work that keeps its thread until `finish` is called. */
function occupy(pool: Pool, key: string) {
  const finished = deferred();
  let thread!: Thread<Probe>;
  const used = pool.use(key, (own) => {
    thread = own;
    return finished.promise;
  });
  return { thread, finish: () => (finished.resolve(), used) };
}

afterEach(() => jest.useRealTimers());

test('threads start when they are needed, and an idle one is used again', async () => {
  const pool: Pool = new ThreadPool(3, startProbe);
  expect(pool.threads).toHaveLength(0);
  expect(await pool.use('ann', ({ api }) => api.echo('one'))).toBe('one');
  await expect(pool.use('bob', ({ api }) => api.fail('listed'))).rejects.toThrow('it failed');
  expect(await pool.use('cat', ({ api }) => api.echo('two'))).toBe('two');
  expect(pool.threads).toHaveLength(1);
});

test("a key's work stays on one thread, and keys share one only when the pool is full", async () => {
  const pool: Pool = new ThreadPool(2, startProbe);
  const keys = ['ann', 'ann', 'bob', 'cat', 'dan', 'bob'];
  const places = keys.map((key) => occupy(pool, key)).map(({ thread }) => pool.threads.indexOf(thread));
  expect(places).toEqual([0, 0, 1, 0, 1, 1]);
});

test('a key keeps its thread until the last of its work has ended', async () => {
  const pool: Pool = new ThreadPool(2, startProbe);
  const first = occupy(pool, 'ann');
  const second = occupy(pool, 'ann');
  await first.finish();
  expect(occupy(pool, 'bob').thread).not.toBe(second.thread);
});

test('a thread that has ended is replaced, also for a key whose work on it has not returned', async () => {
  const pool: Pool = new ThreadPool(1, startProbe);
  const { thread } = occupy(pool, 'ann');
  const ending = thread.end('it was in the way');
  expect(await pool.use('ann', ({ api }) => api.echo('anew'))).toBe('anew');
  await ending;
  expect(pool.threads.map((own) => own === thread)).toEqual([false]);
});

test('a thread ends after a minute without work', async () => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'performance'] });
  const pool: Pool = new ThreadPool(1, startProbe);
  await occupy(pool, 'ann').finish();
  jest.advanceTimersByTime(59_000);
  const { thread, finish } = occupy(pool, 'bob');
  jest.advanceTimersByTime(120_000);
  await finish();
  jest.advanceTimersByTime(59_000);
  expect(thread.isAlive).toBe(true);
  jest.advanceTimersByTime(1000);
  expect(thread.isAlive).toBe(false);
});

test('closing it ends its threads, and fails their work', async () => {
  const pool: Pool = new ThreadPool(2, startProbe);
  const calls = ['ann', 'bob'].map((key) =>
    pool.use(key, ({ api }) => api.untilAborted(new AbortController().signal)).catch(({ message }) => message),
  );
  await pool.close();
  expect(await Promise.all(calls)).toEqual(['the process is stopping', 'the process is stopping']);
  expect(pool.threads).toHaveLength(0);
});
