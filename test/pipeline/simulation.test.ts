import { EmbeddedLog } from '#log';
import { scratchFolder } from '../support/command.js';
import { byStar } from '../support/feed.js';
import { World } from './world.js';

const SEEDS = Number(process.env.SEEDS ?? 400);
const AT_ONCE = 50;

async function simulate(log: EmbeddedLog, seed: number) {
  const world = new World(log, seed);
  await world.create();
  await world.subscribe();
  for (let crowd = seed % 5 === 0 ? 20 : 0; crowd > 0; crowd--) await world.subscribe(true);
  for (let turn = 0; turn < 50; turn++) {
    const choice = world.random(20);
    if (choice < 5) await world.publish();
    else if (choice < 7) await world.subscribe();
    else if (choice < 8) world.unsubscribe();
    else if (choice < 10) world.handOver();
    else await world.act();
  }
  await world.finish();
  const arrange = ({ text, ...rest }: { text: string }) => ({
    seed,
    ...rest,
    text: world.partitions > 1 ? byStar(text) : text,
  });
  for (const member of world.members)
    expect(arrange(await world.stored(member))).toEqual(arrange(world.expected(member)));
  return { ...world.faults, events: world.events };
}

test(
  `through crashes, hand-overs, stale owners and moves into and out of isolated pipelines, every subscription gets what its query gives alone (${SEEDS} seeds)`,
  async () => {
    const log = new EmbeddedLog(scratchFolder(), { onError: console.error, isDurable: false });
    const faults = [];
    for (let first = 0; first < SEEDS; first += AT_ONCE)
      faults.push(...(await Promise.all(Array.from({ length: AT_ONCE }, (_, i) => simulate(log, first + i)))));
    await log.close();
    expect(faults.filter(({ crashes, fenced }) => crashes > 0 && fenced > 0).length).toBeGreaterThan(SEEDS / 2);
    expect(faults.filter(({ events }) => events.has('isolated') && events.has('returned')).length).toBeGreaterThan(
      SEEDS / 2,
    );
  },
  3000 * SEEDS,
);
