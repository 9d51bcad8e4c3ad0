import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync, gzipSync } from 'node:zlib';
import { block, header, record } from '../formats/support/avro-files.js';
import { serve, type Api } from '../support/api.js';
import { eventually, scratchFolder, starglobe, type Command } from '../support/command.js';

/* The real command and a real hub at their limits, with a small heap. */

const MEGABYTE = 2 ** 20;
const CAPPED = { NODE_OPTIONS: '--max-old-space-size=384' };
/** Buffers lie outside the heap, and a hub's worker threads each have a heap of their own. */
const RESIDENT_MEGABYTES_MAX = 1000;

/** A gigabyte of one character after a head, as a megabyte of gzip. */
function endless(head: string, character: string) {
  return Buffer.concat([gzipSync(head), ...Array(256).fill(gzipSync(Buffer.alloc(4 * MEGABYTE, character)))]);
}

/** A container with one block of records that are each a long. */
function avro(codec: string, bytes: Buffer, count = 1) {
  return Buffer.concat([header(record('r', { a: 'long' }), codec), block(count, bytes)]);
}

/** 10 GB, in blocks that each repeat one byte. */
const ZSTANDARD = Buffer.from(`28b52ffd0058${'02001000'.repeat(80_000)}03001000`, 'hex');
/** It opens with its size, 2 GB. */
const SNAPPY = Buffer.from('ffffffff07006100000000', 'hex');
const DEFLATE = deflateRawSync(Buffer.alloc(65 * MEGABYTE), { level: 1 });
const nested = (open: string, close: string, depth: number) => `${open.repeat(depth)}1${close.repeat(depth)}`;
const many = (write: (n: number) => string, separator: string) =>
  Array.from({ length: 200_000 }, (_, n) => write(n)).join(separator);
const QUADRATIC = 'for $p in stream("s") return count(tokenize($p/text, "a*b|a"))';
const LONG_TEXT = `{"text": "${'a'.repeat(200_000)}"}\n`;

describe('run stops with one line at', () => {
  const folder = scratchFolder();

  test.each([
    ['an endless item', 'a.xml.gz', endless('<r><a>', 'x'), 'larger than the limit of 64 MB'],
    ['endless nesting', 'a.json.gz', endless('', '['), 'more than 200 levels'],
    ['a block that expands to 10 GB', 'a.avro', avro('zstandard', ZSTANDARD), 'more than the limit of 64 MB'],
  ])('%s', async (_, name, bytes, message) => {
    writeFileSync(join(folder, name), bytes);
    const { status, stderr } = await starglobe(
      ['run', '-e', QUADRATIC, '--stream', `s=${join(folder, name)}`],
      '',
      CAPPED,
    );
    expect([status, stderr]).toEqual([1, expect.stringMatching(`^error: .*${message}.*\n$`)]);
  });
});

