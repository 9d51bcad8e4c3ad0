import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { serve, type Api } from '../support/api.js';
import { eventually, runAlone, scratchFolder, starglobe, type Command } from '../support/command.js';
import { queriesOn, readings } from '../support/feed.js';

const MEGABYTE = 2 ** 20;
const STEP = 5000;
const QUERIES = ['stream("s")', queriesOn('s')[2]];
const FULL = {
  status: 507,
  type: expect.stringContaining('problem+json'),
  text: expect.stringMatching(/disk is full/),
};

/** Publishes until the hub refuses, and returns how many items it has then. */
async function fill(api: Api, from: number) {
  for (let count = from; ; count += STEP) {
    const answer = await api.call('POST', '/v1/streams/s/items', readings(count, count + STEP));
    if (answer.status === 200) continue;
    expect(answer).toMatchObject(FULL);
    return count;
  }
}

async function expectResults(api: Api, ids: string[], count: number) {
  await api.ok('POST', '/v1/streams/s/end');
  for (const [i, id] of ids.entries())
    expect((await api.results(id)) === (await runAlone(QUERIES[i], 's', readings(0, count)))).toBe(true);
}

function limitFiles({ child }: Command, bytes: number | 'unlimited') {
  execFileSync('prlimit', ['--pid', String(child.pid), `--fsize=${bytes}:`]);
}

test('writes that really fail are refused, and the hub goes on where it was', async () => {
  const { api, command } = await serve(scratchFolder());
  await api.ok('PUT', '/v1/streams/s');
  const ids = await Promise.all(QUERIES.map((query) => api.subscribe(query)));
  await api.publish('s', readings(0, STEP));
  await api.reaches(ids[0], { seen: STEP });

  limitFiles(command, 2 * MEGABYTE);
  const count = await fill(api, STEP);
  expect(await api.call('PUT', '/v1/streams/t')).toMatchObject(FULL);
  expect(await api.call('POST', '/v1/subscriptions', { query: QUERIES[0] })).toMatchObject(FULL);
  expect(await api.ok('GET', '/v1/streams')).toMatchObject({ items: [{ name: 's', accepted: count }] });
  const { text } = await api.call('GET', `/v1/subscriptions/${ids[0]}/results?format=ndjson`);
  expect(text.startsWith(readings(0, STEP))).toBe(true);

  limitFiles(command, 'unlimited');
  await api.ok('PUT', '/v1/streams/t');
  await api.publish('s', readings(count, count + STEP));
  await expectResults(api, ids, count + STEP);
});

test('a hub whose metastore fails in the middle of a write says so and stops, and keeps what it had', async () => {
  const data = scratchFolder();
  const failing = join(scratchFolder(), 'failing');
  const env = { FAILING: failing, NODE_OPTIONS: `--require "${resolve('test/limits/failing-disk.cjs')}"` };
  const { api, command } = await serve(data, [], env);
  await api.ok('PUT', '/v1/streams/s');
  writeFileSync(failing, '');
  await expect(api.ok('PUT', '/v1/streams/t')).rejects.toThrow();
  expect((await command.ended).stderr).toContain('the metastore could not write to its disk');
  const restarted = await serve(data);
  expect(await restarted.api.ok('GET', '/v1/streams')).toMatchObject({ items: [{ name: 's' }] });
});

test('a disk that fills up keeps room for results, a restart and deletions', async () => {
  const disk = scratchFolder();
  const data = join(disk, 'data');
  const env = { DISK: disk, NODE_OPTIONS: `--require "${resolve('test/limits/small-disk.cjs')}"` };
  const resize = (megabytes: number) => {
    writeFileSync(join(disk, 'next'), String(megabytes * MEGABYTE));
    renameSync(join(disk, 'next'), join(disk, 'size'));
  };
  resize(100);
  let { api, command } = await serve(data, [], env);
  for (const name of ['s', 'old']) await api.ok('PUT', `/v1/streams/${name}`);
  const ids = [await api.subscribe(QUERIES[0])];
  await api.publish('old', `{"text": "${'x'.repeat(10 * MEGABYTE)}"}`);
  await api.publish('s', readings(0, STEP), 'first');

  const count = await fill(api, STEP);
  await api.reaches(ids[0], { state: 'running', seen: count });
  expect(await api.publish('s', readings(0, STEP), 'first')).toEqual({ accepted: STEP });
  const file = join(disk, 'more.ndjson');
  writeFileSync(file, readings(count, count + 10 * STEP));
  expect(await starglobe(['publish', 's', file, '--url', api.url])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^Published 0 items to "s"\.\nerror: The hub's disk is full[^\n]*\n$/),
  });

  // Something else takes all that is left.
  await command.kill('SIGKILL');
  resize(24 + statSync(join(data, 'log/data.mdb')).size / MEGABYTE);
  ({ api, command } = await serve(data, [], env));
  expect(existsSync(join(data, 'catalogue.spare'))).toBe(false);
  ids.push(await api.subscribe(QUERIES[1], { from: 'start' }));
  await api.reaches(ids[1], { state: 'stalled', reason: expect.stringMatching(/disk is full/) });

  // That is too little for items, but for the room of the deleted stream.
  resize(60 + statSync(join(data, 'log/data.mdb')).size / MEGABYTE);
  const publish = () => api.call('POST', '/v1/streams/s/items', readings(count, count + STEP));
  expect(await publish()).toMatchObject(FULL);
  await api.ok('DELETE', '/v1/streams/old');
  await eventually(async () => expect((await publish()).status).toBe(200));
  await expectResults(api, ids, count + STEP);

  await command.kill('SIGKILL');
  resize(0);
  expect(await starglobe(['serve', '--port', '0', '--data', data], '', env)).toMatchObject({
    status: 1,
    stderr: `error: The disk of ${data} is too full for a hub to start. Make room on it.\n`,
  });
});

test.each([
  ['> "$1/results.xml"', /^error: file too large\.\n$/],
  ['--out "$1"', /^error: \S+\.csv: file too large\.\n$/],
])('run %s fails in one line if its last write is cut short', (output, line) => {
  const run = `"$0" bin/starglobe.js run -e 'stream("s")' --stream s=examples/photons.xml --format csv`;
  const args = ['-c', `ulimit -f 4; ${run} ${output}`, process.execPath, scratchFolder()];
  expect(spawnSync('sh', args, { encoding: 'utf8' })).toMatchObject({ status: 1, stderr: expect.stringMatching(line) });
});
