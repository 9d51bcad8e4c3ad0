import { EmbeddedLog } from '#log';
import { scratchFolder } from '../support/command.js';
import { History } from './history.js';

const SEEDS = Number(process.env.SEEDS ?? 100);
const AT_ONCE = 25;
const EVENTS = [
  'items reused',
  'items widened',
  'panes',
  'panes reused',
  'results',
  'picked from a wider flow',
  'replayed',
  'items of held windows',
  'results of held windows',
  'narrowed',
  'rerouted',
  'rejected',
  'collected',
  'isolated',
  'returned',
];

async function simulate(log: EmbeddedLog, seed: number) {
  const history = new History(log, seed);
  await history.network.create();
  for (let turn = 0; turn < 100; turn++) {
    const choice = history.random(40);
    if (choice < 4) await history.publish();
    else if (choice < 11) await history.subscribe();
    else if (choice < 14) await history.unsubscribe();
    else if (choice < 15) await history.change();
    else if (choice < 18) await history.collect();
    else if (choice < 19) await history.network.settle();
    else await history.network.act();
  }
  for (const { actual, expected } of await history.end()) expect(actual).toEqual(expected);
  return new Set([...history.events, ...history.network.events]);
}

test(
  `on random networks, subscriptions that come and go get what a naive evaluator gives from their start (${SEEDS} seeds)`,
  async () => {
    const log = new EmbeddedLog(scratchFolder(), { onError: console.error, isDurable: false });
    const histories: Set<string>[] = [];
    for (let first = 0; first < SEEDS; first += AT_ONCE)
      histories.push(...(await Promise.all(Array.from({ length: AT_ONCE }, (_, i) => simulate(log, first + i)))));
    await log.close();
    const rare = EVENTS.filter((event) => histories.filter((events) => events.has(event)).length < SEEDS / 20);
    expect(rare).toEqual([]);
  },
  5000 * SEEDS,
);
