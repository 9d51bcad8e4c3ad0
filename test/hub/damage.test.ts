import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serve } from '../support/api.js';
import { scratchFolder } from '../support/command.js';
import { receiver } from '../support/receivers.js';

test('a bit that flips in the data folder is named as damage, and its value is not served', async () => {
  const data = scratchFolder();
  const flags = ['--allow-target', '127.0.0.1'];
  const first = await serve(data, flags);
  await first.api.ok('PUT', '/v1/streams/s');
  const id = await first.api.subscribe('stream("s")/mag');
  for (const [index, mag] of [16.5, 17.123456, 18.5].entries()) {
    await first.api.publish('s', `{"mag": ${mag}}`);
    await first.api.reaches(id, { emitted: index + 1 });
  }
  await first.command.kill('SIGTERM');
  const path = join(data, 'log/data.mdb');
  writeFileSync(path, readFileSync(path, 'latin1').replaceAll('17.123456', '13.123456'), 'latin1');

  const { api } = await serve(data, flags);
  const replay = await api.subscribe('stream("s")/mag', { from: 'start' });
  await api.reaches(replay, { state: 'failed', reason: expect.stringContaining('damaged'), emitted: 1 });
  const results = `/v1/subscriptions/${id}/results`;
  expect(await api.ok('GET', results, undefined, { accept: 'text/event-stream' })).toMatch(
    /^id: 1\ndata: \{"mag":16.5\}\n\nevent: problem\n.*damaged: the one with the results 2 to 2 /,
  );
  expect(await api.ok('GET', `${results}?format=ndjson&after=2`)).toBe('{"mag":18.5}\n');

  let csv = '';
  const { body } = await fetch(`${api.url}${results}?format=csv`);
  const sink = new WritableStream<string>({ write: (text) => void (csv += text) });
  await expect(body?.pipeThrough(new TextDecoderStream()).pipeTo(sink)).rejects.toThrow();
  expect(csv).toMatch(/^mag\n16.5\n\n# error: .*the results 2 to 2 /);

  const hook = await receiver();
  const deliveries = `/v1/subscriptions/${id}/deliveries`;
  await api.ok('POST', `${deliveries}?after=0`, { type: 'webhook', url: hook.url });
  await api.reaches(id, { deliveries: [{ state: 'running', delivered: 2, refused: 1, setAside: 1, pending: 0 }] });
  await api.ok('POST', `${deliveries}/1/resend`);
  await api.publish('s', '{"mag": 19.5}');
  await api.reaches(id, { deliveries: [{ delivered: 3, setAside: 1, retrying: 0 }] });
  expect(hook.calls.map((call) => JSON.parse(call.body).mag)).toEqual([16.5, 18.5, 19.5]);
  expect((await api.ok('GET', `${deliveries}/1/set-aside`)).items).toEqual([
    { result: 2, reason: 'its stored record is damaged', failedAt: expect.any(String), retrying: false },
  ]);
});
