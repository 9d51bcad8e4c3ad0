import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Api } from '../support/api.js';
import { Command, eventually, runAlone, scratchFolder, starglobe } from '../support/command.js';
import { byStar, queriesOn, range, readings } from '../support/feed.js';

const PHOTONS = readFileSync('examples/photons.xml', 'utf8');
const XML = { 'content-type': 'application/xml' };

/** What users can rely on in any hub with at least two peers, embedded or a cluster. */
export function hubContract(hub: () => Api) {
  let count = 0;
  async function newStream(settings = {}) {
    const name = `s${++count}`;
    expect((await hub().call('PUT', `/v1/streams/${name}`, settings)).status).toBe(201);
    return name;
  }
  const end = (name: string) => hub().ok('POST', `/v1/streams/${name}/end`);
  const numbers = (name: string) => `stream("${name}")/n`;
  const lines = (...values: number[]) => values.map((n) => `{"n":${n}}\n`).join('');

  test('"now" sees what is accepted after it, and "start" replays first', async () => {
    const name = await newStream();
    await hub().publish(name, readings(0, 2));
    const now = await hub().subscribe(numbers(name));
    const start = await hub().subscribe(numbers(name), { from: 'start' });
    expect(await hub().publish(name, readings(2, 4))).toEqual({ accepted: 2 });
    await hub().reaches(start, {
      state: 'running',
      seen: 4,
      emitted: 4,
      lag: 0,
      warnings: [],
      peers: [expect.any(String)],
    });
    expect(await hub().ok('GET', `/v1/subscriptions/${start}/results?format=csv&after=1`)).toBe('n\n1\n2\n3\n');
    await end(name);
    expect([await hub().results(now), await hub().results(start)]).toEqual([lines(2, 3), lines(0, 1, 2, 3)]);
    expect(await hub().ok('GET', `/v1/subscriptions/${now}`)).toMatchObject({ state: 'ended', seen: 2, emitted: 2 });
    expect((await hub().call('POST', `/v1/streams/${name}/items`, readings(0, 1))).status).toBe(409);
  });

  test('several documents in one request are appended together or not at all', async () => {
    const name = await newStream();
    const post = (lengths: string, body: string) =>
      hub().call('POST', `/v1/streams/${name}/items`, body, {
        'content-type': 'text/csv',
        'starglobe-lengths': lengths,
      });
    for (const lengths of ['4,5', '4,x']) expect((await post(lengths, 'n\n1\nm\n2\n')).status).toBe(400);
    expect((await post('4,4', 'n\n1\nm\n"2')).status).toBe(400);
    expect((await post('4,4', 'n\n1\nm\n2\n')).json).toMatchObject({ accepted: 2 });
    expect(await hub().stored(name)).toBe('{"n":1}\n{"m":2}\n');
  });

  test('subscriptions that come at once each get their own answer and results', async () => {
    const name = await newStream();
    const all = range(0, 12);
    const more = [{}, { name: `${name}.view` }, { peer: 'nobody' }];
    const answers = await Promise.all(
      all.map((n) => hub().call('POST', '/v1/subscriptions', { query: `stream("${name}")[n = ${n}]/n`, ...more[n] })),
    );
    expect(answers.map(({ status }) => status)).toEqual(all.map((n) => (n === 2 ? 400 : 201)));
    await hub().publish(name, lines(...all));
    await end(name);
    for (const n of all.filter((own) => own !== 2)) expect(await hub().results(answers[n].json.id)).toBe(lines(n));
  });

  test('a repeated Idempotency-Key appends nothing, and neither does a malformed body', async () => {
    const name = await newStream();
    for (let i = 0; i < 2; i++) expect(await hub().publish(name, readings(0, 3), 'key')).toEqual({ accepted: 3 });
    const refusal = await hub().call('POST', `/v1/streams/${name}/items`, `${readings(0, 20_000)}{"n": oops}\n`);
    expect(refusal).toMatchObject({
      status: 400,
      type: expect.stringContaining('application/problem+json'),
      json: { line: 20_001, column: 7 },
    });
    expect(await hub().ok('GET', `/v1/streams/${name}`)).toMatchObject({ accepted: 3, stored: 3, ended: false });
  });

  test('one query reads items of every format, gzipped or not, and one of 3 MB', async () => {
    const name = await newStream();
    const id = await hub().subscribe(
      `for $r in stream("${name}") return <r>{$r/n} <size>{string-length($r/text)}</size></r>`,
    );
    const bodies: [string, string | Buffer][] = [
      ['text/xml; charset=utf-8', '<rows><row><n>170587115523932323</n></row></rows>'],
      ['application/json', JSON.stringify([{ n: 2, text: 'é'.repeat(1_500_000) }])],
      ['text/csv', gzipSync('Title\nn;text\n3;abc\n')],
      ['text/csv; delimiter=pipe', 'n|text\n4|a,b\n'],
    ];
    for (const [type, body] of bodies)
      await hub().ok('POST', `/v1/streams/${name}/items`, body, { 'content-type': type });
    await end(name);
    expect(await hub().results(id, 'csv')).toBe('n,size\n170587115523932323,0\n2,1500000\n3,3\n4,3\n');
  });

  test('server-sent events come live, and resume by Last-Event-ID', async () => {
    const name = await newStream();
    const id = await hub().subscribe(numbers(name));
    const response = await fetch(`${hub().url}/v1/subscriptions/${id}/results`, {
      headers: { accept: 'text/event-stream' },
    });
    await hub().publish(name, readings(5, 6));
    const reader = response.body!.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toBe('id: 1\ndata: {"n":5}\n\n');
    await reader.cancel();
    await hub().publish(name, readings(6, 8));
    await end(name);
    const resumed = await hub().ok('GET', `/v1/subscriptions/${id}/results?format=xml`, undefined, {
      accept: 'text/event-stream',
      'last-event-id': '2',
    });
    expect(resumed.replace(/^:.*\n\n/gm, '')).toBe('id: 3\ndata: <n>7</n>\n\nevent: end\ndata: {}\n\n');
  });

  test("a stream's DTD refuses stray items and paths; without one, a misspelt path is a warning", async () => {
    const typed = await newStream({ schema: readFileSync('examples/photons.dtd', 'utf8') });
    const loose = await newStream();
    const query = (name: string) => `for $p in stream("${name}")/photon\nreturn $p/cord`;
    const refusal = await hub().call('POST', '/v1/subscriptions', { query: query(typed) });
    expect(refusal.json).toMatchObject({
      status: 400,
      line: 2,
      column: 11,
      detail: expect.stringContaining('Did you mean "coord"?'),
    });
    expect(
      (await hub().call('POST', `/v1/streams/${typed}/items`, '<photons>\n<photon><energy/></photon></photons>', XML))
        .json,
    ).toMatchObject({ status: 400, line: 2 });
    const id = await hub().subscribe(query(loose));
    await hub().ok('POST', `/v1/streams/${loose}/items`, PHOTONS, XML);
    await hub().reaches(id, { seen: 300, emitted: 0, warnings: [expect.stringContaining('Did you mean "coord"?')] });
  });

  test("a stream's lateness keeps windows open, and a stream that drops later items counts them", async () => {
    const name = await newStream({ timePath: 'n', lateness: 5, late: 'drop' });
    const id = await hub().subscribe(`for $w in stream("${name}") |n diff 10| return <n>{count($w/n)}</n>`);
    await hub().publish(name, lines(1, 12, 2, 15, 3));
    await end(name);
    expect(await hub().results(id)).toBe(lines(2, 2));
    await hub().reaches(id, { rejected: 1, warnings: [expect.stringMatching(/too late.*item 5/)] });
  });

  test("a replay's stored items give one row a window, which live items then correct", async () => {
    const name = await newStream();
    await hub().publish(name, lines(21, 1, 12));
    await hub().publish(name, lines(2, 22));
    const query = `for $w in stream("${name}") |n diff 10|
      return <n>{1000 * window:start($w) + 100 * window:revision($w) + count($w)}</n>`;
    const id = await hub().subscribe(query, { from: 'start' });
    await hub().reaches(id, { emitted: 2 });
    await hub().publish(name, lines(3, 23, 30));
    await end(name);
    expect(await hub().results(id)).toBe(lines(2, 10_001, 103, 20_003, 30_001));
    await hub().reaches(id, { rejected: 0, warnings: [] });
  });

  test('an edit of a replay that has given no window yet starts over', async () => {
    const name = await newStream();
    await hub().publish(name, lines(11, 1));
    await hub().publish(name, lines(1e300, 2));
    const query = (where: string) => `SELECT count(*) AS n FROM "${name}" ${where} GROUP BY TUMBLE(n, 10)`;
    const id = await hub().subscribe(query(''), { from: 'start' });
    await hub().reaches(id, { state: 'failed', seen: 2 });
    await hub().ok('PATCH', `/v1/subscriptions/${id}`, { query: query('WHERE n < 100') });
    await end(name);
    expect(await hub().results(id)).toBe(lines(2, 1));
    await hub().reaches(id, { seen: 4, warnings: [] });
  });

  test("a view's readers get its corrected rows, and one that would count them twice fails", async () => {
    const name = await newStream();
    const view = `${name}.counts`;
    await hub().subscribe(`SELECT count(*) AS n FROM "${name}" GROUP BY TUMBLE(n, 10)`, { name: view });
    const reader = await hub().subscribe(numbers(view));
    const total = await hub().subscribe(`sum(${numbers(view)})`);
    await hub().publish(name, lines(1, 10, 2));
    await end(name);
    expect(await hub().results(reader)).toBe(lines(1, 2, 1));
    await hub().reaches(total, { state: 'failed', reason: expect.stringContaining('has corrected a time window') });
  });

  test('removing a subscription ends its followers and leaves the others running', async () => {
    const name = await newStream();
    const kept = await hub().subscribe(numbers(name));
    const removed = await hub().subscribe(numbers(name));
    const following = await fetch(`${hub().url}/v1/subscriptions/${removed}/results`, {
      headers: { accept: 'text/event-stream' },
    });
    expect((await hub().call('DELETE', `/v1/subscriptions/${removed}`)).status).toBe(204);
    expect(await following.text()).toMatch(/event: problem\ndata: \{"status":404/);
    expect((await hub().call('GET', `/v1/subscriptions/${removed}/results`)).status).toBe(404);
    expect((await hub().call('DELETE', `/v1/streams/${name}`)).status).toBe(409);
    await hub().publish(name, readings(0, 2));
    await hub().reaches(kept, { emitted: 2 });
    await hub().ok('DELETE', `/v1/subscriptions/${kept}`);
    await hub().ok('DELETE', `/v1/streams/${name}`);
    expect(await hub().ok('PUT', `/v1/streams/${name}`)).toMatchObject({ accepted: 0 });
  });

  test('a migration in the middle of windows changes no result', async () => {
    const name = await newStream();
    const ids = await Promise.all(queriesOn(name).map((query) => hub().subscribe(query)));
    const peers = (await hub().ok('GET', '/v1/network')).peers.map(({ id }: { id: string }) => id);
    for (let round = 0; round < 4; round++) {
      await hub().publish(name, readings(round * 53, round * 53 + 53));
      await hub().reaches(ids[0], { seen: round * 53 + 53 });
      expect((await hub().ok('POST', `/v1/subscriptions/${ids[0]}/migrate`, { peer: peers[round % 2] })).peers).toEqual(
        [peers[round % 2]],
      );
    }
    await end(name);
    for (const [i, query] of queriesOn(name).entries())
      expect(await hub().results(ids[i])).toBe(await runAlone(query, name, readings(0, 212)));
  });

  test('partitions run on several peers: filters and windows by the key, and nothing that would be wrong', async () => {
    const name = await newStream({ partitions: 4, key: 'star' });
    const [filter, keyed, unkeyed] = queriesOn(name);
    const ids = [await hub().subscribe(filter), await hub().subscribe(keyed)];
    for (const query of [unkeyed, `count(stream("${name}"))`, keyed.replace('by star', 'by flux')]) {
      expect((await hub().call('POST', '/v1/subscriptions', { query })).json.detail).toMatch(
        /several partitions.*by star/,
      );
    }
    for (let from = 0; from < 900; from += 300) await hub().publish(name, readings(from, from + 300));
    await end(name);
    for (const [i, query] of [filter, keyed].entries())
      expect(byStar(await hub().results(ids[i]))).toEqual(byStar(await runAlone(query, name, readings(0, 900))));
    expect((await hub().reaches(ids[1], { state: 'ended', seen: 900 })).peers.length).toBeGreaterThan(1);
    const { pipelines } = await hub().ok('GET', '/v1/network');
    expect(
      pipelines.filter(
        (pipeline: { stream: string; itemsRead: number }) => pipeline.stream === name && pipeline.itemsRead > 0,
      ).length,
    ).toBeGreaterThan(2);
  });

  test("a window on a field's own key fails on partitions rather than give a wrong answer", async () => {
    const name = await newStream({ partitions: 2, key: 'star' });
    const id = await hub().subscribe(`for $w in stream("${name}")/twin |count 1 by star| return count($w)`);
    await hub().publish(name, '{"star":"a","twin":{"star":"b"}}\n');
    await hub().reaches(id, { state: 'failed', reason: expect.stringContaining('whole items') });
    await expect(hub().results(id)).rejects.toThrow();
  });

  test('publish and subscribe give the bytes that run gives', async () => {
    const url = ['--url', hub().url];
    expect(
      await starglobe(['publish', 'photons', 'examples/photons.xml', '--rate', '1000', '--end', ...url]),
    ).toMatchObject({ status: 0, stderr: 'Published 300 items to "photons".\n' });
    for (const [query, format] of [
      ['vela', 'xml'],
      ['rxj', 'csv'],
      ['rxj-light-curve', 'ndjson'],
    ]) {
      const args = [`examples/vela/${query}.xq`, '--format', format];
      const { stdout } = await starglobe(['run', ...args, '--stream', 'photons=examples/photons.xml']);
      expect(await starglobe(['subscribe', ...args, '--from', 'start', ...url])).toMatchObject({ status: 0, stdout });
    }
    expect((await starglobe(['describe', 'photons', ...url])).stdout).toBe(
      (await starglobe(['describe', 'examples/photons.xml'])).stdout,
    );
    expect((await starglobe(['explain', 'examples/vela/vela.xq', ...url])).stdout).toMatch(
      /^scan photons\n.*shares one pass over "photons" with 3 other/s,
    );
    expect(await starglobe(['subscribe', '-e', 'stream("fotons")', ...url])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean "photons"?'),
    });
  });

  test('publish sends nothing of files if one is cut off', async () => {
    const name = await newStream();
    const path = join(scratchFolder(), 'cut.xml');
    writeFileSync(path, PHOTONS.slice(0, 20_000));
    const { status, stderr } = await starglobe(['publish', name, 'examples/photons.xml', path, '--url', hub().url]);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/cut.xml, line \d+.*cut off/)]);
    expect((await hub().ok('GET', `/v1/streams/${name}`)).accepted).toBe(0);
  });

  test('an interrupted subscribe says how to resume, and the resumed one reports rejected values', async () => {
    const name = await newStream();
    const options = ['--format', 'ndjson', '--url', hub().url];
    const first = new Command(['subscribe', '-e', `stream("${name}")[n > 0]/n`, ...options]);
    await first.says(/Subscribed/);
    await hub().publish(name, lines(1, 2));
    await eventually(() => expect(first.stdout).toBe(lines(1, 2)));
    const [, resume] = /To resume: starglobe (.*)/.exec((await first.kill('SIGINT')).stderr)!;
    await hub().publish(name, `{"n":"many"}\n${lines(3)}`);
    await end(name);
    expect(await starglobe([...resume.split(' '), ...options])).toMatchObject({
      status: 3,
      stdout: lines(3),
      stderr: expect.stringContaining('"many" at item 3'),
    });
  });
}
