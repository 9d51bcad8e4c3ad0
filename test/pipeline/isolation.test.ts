import { MemoryBudget, SHARED, TimeShares, type Member } from '#runtime';
import { IsolatedPolicy } from '../../libs/runtime/src/queries/policies/isolated-policy.js';
import { range } from '../support/feed.js';
import { LocalPipelines } from './local-pipelines.js';
import { log, resultsOf, setUp } from './stage.js';

/** Each look at the clock takes a millisecond, so a query's time follows its steps. */
class StepClock extends TimeShares {
  ms = 0;
  override readonly nowMs = () => this.ms;

  override lap() {
    this.ms++;
    return 1;
  }
}

const NINE = '(1, 2, 3, 4, 5, 6, 7, 8, 9)';
const loops = [...'abcde'].map((name) => `for $${name} in ${NINE}`).join(' ');
/** Some hundred thousand steps for each of the first 40 items, and few for the later ones. */
const COSTLY = `for $r in stream("s") return if ($r/n < 40) then count(${loops} return $r/n) + $r/n else $r/n`;
const costlyResults = (items: number) => range(0, items).map((n) => (n < 40 ? 9 ** 5 + n : n));
const sharedIds = ({ supervisor }: LocalPipelines) => supervisor.memberships.get(SHARED)!.members.map(({ id }) => id);

async function settle(local: LocalPipelines, members: Member[], halts?: Record<string, string>) {
  const membership = { members, horizon: 100, halts };
  while (await local.step(membership));
}

afterAll(() => log.close());

test('a costly query is isolated before it has finished a record, and returns once it is cheap', async () => {
  const world = await setUp();
  const costly = { ...(await world.member(COSTLY)), owner: 'mallory' };
  const cheap = { ...(await world.member('stream("s")/n')), owner: 'alice' };
  const shares = new StepClock();
  const local = await LocalPipelines.open(log, world.assign(), { shares });
  await world.publish(0, 40);

  await local.step({ members: [costly, cheap], horizon: 100 }, (key) => key === SHARED);
  expect((await resultsOf(cheap)).values).toEqual(range(0, 40));
  expect((await resultsOf(costly)).values).toEqual([]);
  expect(sharedIds(local)).toEqual([cheap.id]);

  await settle(local, [costly, cheap]);
  expect(local.progress.get(costly.id)).toMatchObject({ seen: 40, slowed: expect.stringMatching(/more than 150 ms/) });
  shares.ms += 60_000;
  await settle(local, [costly, cheap]);
  expect(sharedIds(local)).toEqual([cheap.id]);

  await world.publish(40, 50);
  await settle(local, [costly, cheap]);
  expect(sharedIds(local)).toEqual([costly.id, cheap.id]);
  expect(local.progress.get(costly.id)?.slowed).toBeUndefined();
  expect((await resultsOf(costly)).values).toEqual(costlyResults(50));
});

test('so is one that opens very many windows, before their state is stored', async () => {
  const world = await setUp();
  const keyed = await world.member('for $w in stream("s") |count 2 by n mod 5000| return sum($w/n)');
  const shares = new StepClock();
  jest.spyOn(shares, 'lap').mockReturnValue(3);
  const local = await LocalPipelines.open(log, world.assign(), { shares });
  await world.publish(0, 5000);
  await local.step({ members: [keyed], horizon: 100 }, (key) => key === SHARED);
  expect(sharedIds(local)).toEqual([]);
  expect([...(await log.readCheckpoint(world.assign().id)).keys()].filter((key) => key.startsWith('state/'))).toEqual(
    [],
  );
});

test('one costly item is found in a few tries, and the many around it are not read one by one', async () => {
  const world = await setUp();
  const deep = [...'abcdef'].map((name) => `for $${name} in ${NINE}`).join(' ');
  const query = `for $r in stream("s") where $r/n >= 19995 return if ($r/n = 19999) then count(${deep} return 1) else 0`;
  const member = await world.member(query);
  // Only work that looks at the clock very often takes any time.
  let laps = 0;
  const shares = new StepClock();
  jest.spyOn(shares, 'lap').mockImplementation(() => (++laps > 50 ? 20 : 0));
  const slices = jest.spyOn(IsolatedPolicy.prototype, 'noteSlice');
  const tries = jest.spyOn(IsolatedPolicy.prototype, 'noteInterruption');
  const local = await LocalPipelines.open(log, world.assign(), { shares, onRun: () => (laps = 0) });
  await world.publish(0, 20_000);
  await settle(local, [member]);
  expect((await resultsOf(member)).values).toEqual([0, 0, 0, 0, 9 ** 6]);
  expect(tries.mock.calls.length).toBeGreaterThan(0);
  expect(tries.mock.calls.length).toBeLessThanOrEqual(4);
  expect(slices.mock.calls.length).toBeLessThan(300);
  jest.restoreAllMocks();
});

