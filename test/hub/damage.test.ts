import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serve } from '../support/api.js';
import { scratchFolder } from '../support/command.js';

test('a bit that flips in the data folder is named as damage, and its value is not served', async () => {
  const data = scratchFolder();
  const first = await serve(data);
  await first.api.ok('PUT', '/v1/streams/s');
  const id = await first.api.subscribe('stream("s")/mag');
  for (const [index, mag] of [16.5, 17.123456, 18.5].entries()) {
    await first.api.publish('s', `{"mag": ${mag}}`);
    await first.api.reaches(id, { emitted: index + 1 });
  }
  await first.command.kill('SIGTERM');
  const path = join(data, 'log/data.mdb');
  writeFileSync(path, readFileSync(path, 'latin1').replaceAll('17.123456', '13.123456'), 'latin1');

  const { api } = await serve(data);
  const replay = await api.subscribe('stream("s")/mag', { from: 'start' });
  await api.reaches(replay, { state: 'failed', reason: expect.stringContaining('damaged'), emitted: 1 });
  const results = `/v1/subscriptions/${id}/results`;
  expect(await api.ok('GET', results, undefined, { accept: 'text/event-stream' })).toMatch(
    /^id: 1\ndata: \{"mag":16.5\}\n\nevent: problem\n.*damaged: the one with the results 2 to 2 /,
  );
  expect(await api.ok('GET', `${results}?format=ndjson&after=2`)).toBe('{"mag":18.5}\n');
});
