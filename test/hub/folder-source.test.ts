import { appendFileSync, mkdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { serve, type Api } from '../support/api.js';
import { scratchFolder, starglobe, type Command } from '../support/command.js';
import { readings, rowsOf } from '../support/feed.js';

const data = scratchFolder();
const root = scratchFolder();
const outside = scratchFolder();
let api: Api;
let command: Command;

const start = async () => void ({ api, command } = await serve(data, ['--allow-folder', root]));
const source = (...words: string[]) => starglobe(['source', ...words, '--url', api.url]);

/** Returns a function that gives the path of a file in the watched folder. */
async function watch(name: string, settings: object = {}) {
  mkdirSync(join(root, name));
  await api.ok('PUT', `/v1/sources/${name}`, {
    type: 'folder',
    path: join(root, name),
    settleSeconds: 0.2,
    ...settings,
  });
  return (file: string) => join(root, name, file);
}

beforeAll(start);

test.concurrent(
  'files of any format come in, an unreadable one is set aside whole, and a mended one is read',
  async () => {
    const path = await watch('mixed');
    writeFileSync(path('1.csv'), 'Night log\n\nn;mag\n1;17,5\n\n');
    writeFileSync(path('2.ndjson'), '{"n": 2}\n{"n": oops}\n');
    writeFileSync(path('3.json.gz'), gzipSync('[{"n": 3}]'));
    for (const name of ['.hidden', '4.json.part']) writeFileSync(path(name), '{"n": 4}');
    await api.shows('/v1/sources/mixed', { state: 'running', accepted: 2, rejected: 1, lag: 0 });
    expect((await source('rejects', 'mixed')).stdout).toMatch(/\n1 +\S+Z +mixed +file 2.ndjson +2.ndjson, line 2/);
    writeFileSync(path('2.ndjson'), '{"n": 2}\n{"n": 5}\n');
    await api.shows('/v1/sources/mixed', { accepted: 4 });
    expect(rowsOf(await api.stored('mixed'))).toEqual([{ n: 1, mag: 17.5 }, { n: 3 }, { n: 2 }, { n: 5 }]);
    expect((await source('list')).stdout).toMatch(/\nmixed +folder +mixed +4 +1 +0 +0 +\S+Z +- +running\n/);
  },
);

test.concurrent(
  'a file that grows goes on, one that is touched adds nothing, and a row without its end waits',
  async () => {
    const path = (await watch('log', { pattern: '*.csv' }))('log.csv');
    writeFileSync(`${path}.txt`, 'n\n9\n');
    await api.shows('/v1/sources/log', { warnings: ['no file fits "*.csv" yet'] });
    writeFileSync(path, 'n,mag\n1,10\n');
    await api.shows('/v1/sources/log', { accepted: 1 });
    utimesSync(path, 1, 1);
    appendFileSync(path, '2,20\n3,3');
    await api.shows('/v1/sources/log', { accepted: 2, lag: 1, warnings: [expect.stringContaining('no line break')] });
    appendFileSync(path, '0\n4,4');
    await api.shows('/v1/sources/log', { accepted: 4, rejected: 0, lag: 0 });
    appendFileSync(path, '0\n');
    await api.shows('/v1/streams/log/rejects', {
      items: [{ position: 'file log.csv, item 4', reason: expect.stringContaining('cut short') }],
    });
    writeFileSync(path, 'n,mag\n5,50\n');
    await api.shows('/v1/sources/log', { accepted: 5 });
    expect(rowsOf(await api.stored('log')).map(({ mag }) => mag)).toEqual([10, 20, 30, 4, 50]);
  },
);

test.concurrent('a table in UTF-16 grows row by row, and tables that declare their columns keep them', async () => {
  const path = await watch('wide', { read: { encoding: 'utf-16' } });
  const utf16 = (text: string) => Buffer.from(text, 'utf16le');
  writeFileSync(path('a.txt'), utf16('\ufeffname   mag\r\nη Car  4.3\r\n'));
  await api.shows('/v1/sources/wide', { accepted: 1 });
  appendFileSync(path('a.txt'), utf16('M 87   8.6\r\n'));
  await api.shows('/v1/sources/wide', { accepted: 2, rejected: 0, lag: 0 });
  writeFileSync(path('b.tbl'), utf16('|name|   mag|\n|char|double|\n 007     1.5\n'));
  await api.shows('/v1/sources/wide', { accepted: 3, rejected: 0 });
  expect(rowsOf(await api.stored('wide'))).toEqual([
    { name: 'η Car', mag: 4.3 },
    { name: 'M 87', mag: 8.6 },
    { name: '007', mag: 1.5 },
  ]);
});

test.concurrent('VOEvents are dropped by their ivorn, and one without is let in with a warning', async () => {
  mkdirSync(join(root, 'events'));
  ['ivorn="ivo://x#1"', 'ivorn="ivo://x#2"', 'ivorn="ivo://x#1"', '', ''].forEach((ivorn, n) =>
    writeFileSync(join(root, 'events', `${n}.xml`), `<VOEvent ${ivorn} version="2.0"><n>${n}</n></VOEvent>`),
  );
  expect(
    await source('add', 'events', '--folder', join(root, 'events'), '--once', '@ivorn', '--settle-seconds', '0'),
  ).toMatchObject({ status: 0 });
  await api.shows('/v1/sources/events', {
    accepted: 4,
    repeats: 1,
    warnings: ['some items have no value at "@ivorn"'],
  });
  expect(rowsOf(await api.stored('events')).map(({ n }) => n)).toEqual([0, 1, 3, 4]);
});

test.concurrent("a stream's types and missing values hold for its sources, also when they are set later", async () => {
  const path = await watch('typed');
  const columns = [{ name: 'mag', type: 'double' }];
  await api.ok('PUT', '/v1/streams/typed', { columns, missing: [-999] });
  await api.shows('/v1/sources/typed', { state: 'running' });
  writeFileSync(path('a.csv'), 'mag\n-999\n17\n');
  writeFileSync(path('b.csv'), 'mag\nbright\n');
  await api.shows('/v1/sources/typed', { accepted: 2, rejected: 1 });
  expect(await api.stored('typed', 'stream("typed")[mag < 18]')).toBe('{"mag":17}\n');
});

test.concurrent('nothing outside the allowed roots is read, by any path or link', async () => {
  writeFileSync(join(outside, 'private.json'), '{"n": 1}');
  for (const path of [outside, `${root}/..`, `${root}-sibling`])
    expect((await api.call('PUT', '/v1/sources/out', { type: 'folder', path })).status).toBe(403);
  expect((await api.call('GET', '/v1/streams/out')).status).toBe(404);
  symlinkSync(outside, join(root, 'door'));
  expect(await source('add', 'door', '--folder', join(root, 'door'))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('leads outside'),
  });
  symlinkSync(join(outside, 'private.json'), (await watch('links'))('a.json'));
  await api.shows('/v1/streams/links/rejects', {
    items: [{ reason: expect.stringContaining('link to outside'), bytes: 0 }],
  });
  expect(await api.stored('links')).toBe('');
});