test('an isolated query halts within a record, and its successor goes on from that very item', async () => {
  const world = await setUp();
  const costly = await world.member(COSTLY);
  const local = await LocalPipelines.open(log, world.assign(), { shares: new StepClock() });
  await world.publish(0, 40);
  const running = { members: [costly], horizon: 100 };
  while ((await resultsOf(costly)).values.length === 0) await local.step(running);
  await settle(local, [costly], { [costly.id]: 'edit' });

  const [position] = local.progress.get(costly.id)!.halt!.positions;
  expect(position).toBeLessThan(40);
  const succession = { firstResult: position, hasDroppedState: false };
  const next = {
    ...(await world.member('for $r in stream("s") return -$r/n')),
    output: costly.output,
    starts: [position],
    succession,
  };
  await settle(local, [next]);
  expect((await resultsOf(costly)).values).toEqual([...costlyResults(position), ...range(position, 40).map((n) => -n)]);
});

test("the query that passes its owner's share of memory fails, keeps its place, and can go on when there is room", async () => {
  const world = await setUp();
  const keyed = async (owner: string) => ({
    ...(await world.member('for $w in stream("s") |count 2 by n mod 500| return sum($w/n)')),
    owner,
  });
  const first = await keyed('mallory');
  const second = await keyed('mallory');
  const others = await keyed('alice');
  const local = await LocalPipelines.open(log, world.assign(), { budget: new MemoryBudget(12e6) });
  await world.publish(0, 500);
  await settle(local, [first, second, others]);
  expect([first, second, others].map(({ id }) => local.progress.get(id)?.failure)).toEqual([
    undefined,
    expect.stringMatching(/more than their share of the peer's memory/),
    undefined,
  ]);

  await settle(local, [second, others], { [second.id]: 'resume' });
  await world.publish(500, 1000);
  await settle(local, [second, others]);
  for (const member of [second, others])
    expect((await resultsOf(member)).values).toEqual(range(0, 500).map((n) => 2 * n + 500));
});

test('a query that ends its thread is isolated, and fails the second time', async () => {
  const world = await setUp();
  const members = [await world.member('stream("s")/n'), await world.member('stream("s")/n')];
  const local = await LocalPipelines.open(log, world.assign());
  const crash = async (end: number) => {
    await world.publish(end - 2, end);
    await settle(local, members);
    for (const key of local.pipelines.keys()) local.end(key);
    await local.supervisor.blame(members[0].id, 'it took too much');
  };
  await crash(2);
  expect(sharedIds(local)).toEqual([members[1].id]);
  await crash(4);
  await world.publish(4, 6);
  await settle(local, members);
  expect(local.progress.get(members[0].id)?.failure).toBe('it has ended the thread that ran it: it took too much');
  expect((await resultsOf(members[0])).values).toEqual(range(0, 4));
  expect((await resultsOf(members[1])).values).toEqual(range(0, 6));
});

test("an owner's many middling queries leave together when another owner shares the thread, and not before", async () => {
  const world = await setUp();
  const many = await Promise.all(
    range(0, 150).map(async () => ({ ...(await world.member('stream("s")/n')), owner: 'mallory' })),
  );
  const other = { ...(await world.member('stream("s")/n')), owner: 'alice' };
  const local = await LocalPipelines.open(log, world.assign(), { shares: new StepClock() });
  await world.publish(0, 2);
  await settle(local, many);
  expect(local.events).toEqual(new Set());

  await world.publish(2, 4);
  await settle(local, [...many, other]);
  expect([...local.supervisor.memberships.keys()]).toEqual([SHARED, 'owner mallory']);
  for (const member of [...many, other]) expect((await resultsOf(member)).values).toEqual(range(0, 4));
});

test("an owner's second costly query gets only what is left of their share, and the others get none of that record", async () => {
  const world = await setUp();
  const costly = await Promise.all(
    range(0, 5).map(async () => ({ ...(await world.member(COSTLY)), owner: 'mallory' })),
  );
  const other = { ...(await world.member('stream("s")/n')), owner: 'alice' };
  const shares = new StepClock();
  const local = await LocalPipelines.open(log, world.assign(), { shares });
  await world.publish(0, 40);
  await local.step({ members: [...costly, other], horizon: 100 }, (key) => key === SHARED);
  expect((await resultsOf(other)).values).toEqual(range(0, 40));
  expect(shares.ms).toBeLessThan(230);
  expect(local.supervisor.memberships.get('owner mallory')?.members).toHaveLength(4);
});
