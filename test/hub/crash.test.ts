import { setTimeout } from 'node:timers/promises';
import { ndjson } from '../engine/run-query.js';
import { serve } from '../support/api.js';
import { Command, eventually, runAlone, scratchFolder } from '../support/command.js';
import { queriesOn, readings, seededRandom } from '../support/feed.js';

const KILLS = 5;

test('after SIGKILLs during publishing, results are those of run: none lost, none repeated', async () => {
  const data = scratchFolder();
  const random = seededRandom(2);
  let { api, command } = await serve(data);
  const url = ['--url', api.url];
  const queries = queriesOn('s');
  await api.ok('PUT', '/v1/streams/s');
  const ids = await Promise.all(queries.map((query) => api.subscribe(query)));
  const follower = new Command(['subscribe', '--id', ids[2], '--format', 'ndjson', ...url]);
  const publisher = new Command(['publish', 's', '-', '--end', ...url]);

  let count = 0;
  const feeding = setInterval(() => publisher.child.stdin.write(readings(count, (count += 7))), 3);
  try {
    for (let kill = 0, accepted = 0; kill < KILLS; kill++) {
      await eventually(async () =>
        expect([follower.stdout !== '', (await api.ok('GET', '/v1/streams/s')).accepted > accepted]).toEqual([
          true,
          true,
        ]),
      );
      await setTimeout(100 + random(400));
      accepted = (await api.ok('GET', '/v1/streams/s')).accepted;
      await command.kill('SIGKILL');
      ({ api, command } = await serve(data, ['--port', new URL(api.url).port]));
    }
  } finally {
    clearInterval(feeding);
    publisher.child.stdin.end();
  }

  expect(await publisher.ended).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(`Published ${count} items`),
  });
  const expected = await Promise.all(queries.map((query) => runAlone(query, 's', readings(0, count))));
  for (const [i, id] of ids.entries()) expect(await api.results(id)).toBe(expected[i]);
  expect(await follower.ended).toMatchObject({ status: 0, stdout: expected[2] });
}, 240_000);

test("shuffled items leave each window's last row exact, through SIGKILLs", async () => {
  const data = scratchFolder();
  const random = seededRandom(3);
  const items = Array.from({ length: 6000 }, () => ({ t: random(2000), band: 'gri'[random(3)], flux: random(1000) }));
  const posts = Array.from({ length: 12 }, (_, post) => ndjson(items.slice(500 * post, 500 * (post + 1))));
  const query = `SELECT window_start AS start, band, window_revision AS revision, count(*) AS n, sum(flux) AS flux
    FROM s GROUP BY HOP(t, 50, 100), band`;
  let { api, command } = await serve(data);
  await api.ok('PUT', '/v1/streams/s');
  const ids = [await api.subscribe(query)];
  for (const [index, post] of posts.entries()) {
    await api.publish('s', post);
    if (index === 3) ids.push(await api.subscribe(query, { from: 'start' }));
    if (index !== 3 && index !== 7) continue;
    await api.reaches(ids[0], { seen: 500 * (index + 1) });
    await command.kill('SIGKILL');
    ({ api, command } = await serve(data));
  }
  await api.ok('POST', '/v1/streams/s/end');

  const exact: Record<string, { n: number; flux: number }> = {};
  for (const { t, band, flux } of items) {
    for (const start of [t - (t % 50) - 50, t - (t % 50)]) {
      const window = (exact[`${start} ${band}`] ??= { n: 0, flux: 0 });
      window.n++;
      window.flux += flux;
    }
  }
  for (const id of ids) {
    const last: typeof exact = {};
    const revisions: Record<string, number> = {};
    for (const line of (await api.results(id)).trim().split('\n')) {
      const { start, band, revision, ...values } = JSON.parse(line);
      const window = `${start} ${band}`;
      expect(revision).toBe((revisions[window] ?? -1) + 1);
      revisions[window] = revision;
      last[window] = values;
    }
    expect(last).toEqual(exact);
    expect(Math.max(...Object.values(revisions))).toBeGreaterThan(1);
    await api.reaches(id, { seen: items.length, rejected: 0, warnings: [] });
  }
}, 240_000);