describe('a hub', () => {
  const data = scratchFolder();
  let api: Api;
  let command: Command;
  const publish = (body: Buffer | string, type: string) =>
    api.call('POST', '/v1/streams/s/items', body, { 'content-type': type });

  beforeAll(async () => {
    ({ api, command } = await serve(data, [], CAPPED));
    await api.ok('PUT', '/v1/streams/s');
  });

  // This also uses the connection of the refused request again.
  afterEach(async () => {
    await api.ok('GET', '/healthz');
    const [, kilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${command.child.pid}/status`, 'utf8'))!;
    expect(Number(kilobytes) / 1024).toBeLessThan(RESIDENT_MEGABYTES_MAX);
  });

  test.each([
    ['zipped whitespace', 'application/xml', () => endless('<r><a>1</a>', ' '), 413, '500 times its size'],
    ['zipped blank lines', 'application/x-ndjson', () => endless('{"a": 1}', '\n'), 413, '500 times its size'],
    ['too many bytes', 'application/json', () => Buffer.alloc(257 * MEGABYTE), 413, 'at most 256 MB'],
    ['too large an item', 'application/xml', () => `<r><a>${'x'.repeat(65 * MEGABYTE)}</a></r>`, 400, '64 MB'],
    ['deep XML', 'application/xml', () => nested('<a>', '</a>', 1e5), 400, '200 levels'],
    ['deep JSON', 'application/json', () => nested('{"a":', '}', 1e5), 400, '200 levels'],
    ['a million columns and one', 'text/csv', () => `${'a,'.repeat(1e6)}a\n`, 400, 'more than'],
    [
      'too many columns',
      'text/csv',
      () => `${many((n) => `c${n}`, ',')}\n${many(String, ',')}\n`,
      400,
      '100000 columns',
    ],
    [
      'too many names in XML',
      'application/xml',
      () => `<r><a>${many((n) => `<c${n}/>`, '')}</a></r>`,
      400,
      'different names',
    ],
    ['too many names in JSON', 'application/json', () => `{${many((n) => `"c${n}": 1`, ',')}}`, 400, 'different names'],
    ['zipped comments', 'text/csv', () => endless('a,b\n1,2\n', '#\n'), 400, 'empty or comments'],
    ['a deflate bomb', 'application/avro', () => avro('deflate', DEFLATE), 400, '64 MB'],
    ['a snappy bomb', 'application/avro', () => avro('snappy', SNAPPY), 400, '64 MB'],
    ['a zstandard bomb', 'application/avro', () => avro('zstandard', ZSTANDARD), 400, '64 MB'],
  ])('refuses %s, and stores nothing', async (_, type, body, status, message) => {
    expect(await publish(body(), type)).toMatchObject({ status, json: { detail: expect.stringContaining(message) } });
    expect(await api.ok('GET', '/v1/streams/s')).toMatchObject({ accepted: 0 });
  });

  test.each([
    ['a large body', { query: 'x'.repeat(5 * MEGABYTE) }, 413, '4 MB'],
    ['a deep body', `{"query": ${nested('[', ']', 4e4)}}`, 400, '"query"'],
    ['a million faults', { query: '1', deliver: Array(1e6).fill({}) }, 413, '50000 values'],
    ['long WXQuery', { query: 'stream("s")'.padEnd(200_001) }, 400, '200000 characters'],
    ['long SQL', { query: 'SELECT a FROM s'.padEnd(200_001) }, 400, '200000 characters'],
    ['deep WXQuery', { query: nested('(', ')', 5e4) }, 400, '200 levels'],
    ['deep SQL', { query: `SELECT ${nested('(', ')', 5e4)} FROM s` }, 400, '200 levels'],
    [
      'SQL that doubles at each level',
      { query: `SELECT ${nested('nullif(', ', a)', 60)} FROM s` },
      400,
      '200000 parts',
    ],
  ])('refuses a subscription with %s', async (_, body, status, message) => {
    const answer = await api.call('POST', '/v1/subscriptions', body, { 'content-type': 'application/json' });
    expect(answer).toMatchObject({ status, json: { detail: expect.stringContaining(message) } });
  });

  test('takes large and deep items, and a query with thousands of values', async () => {
    const ids = Array.from({ length: 5000 }, (_, i) => 2 * i);
    const id = await api.subscribe(`SELECT id, length(cutout) AS size FROM s WHERE id IN (${ids})`);
    await api.publish(
      's',
      `{"id": 9998, "cutout": "${'x'.repeat(20e6)}"}\n{"id": 3, "a": ${nested('{"a":', '}', 190)}}`,
    );
    await api.reaches(id, { seen: 2 });
    const { text } = await api.call('GET', `/v1/subscriptions/${id}/results?format=csv`);
    expect(text).toBe('id,size\n9998,20000000\n');
  });

  test('takes a cell of millions of quotes', async () => {
    const id = await api.subscribe('for $r in stream("s") return string-length($r/quotes)');
    await publish(`n,quotes\n1,"${'""'.repeat(10e6)}"\n`, 'text/csv');
    await api.reaches(id, { seen: 1 });
    expect((await api.call('GET', `/v1/subscriptions/${id}/results?format=csv`)).text).toBe('value\n10000000\n');
  });

  test('fails a pattern that reads its text again for each match, and no other', async () => {
    const slow = await api.subscribe(QUADRATIC);
    const quick = await api.subscribe(QUADRATIC.replace('a*b|a', 'b*a'));
    await api.publish('s', LONG_TEXT);
    await api.reaches(slow, { state: 'failed', reason: expect.stringContaining('steps on one item') });
    await api.reaches(quick, { state: 'running', emitted: 1 });
    expect((await api.call('GET', `/v1/subscriptions/${quick}/results?format=csv`)).text).toBe('value\n200001\n');
  });

  test('drops the oldest items of a full join, and says so', async () => {
    for (const name of ['a', 'b']) await api.ok('PUT', `/v1/streams/${name}`);
    const join = await api.subscribe('SELECT a.t FROM a, b WHERE b.t BETWEEN a.t AND a.t + 0.5', { joinItems: 100 });
    await api.publish('a', Array.from({ length: 1000 }, (_, t) => `{"t": ${t}}\n`).join(''));
    await api.reaches(join, { seen: 1000 });
    await api.publish('b', '{"t": 5}\n{"t": 999}\n');
    for (const name of ['a', 'b']) await api.ok('POST', `/v1/streams/${name}/end`);
    expect(await api.results(join, 'csv')).toMatch(/\n999\n$/);
    await api.reaches(join, { emitted: 1, warnings: [expect.stringContaining('cap')] });
  });
});

// These take minutes: LARGE=1 npm test -- memory-cap
(process.env.LARGE ? describe : describe.skip)('a hub with a heap of 2 GB', () => {
  const data = scratchFolder();
  let api: Api;
  let streams = 0;

  beforeAll(async () => ({ api } = await serve(data, [], { NODE_OPTIONS: '--max-old-space-size=2048' })));

  test('refuses too many items in a request', async () => {
    await api.ok('PUT', '/v1/streams/s');
    const body = avro('null', Buffer.alloc(1e7 + 1), 1e7 + 1);
    const answer = await api.call('POST', '/v1/streams/s/items', body, { 'content-type': 'application/avro' });
    expect(answer).toMatchObject({ status: 413, json: { detail: expect.stringContaining('10000000 items') } });
  });

  test.each([
    [
      'keys',
      'count(stream("S") |count 5 by n|)',
      1_000_001,
      { state: 'failed', reason: expect.stringContaining('1000000 keys') },
    ],
    [
      'values',
      `for $w in stream("S") |count 1000000 step 1| return (${Array.from({ length: 9 }, (_, i) => `sum(for $p in $w return $p/n + ${i})`)})`,
      1_000_000,
      { state: 'failed', reason: expect.stringContaining('10000000 values') },
    ],
  ])(
    'outlasts windows with too many %s',
    async (_, query, items, outcome) => {
      const name = `s${streams++}`;
      await api.ok('PUT', `/v1/streams/${name}`);
      const id = await api.subscribe(query.replace('"S"', `"${name}"`));
      await api.publish(name, Array.from({ length: items }, (_, n) => `{"n": ${n}}\n`).join(''));
      await eventually(
        async () => expect(await api.ok('GET', `/v1/subscriptions/${id}`)).toMatchObject(outcome),
        500_000,
      );
      await api.ok('DELETE', `/v1/subscriptions/${id}`);
    },
    600_000,
  );
});
