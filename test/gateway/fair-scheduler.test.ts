import { FairScheduler } from '../../apps/gateway/src/worker/fair-scheduler.js';

/** Jobs whose turns each move a manual clock on, and the order in which their turns came. */
function simulate() {
  let nowMs = 0;
  let lastId = 0;
  const order: string[] = [];
  const scheduler = new FairScheduler(
    () => undefined,
    () => nowMs,
  );
  async function work(name: string, turnMs: number, count: number, onTurn?: (turn: number) => void) {
    const job = { id: ++lastId, owner: name.toLowerCase() };
    for (let turn = 1; turn <= count; turn++) {
      await scheduler.takeTurn(job);
      order.push(name);
      nowMs += turnMs;
      onTurn?.(turn);
    }
  }
  return { work, order: () => order.join('') };
}

test('owners get equal time, however long their turns are', async () => {
  const { work, order } = simulate();
  await Promise.all([work('a', 35, 2), work('b', 10, 6)]);
  expect(order()).toBe('abbbbabb');
});

test('an owner gains nothing by having many jobs, and those alternate', async () => {
  const { work, order } = simulate();
  await Promise.all([work('a', 10, 2), work('A', 10, 2), work('b', 11, 4)]);
  expect(order()).toBe('abAbabAb');
});

test('an owner who comes later goes next, but has saved up no time', async () => {
  const { work, order } = simulate();
  let late: Promise<void> | undefined;
  await work('a', 10, 6, (turn) => {
    if (turn === 3) late = work('b', 11, 3);
  });
  await late;
  expect(order()).toBe('aaabababa');
});
