import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Api } from '../support/api.js';
import { scratchFolder, starglobe } from '../support/command.js';

const CSV = { 'content-type': 'text/csv' };
const BYTES = { 'content-type': 'application/octet-stream' };

export const matching = (stream: string, catalog: string) =>
  `for $a in stream("${stream}"), $w in catalog("${catalog}")
   where sky:distance($a/ra, $a/dec, $w/ra, $w/dec) <= 1 div 3600
   return concat($a/n, $w/name)`;
export const alert = (n: number, ra = 150, dec = 2) => `${JSON.stringify({ n, ra, dec })}\n`;
export const watchlist = (name: string) => `name,ra,dec\nother,10,10\n${name},150,2.0001\n`;

export async function valuesOf(api: Api, id: string) {
  return (await api.results(id, 'csv')).trim().split('\n').slice(1);
}

/** What users can rely on in any hub's catalogues and regions. */
export function datasetsContract(hub: () => Api) {
  const upload = (path: string, body: string | Buffer, headers = CSV) =>
    hub().call('PUT', `/v1/${path}`, body, headers);

  test('a catalogue is replaced while subscriptions run, and one that names a version keeps it', async () => {
    const api = hub();
    await api.ok('PUT', '/v1/streams/watched', { partitions: 2, key: 'n' });
    expect(await upload('catalogs/watch', watchlist('a'))).toMatchObject({
      status: 201,
      json: { name: 'watch', version: 1, rows: 2, columns: ['name', 'ra', 'dec'] },
    });
    const live = await api.subscribe(matching('watched', 'watch'));
    const pinned = await api.subscribe(matching('watched', 'watch@1'));
    for (const [n, name] of [...'bcdefg'].entries()) {
      await api.publish('watched', alert(n));
      await api.reaches(live, { seen: n + 1 });
      expect(await upload('catalogs/watch', watchlist(name))).toMatchObject({
        status: 200,
        json: { version: n + 2, inForce: true },
      });
    }
    await api.publish('watched', alert(6));
    await api.ok('POST', '/v1/streams/watched/end');
    expect((await valuesOf(api, live)).sort()).toEqual(['0a', '1b', '2c', '3d', '4e', '5f', '6g']);
    expect((await valuesOf(api, pinned)).sort()).toEqual(['0a', '1a', '2a', '3a', '4a', '5a', '6a']);
    expect(await api.ok('GET', '/v1/catalogs/watch')).toMatchObject({
      version: 7,
      versions: [1, 3, 4, 5, 6, 7],
      subscriptions: 2,
    });

    expect(await api.call('DELETE', '/v1/catalogs/watch')).toMatchObject({ status: 409 });
    for (const id of [live, pinned]) await api.ok('DELETE', `/v1/subscriptions/${id}`);
    await api.ok('DELETE', '/v1/catalogs/watch');
    expect((await api.call('GET', '/v1/catalogs/watch')).status).toBe(404);
  });

  test('a bad upload, or one that would starve a subscription, leaves the old version; a misspelt name is refused', async () => {
    const api = hub();
    await api.ok('PUT', '/v1/streams/kept', {});
    await upload('catalogs/stars?filename=stars.csv.gz', gzipSync(watchlist('a')), BYTES);
    const id = await api.subscribe(matching('kept', 'stars'));
    expect(await upload('catalogs/stars', `${watchlist('b')}c,1\n`)).toMatchObject({ status: 400, json: { line: 4 } });
    expect(await upload('catalogs/stars', '')).toMatchObject({ status: 400 });
    expect(await upload('catalogs/stars', 'name,RA,dec\nb,150,2\n')).toMatchObject({
      status: 409,
      json: { detail: expect.stringMatching(new RegExp(`${id}.*no "ra" in "stars". Did you mean "RA"`)) },
    });
    const votable = '<VOTABLE><RESOURCE><TABLE><FIELD name="x" datatype="int"/></TABLE></RESOURCE></VOTABLE>';
    for (const [file, body, status] of [
      ['header.csv', 'target,alpha,delta\n', 409],
      ['header.vot', votable, 409],
      ['error.csv', 'Service unavailable\n', 409],
      ['blank.csv', '\n\n', 400],
      ['error.xml', '<Error code="403"/>', 400],
    ] as const)
      expect([file, (await upload(`catalogs/stars?filename=${file}`, body, BYTES)).status]).toEqual([file, status]);
    for (const [query, detail] of [
      [matching('kept', 'starz'), 'There is no catalogue "starz". Did you mean "stars"?'],
      [matching('kept', 'stars@2'), 'There is no catalogue "stars@2". Its stored versions are 1.'],
      ['stream("kept")[sky:in-region(ra, dec, "stars")]', expect.stringContaining('There is no region "stars".')],
    ])
      expect(await api.call('POST', '/v1/subscriptions', { query })).toMatchObject({
        status: 400,
        json: { detail, line: 1 },
      });
    await api.publish('kept', alert(1));
    await api.reaches(id, { seen: 1 });
    expect((await upload('catalogs/stars', '[]', { 'content-type': 'application/json' })).json).toMatchObject({
      rows: 0,
    });
    expect((await upload('catalogs/stars', 'name,ra,dec\n')).json).toMatchObject({
      rows: 0,
      columns: ['name', 'ra', 'dec'],
    });
    await api.publish('kept', alert(2));
    await api.ok('POST', '/v1/streams/kept/end');
    expect(await valuesOf(api, id)).toEqual(['1a']);
  });

  test('a region is replaced live too, but not by one of the other type', async () => {
    const api = hub();
    await api.ok('PUT', '/v1/streams/sweep', {});
    expect(await upload('regions/half', '0/0-3', BYTES)).toMatchObject({
      json: { type: 'moc', squareDegrees: expect.closeTo(13751, 0) },
    });
    const id = await api.subscribe('stream("sweep")[sky:in-region(ra, dec, "half")]/n');
    await api.publish('sweep', alert(1, 0, 80) + alert(2, 0, -80));
    await api.reaches(id, { seen: 2 });
    expect((await upload('regions/half', readFileSync('test/fixtures/sky/multiorder.fits'), BYTES)).status).toBe(409);
    expect((await upload('regions/half', '{"0": [8, 9, 10, 11]}', BYTES)).json).toMatchObject({
      version: 2,
      inForce: true,
    });
    await api.publish('sweep', alert(3, 0, 80) + alert(4, 0, -80));
    await api.ok('POST', '/v1/streams/sweep/end');
    expect(await valuesOf(api, id)).toEqual(['1', '4']);
  });

  test('the commands upload a table of many records with its options, and list and delete', async () => {
    const api = hub();
    const command = (args: string[], input = '') => starglobe([...args, '--url', api.url], input);
    const rows = Array.from(
      { length: 60_000 },
      (_, i) => `star${i};${(i / 200).toFixed(3).replace('.', ',')};${i === 30_001 ? -999 : 2}\n`,
    );
    const path = join(scratchFolder(), 'stars.txt');
    writeFileSync(path, `name;ra;dec\n${rows.join('')}`);
    expect(await command(['catalog', 'upload', 'big', `${path}[missing=-999]`])).toEqual({
      status: 0,
      stdout: '',
      stderr: 'The catalogue "big" is at version 1: 60,000 rows.\n',
    });
    await api.ok('PUT', '/v1/streams/far', {});
    await api.publish('far', alert(1, 0) + alert(2, 150.005) + alert(3, 299.995));
    await api.ok('POST', '/v1/streams/far/end');
    const id = await api.subscribe(matching('far', 'big'), { from: 'start' });
    expect(await valuesOf(api, id)).toEqual(['1star0', '3star59999']);
    await api.reaches(id, { warnings: [] });
    expect((await command(['catalog', 'list'])).stdout).toMatch(/^big +1 +60,000 rows .* 1 +- +all\n/m);
    expect(await command(['region', 'upload', 'r', '-'], '3/1\n4/x')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('standard input, line 2: "4/x" is no cell'),
    });
    expect((await command(['region', 'upload', 'r', 'test/fixtures/sky/multiorder.fits'])).stderr).toMatch(
      /a probability map/,
    );
    expect((await command(['region', 'delete', 'r'])).status).toBe(0);
  });
}
