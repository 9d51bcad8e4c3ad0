import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { guardedHub, userOf } from '../access/support.js';
import { ndjson } from '../engine/run-query.js';
import type { Api } from '../support/api.js';
import { eventually, scratchFolder, type Command } from '../support/command.js';
import { PRELUDE, publish } from '../support/plugins.js';
import { evidenceTurnsContract } from './evidence-contract.js';

const STUCK = `${PRELUDE}
export const stuck = defineFunction({
  description: 'It never returns from 100 on.', pure: true, inputs: { x: number }, outputs: { y: number },
  call({ x }) { while (x >= 100); return { y: x }; },
});`;

let admin: Api;
let command: Command;

beforeAll(async () => {
  // The gateway has 30% of the memory, and its four threads a third of that: 40 MB each.
  const flags = ['--memory-megabytes', '1610', '--plugin-seconds', '100'];
  const env = { NODE_OPTIONS: `--require "${resolve('test/hub/early-deadline.cjs')}"` };
  ({ admin, command } = await guardedHub(flags, scratchFolder(), env));
  await admin.ok('PUT', '/v1/streams/keys', { timePath: 't' });
  const note = 'x'.repeat(200);
  await admin.publish('keys', ndjson(Array.from({ length: 200_000 }, (_, t) => ({ t, note }))));
});

describe('owners', () => evidenceTurnsContract(() => admin));

test.each([
  [
    'one item, which kills its thread,',
    `for $a in stream("keys")[t = 199999] let $s := (${[...Array(800).keys()]})
      return count(distinct-values(for $x in $s, $y in $s return concat($x, "-", $y, $a/t)))`,
  ],
  ['windows', 'for $w in stream("keys")|count 20 by t| return count($w)'],
  ["a join's Buffers", 'SELECT a.note, b.note AS other FROM keys a, keys b WHERE a.t BETWEEN b.t AND b.t + 1'],
])('a backtest that needs too much memory for %s gets 422, and the next one runs', async (_, query) => {
  expect((await admin.call('POST', '/v1/backtest', { query })).json).toMatchObject({
    status: 422,
    detail: expect.stringContaining('needs more than the 40 MB of memory'),
  });
  expect(await admin.ok('POST', '/v1/backtest', { query: 'stream("keys")[t >= 199990]' })).toMatchObject({
    emitted: 10,
  });
});

test('at the deadline a backtest has its counts so far and "why" fails, and waiting does not count', async () => {
  await publish(admin, 'stuck', '1.0.0', STUCK);
  await admin.ok('PUT', '/v1/streams/few', {});
  await admin.publish('few', ndjson(Array.from({ length: 200 }, (_, t) => ({ t }))));
  const user = await userOf(admin, 'looping', ['subscribe']);
  const query = 'for $a in stream("few") where ext:stuck($a/t) mod 2 = 0 return $a/t';
  let runMs = 500;
  // Nothing shows when a backtest has come to the endless call, so a try whose deadline was too early is repeated.
  const { first, stopped, refused, waiting } = await eventually(async () => {
    const stopping = user.call('POST', '/v1/backtest', { query, sample: 100 });
    const refusing = user.call('POST', '/v1/why', { query });
    // By this answer, those two have taken their owner's threads.
    await admin.ok('POST', '/v1/backtest', { query: 'stream("few")' });
    const answers = [stopping, refusing, user.call('POST', '/v1/backtest', { query: 'stream("few")' })];
    await setTimeout((runMs *= 2));
    command.child.kill('SIGUSR2');
    const first = (await Promise.race(answers)).json;
    const [stopped, refused, waiting] = (await Promise.all(answers)).map(({ json }) => json);
    expect(stopped.seen).toBeGreaterThanOrEqual(25);
    return { first, stopped, refused, waiting };
  });

  expect(first).not.toMatchObject({ complete: true });
  const { seen, emitted, sample, ...rest } = stopped;
  const evens = Array.from({ length: Math.ceil(seen / 2) }, (_, n) => `{"t":${2 * n}}`);
  expect(seen).toBeLessThanOrEqual(100);
  expect([emitted, sample]).toEqual([evens.length, evens]);
  expect(rest).toMatchObject({ complete: false, warnings: ['it was stopped after 20 s; the counts are those so far'] });
  expect(refused).toMatchObject({ status: 422, detail: 'This takes more than the limit of 20 s.' });
  expect(waiting).toMatchObject({ seen: 200, complete: true });
});

test('the hub has logged no fault, and stops although it has threads', async () => {
  expect(await command.kill('SIGTERM')).toMatchObject({ status: 0, stderr: expect.not.stringContaining('failed') });
});
