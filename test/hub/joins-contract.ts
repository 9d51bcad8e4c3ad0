import type { Api } from '../support/api.js';
import { ndjsonOf, range, rowsOf } from '../support/feed.js';

interface Item {
  t: number;
  k: number;
}

export const itemsAt = (times: number[]): Item[] => times.map((t) => ({ t, k: (t * 7) % 3 }));

export const bandJoin = (left: string, right: string) =>
  `SELECT a.t AS x, b.t AS y FROM ${left} a JOIN ${right} b ON a.k = b.k AND b.t BETWEEN a.t - 5 AND a.t + 5`;

export async function expectBandJoin(api: Api, id: string, left: Item[], right: Item[]) {
  const pairs = left.flatMap((a) =>
    right.filter((b) => a.k === b.k && Math.abs(a.t - b.t) <= 5).map((b) => ({ x: a.t, y: b.t })),
  );
  expect(pairs.length).toBeGreaterThan(50);
  expect(rowsOf(await api.results(id)).sort((a, b) => a.x - b.x || a.y - b.y)).toEqual(pairs);
  await api.reaches(id, { state: 'ended', rejected: 0, warnings: [] });
}

/** What both kinds of hub do with joins. */
export function joinsContract(hub: () => Api) {
  const publish = (stream: string, ...rows: object[]) => hub().publish(stream, ndjsonOf(rows));
  const end = (...streams: string[]) => Promise.all(streams.map((name) => hub().ok('POST', `/v1/streams/${name}/end`)));
  const steered = (stream: string, tag: number) =>
    `SELECT d.t, r.least, ${tag} AS tag FROM ${stream} d, ${stream}_requests r WHERE d.flux >= r.least`;

  async function createSteered(stream: string, idleSeconds: number) {
    await hub().ok('PUT', `/v1/streams/${stream}`, { timePath: 't' });
    await hub().ok('PUT', `/v1/streams/${stream}_requests`, { timePath: 't', events: 'interval', idleSeconds });
    await publish(`${stream}_requests`, { t: 0, least: 5 });
  }

  test.each([0, 0.3])(
    'the last request steers a rule, however old, once its feed is idle for %d s',
    async (seconds) => {
      const stream = `steered${10 * seconds}`;
      const requests = `steered${10 * seconds}_requests`;
      await createSteered(stream, seconds);
      const id = await hub().subscribe(steered(stream, 0));
      await publish(stream, { t: 1, flux: 4 }, { t: 2, flux: 6 });
      await hub().reaches(id, { emitted: 1 });
      for (let t = 10; t < 15; t++) {
        await publish(requests, { t, least: t });
        await publish(stream, { t: t + 0.25, flux: t - 1 }, { t: t + 0.5, flux: t });
      }
      await hub().reaches(id, { emitted: 6, warnings: [] });
      await end(stream, requests);
      expect(rowsOf(await hub().results(id))).toEqual([
        { t: 2, least: 5, tag: 0 },
        ...range(10, 15).map((t) => ({ t: t + 0.5, least: t, tag: 0 })),
      ]);
    },
  );

  test('replacing a steered rule loses neither the request in force nor the items that wait for the next', async () => {
    await createSteered('patient', 3600);
    const old = await hub().subscribe(`CREATE VIEW patiently AS ${steered('patient', 0)}`);
    const reader = await hub().subscribe('SELECT t, tag FROM patiently');
    await publish('patient', { t: 1, flux: 6 });
    await hub().reaches(old, { seen: 1, emitted: 0 });
    const id = await hub().subscribe(`CREATE OR REPLACE VIEW patiently AS ${steered('patient', 1)}`);
    await publish('patient', { t: 2, flux: 4 }, { t: 3, flux: 7 });
    await end('patient', 'patient_requests');
    expect(await hub().results(reader, 'csv')).toBe('t,tag\n1,0\n3,1\n');
    await hub().reaches(id, { state: 'ended', warnings: [] });
  });

  test('a replay of a fast and a slow stream stays under a small cap', async () => {
    const fast = itemsAt(range(0, 1500));
    const slow = itemsAt(range(0, 150).map((t) => 10 * t));
    for (const [name, items, size] of [
      ['fast', fast, 75],
      ['slow', slow, 50],
    ] as const) {
      await hub().ok('PUT', `/v1/streams/${name}`, {});
      for (let i = 0; i < items.length; i += size) await publish(name, ...items.slice(i, i + size));
    }
    const replay = { from: 'start', joinItems: 250 };
    const ids = [
      await hub().subscribe(bandJoin('fast', 'slow'), replay),
      await hub().subscribe(bandJoin('slow', 'fast'), replay),
    ];
    await end('fast', 'slow');
    await expectBandJoin(hub(), ids[0], fast, slow);
    await expectBandJoin(hub(), ids[1], slow, fast);
  });

  test('a stream with nothing to read holds no other back, and each is checked for the paths that are read of it', async () => {
    for (const name of ['busy', 'quiet']) await hub().ok('PUT', `/v1/streams/${name}`, {});
    const query = bandJoin('busy', 'quiet').replace('SELECT', 'SELECT a.rare, b.flux,');
    const id = await hub().subscribe(query, { joinItems: 100 });
    await publish('quiet', { t: 0, k: 0, rare: 1 });
    for (let t = 0; t < 80; t += 20)
      await publish('busy', ...range(t, t + 20).map((own) => ({ t: own, k: 0, flux: 1 })));
    const { warnings } = await hub().reaches(id, { seen: 80, emitted: 6 });
    expect(warnings).toEqual([
      expect.stringContaining('no item had "rare"'),
      expect.stringContaining('no item had "flux"'),
    ]);
  });
}
