import { setTimeout } from 'node:timers/promises';
import { serve } from '../support/api.js';
import { Command, eventually, runAlone, scratchFolder } from '../support/command.js';
import { queriesOn, readings, seededRandom } from '../support/feed.js';

const KILLS = 5;

test('after SIGKILLs during publishing, results are those of run: none lost, none repeated', async () => {
  const [data, random] = [scratchFolder(), seededRandom(2)];
  let { api, command } = await serve(data);
  const [url, queries] = [['--url', api.url], queriesOn('s')];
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
