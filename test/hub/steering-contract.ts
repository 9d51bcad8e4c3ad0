import type { Api } from '../support/api.js';
import { eventually, starglobe } from '../support/command.js';
import { range, readings, rowsOf } from '../support/feed.js';

/** Pausing, resuming, editing and retention, on any hub. */
export function steeringContract(hub: () => Api) {
  test.each([1, 3])(
    'on %i partitions, a pause and edits lose and repeat no item, and a follower stays',
    async (partitions) => {
      const api = hub();
      const stream = `edited${partitions}`;
      const query = (version: number) => `for $r in stream("${stream}") return <r>{$r/n}<v>${version}</v></r>`;
      await api.ok('PUT', `/v1/streams/${stream}`, { partitions, key: 'star' });
      const id = await api.subscribe(query(1));
      const path = `/v1/subscriptions/${id}`;
      const followed = api.results(id);
      const startMs = Date.now();
      await api.publish(stream, readings(0, 20));
      const { lastItemAt, lastResultAt } = await api.reaches(id, { seen: 20, emitted: 20, lag: 0 });
      for (const time of [lastItemAt, lastResultAt]) expect(Date.parse(time)).toBeGreaterThanOrEqual(startMs);

      expect(await api.ok('POST', `${path}/pause`)).toMatchObject({ state: 'paused', seen: 20 });
      await api.publish(stream, readings(20, 50));
      expect(await api.stored(stream)).not.toBe('');
      expect(await api.ok('PATCH', path, { query: query(2) })).toMatchObject({ id, query: query(2), state: 'paused' });
      expect(await api.stored(stream)).not.toBe('');
      expect(await api.ok('GET', path)).toMatchObject({ state: 'paused', seen: 20, emitted: 20, lag: 30, lastItemAt });

      await api.ok('POST', `${path}/resume`);
      await api.reaches(id, { state: 'running', seen: 50 });
      const feeding = (async () => {
        for (let n = 50; n < 150; n += 5) await api.publish(stream, readings(n, n + 5));
      })();
      await api.ok('PATCH', path, { query: query(3) });
      await feeding;
      await api.publish(stream, readings(150, 160));
      await api.ok('POST', `/v1/streams/${stream}/end`);

      const rows = rowsOf(await followed);
      expect(rows.map(({ n }) => n).sort((a, b) => a - b)).toEqual(range(0, 160));
      const versions = (from: number, to: number) =>
        new Set(rows.filter(({ n }) => n >= from && n < to).map(({ v }) => v));
      expect([versions(0, 20), versions(20, 50), versions(150, 160)]).toEqual([1, 2, 3].map((v) => new Set([v])));
      expect(await api.results(id)).toBe(await followed);
      await api.reaches(id, { id, state: 'ended', seen: 160, emitted: 160, lag: 0 });
      await api.ok('DELETE', path);
      expect((await api.call('GET', path)).status).toBe(404);
    },
  );

  test('an edited view keeps its id everywhere, and a bad edit changes nothing', async () => {
    const api = hub();
    for (const stream of ['edited', 'unedited']) await api.ok('PUT', `/v1/streams/${stream}`);
    const id = await api.subscribe('SELECT n FROM edited', { name: 'edited.view' });
    const reader = await api.subscribe('stream("edited.view")');
    const path = `/v1/subscriptions/${id}`;
    await api.publish('edited', readings(0, 2));
    await api.reaches(id, { seen: 2 });
    for (const [query, problem] of [
      ['SELECT n\nFROM edited WHERE', { status: 400, line: 2 }],
      ['SELECT n FROM unedited', { status: 409, detail: expect.stringContaining('keep the first stream') }],
      ['CREATE VIEW other AS SELECT n FROM edited', { status: 400 }],
    ] as const)
      expect((await api.call('PATCH', path, { query })).json).toMatchObject(problem);
    await api.ok('PATCH', path, { query: 'SELECT flux FROM edited WHERE n > 2' });
    await api.publish('edited', readings(2, 4));

    expect((await api.ok('GET', '/v1/streams/edited.view')).producer).toBe(id);
    expect((await api.call('DELETE', '/v1/streams/edited')).json.detail).toContain(id);
    expect(
      (await api.ok('GET', '/v1/subscriptions?limit=1000')).items.filter((own) => own.stream === 'edited'),
    ).toMatchObject([{ id }]);
    expect(await api.ok('GET', `${path}/explanation`)).toMatchObject({ stream: 'edited' });
    await api.ok('POST', '/v1/streams/edited/end');
    expect(await api.results(id, 'csv')).toBe('n,flux\n0,\n1,\n,757\n');
    expect(await api.results(reader)).toBe('{"n":0}\n{"n":1}\n{"flux":757}\n');
  });

  test('a quiet event stream sends heartbeats', async () => {
    const api = hub();
    await api.ok('PUT', '/v1/streams/quiet');
    const url = `${api.url}/v1/subscriptions/${await api.subscribe('stream("quiet")')}/results?heartbeat=1`;
    const reader = (await fetch(url, { headers: { accept: 'text/event-stream' } })).body!.getReader();
    expect(Buffer.from((await reader.read()).value!).toString()).toMatch(/^event: heartbeat\ndata: \{\}\n\n/);
    await reader.cancel();
  });

  test('each subscription keeps its results as long as its own retention says', async () => {
    const api = hub();
    const query = 'stream("retained")';
    const byDefault = { seconds: 7 * 24 * 3600, bytes: 1e10 };
    const brief = { ...byDefault, seconds: 1 };
    const cli = (...args: string[]) =>
      starglobe([...args, '--url', api.url, ...(api.token ? ['--token', api.token] : [])]);
    await api.ok('PUT', '/v1/streams/retained');
    const kept = await api.subscribe(query);
    const asked = await api.subscribe(query, { retention: { seconds: 1 } });
    const patched = await api.subscribe(query, { name: 'patched', retention: { bytes: 5e9 } });
    const lengthened = await api.subscribe(query, { retention: { seconds: 1 } });
    await api.subscribe(query, { name: 'replaced', retention: { bytes: 4e9 } });
    const replaced = await api.subscribe(query, { name: 'replaced', replace: true, retention: { seconds: 1 } });
    await api.ok('PATCH', `/v1/subscriptions/${lengthened}`, { retention: { seconds: 3600 } });
    await api.ok('PATCH', `/v1/subscriptions/${lengthened}`, { query });
    await api.publish('retained', readings(0, 3));
    await api.reaches(patched, { emitted: 3 });
    expect(await cli('subscription', 'edit', patched, '--retention-seconds', '1')).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^Its results are kept for 1 s, up to /),
    });

    const results = (id: string) => api.call('GET', `/v1/subscriptions/${id}/results?format=ndjson`);
    for (const id of [asked, patched, replaced])
      await eventually(async () => expect((await results(id)).status).toBe(410));
    for (const id of [kept, lengthened]) expect((await results(id)).text).toBe(readings(0, 3));
    await api.reaches(kept, { retention: byDefault });
    await api.reaches(asked, { retention: brief });
    await api.reaches(lengthened, { retention: { ...byDefault, seconds: 3600 } });
    await api.reaches(patched, { query, retention: { seconds: 1, bytes: 5e9 } });
    await api.shows('/v1/streams/patched', { retention: { seconds: 1, bytes: 5e9 }, stored: 0 });
    await api.shows('/v1/streams/replaced', { retention: { seconds: 1, bytes: 4e9 } });
    for (const body of [{}, { retention: { seconds: 0 } }, { query: 'stream(', retention: { seconds: 1 } }])
      expect((await api.call('PATCH', `/v1/subscriptions/${kept}`, body)).status).toBe(400);
    await api.reaches(kept, { retention: byDefault });

    await api.ok('POST', '/v1/streams/retained/end');
    const { stderr } = await cli('subscribe', '-e', query, '--retention-seconds', '60', '--retention-bytes', '9000000');
    const [, made] = /Subscribed as (\S+)/.exec(stderr) ?? [];
    await api.reaches(made, { retention: { seconds: 60, bytes: 9e6 } });
  });
}