test.concurrent('a source holds on to its folder and stream, and leaves the stream behind', async () => {
  const path = await watch('held');
  expect((await api.call('PUT', '/v1/sources/held', { type: 'folder', path: root })).json.detail).toContain(
    "its path can't change",
  );
  expect((await api.call('DELETE', '/v1/streams/held')).json.detail).toContain('the source "held"');
  await api.ok('POST', '/v1/streams/held/end');
  writeFileSync(path('late.json'), '{"n": 1}');
  await api.shows('/v1/sources/held', { state: 'stalled', reason: expect.stringContaining('has ended') });
  expect((await source('remove', 'held')).status).toBe(0);
  expect((await api.call('GET', '/v1/sources/held')).status).toBe(404);
  await api.ok('DELETE', '/v1/streams/held');
});

test('after a crash in the middle of a file, each item is there once', async () => {
  const count = 400_000;
  writeFileSync((await watch('large'))('readings.ndjson'), readings(0, count));
  for (let accepted = 0; accepted === 0;) ({ accepted } = await api.ok('GET', '/v1/streams/large'));
  await command.kill('SIGKILL');
  await start();
  await api.shows('/v1/sources/large', { accepted: count, lag: 0 });
  const sums = await api.stored('large', `for $w in stream("large") |count ${count}| return <sum>{sum($w/n)}</sum>`);
  expect(rowsOf(sums)).toEqual([{ sum: (count * (count - 1)) / 2 }]);
  expect((await api.ok('GET', '/v1/streams/large')).accepted).toBe(count);
});
