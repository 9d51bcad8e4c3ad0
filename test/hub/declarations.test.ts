import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { containerWithRepeatedName, fill } from '../formats/support/avro-files.js';
import { columnTable } from '../formats/support/table-files.js';
import { FIXTURES, HEALPIX } from '../sky/support.js';
import { serve, type Api } from '../support/api.js';
import { scratchFolder, starglobe, type Command } from '../support/command.js';
import { rowsOf } from '../support/feed.js';

/* What files declare about their columns, in `run` and on a hub. */

const TEV = columnTable('unit="TeV"', ['2']);
const GEV = columnTable('unit="GeV"', ['500']);
const CONFLICT = 'the column "x" has the unit GeV, but in';
const AMBIGUITY = 'The schema has several fields named "star". Choose "star#1" or "star#2".';

const data = scratchFolder();
const watched = scratchFolder();
const energies = fill(scratchFolder(), { 'a.vot': TEV, 'b.vot': GEV });
let api: Api;
let command: Command;

async function start() {
  ({ api, command } = await serve(data, ['--allow-folder', watched]));
}

function post(stream: string, body: string | Buffer, type = 'application/x-votable+xml') {
  return api.call('POST', `/v1/streams/${stream}/items`, body, { 'content-type': type });
}

const run = (query: string, input: string) =>
  starglobe(['run', '-e', query, '--stream', `t=${input}`, '--format', 'csv']);
const refusal = (detail: string) => ({ status: 400, json: { detail: expect.stringContaining(detail) } });

beforeAll(start);

describe('files that give a column in two units', () => {
  test('are refused by run before any result, if the query reads that column', async () => {
    expect(await run('SELECT x FROM t WHERE x > 1', energies)).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining(`b.vot: ${CONFLICT} ${energies}/a.vot it has the unit TeV`),
    });
    expect(await run('SELECT count(*) AS n FROM t', energies)).toMatchObject({ status: 0, stdout: 'n\n2\n' });
    expect((await run('SELECT x FROM t', `${energies}[units=ignore]`)).stdout).toBe('x\n2\n500\n');
  });

  test('are refused by publish before anything is sent, unless a typed stream converts them', async () => {
    expect((await starglobe(['publish', 'plain', energies, '--url', api.url])).stderr).toContain(CONFLICT);
    expect(await api.call('GET', '/v1/streams/plain')).toMatchObject({ status: 404 });
    await api.ok('PUT', '/v1/streams/typed', { columns: [{ name: 'x', type: 'double', unit: 'TeV' }] });
    expect(await starglobe(['publish', 'typed', energies, '--url', api.url])).toMatchObject({ status: 0 });
    expect(rowsOf(await api.stored('typed'))).toEqual([{ x: 2 }, { x: 0.5 }]);
  });

  test('are set aside by a source', async () => {
    const path = join(watched, 'energies');
    mkdirSync(path);
    await api.ok('PUT', '/v1/sources/watched', { type: 'folder', path, settleSeconds: 0.2 });
    await post('watched', TEV);
    writeFileSync(join(path, 'b.vot'), GEV);
    writeFileSync(join(path, 'c.vot'), TEV);
    await api.shows('/v1/sources/watched', { accepted: 1, rejected: 1 });
    await api.shows('/v1/streams/watched/rejects', { items: [{ reason: expect.stringContaining(CONFLICT) }] });
  });
});

test.each([
  ['a plain stream', 'plain-units', {}],
  ['a typed column without a unit', 'open-units', { columns: [{ name: 'x', type: 'double' }] }],
])('%s keeps the unit that came first', async (_, name, settings) => {
  await api.ok('PUT', `/v1/streams/${name}`, settings);
  expect(await post(name, TEV)).toMatchObject({ json: { accepted: 1 } });
  expect(await post(name, GEV)).toMatchObject(refusal(`${CONFLICT} the stream's earlier items it has the unit TeV`));
  await post(name, columnTable('unit="10**3 GeV"', ['3']));
  await post(name, GEV, 'application/x-votable+xml; units=ignore');
  expect(rowsOf(await api.stored(name))).toEqual([{ x: 2 }, { x: 3 }, { x: 500 }]);
});

test('a stream keeps the frame that came first, also after a restart, until it is made anew', async () => {
  const inFrame = (system: string) => columnTable('ref="c"', ['1'], `<COOSYS ID="c" system="${system}"/>`);
  await api.ok('PUT', '/v1/streams/frames', {});
  await post('frames', inFrame('ICRS'));
  await post('frames', 'x\n1\n', 'text/csv');
  await command.kill('SIGTERM');
  await start();
  expect(await post('frames', inFrame('eq_FK4'))).toMatchObject(refusal('has the frame FK4 B1950, but in'));
  await api.ok('DELETE', '/v1/streams/frames');
  await api.ok('PUT', '/v1/streams/frames', {});
  expect(await post('frames', inFrame('eq_FK4'))).toMatchObject({ json: { accepted: 1 } });
});

describe('of an Avro schema that names a field twice, only a use of that name is refused', () => {
  const alert = containerWithRepeatedName();

  test('by run, also where a later file brings it', async () => {
    const folder = fill(scratchFolder(), { 'a.json': { id: 1, candidate: { star: 5 } }, 'b.avro': alert });
    expect(await run('SELECT id FROM t WHERE candidate.STAR IS NULL', folder)).toMatchObject({
      status: 2,
      stdout: expect.not.stringContaining('7'),
      stderr: expect.stringContaining(AMBIGUITY),
    });
    expect((await run('SELECT id, candidate."star#2" AS s FROM t', `${folder}/b.avro`)).stdout).toBe('id,s\n7,b\n');
  });

  test('on a hub', async () => {
    await api.ok('PUT', '/v1/streams/twice', {});
    const using = await Promise.all(
      ['SELECT id FROM twice WHERE candidate.star < 3', 'SELECT candidate.star FROM twice'].map((query) =>
        api.subscribe(query),
      ),
    );
    await post('twice', alert, 'application/avro');
    for (const id of using)
      await api.reaches(id, { state: 'failed', emitted: 0, reason: expect.stringContaining(AMBIGUITY) });
    expect(rowsOf(await api.stored('twice', 'SELECT id, candidate.mag FROM twice'))).toEqual([{ id: 7, mag: 17.5 }]);
  });

  test.each([
    ['/v1/backtest', {}],
    ['/v1/why', { item: 1 }],
  ])('in %s', async (path, body) => {
    await api.ok('PUT', '/v1/streams/tried', {});
    await post('tried', alert, 'application/avro');
    const ask = (query: string) => api.call('POST', path, { query, ...body });
    expect(await ask('SELECT id FROM tried WHERE candidate.star IS NULL')).toMatchObject({
      status: 422,
      json: { detail: expect.stringContaining(AMBIGUITY) },
    });
    expect(await ask('SELECT id FROM tried WHERE candidate.mag < 18')).toMatchObject({ status: 200 });
  });
});

test('a hub takes a flat map as a region', async () => {
  await api.ok('PUT', '/v1/regions/flat', readFileSync(`${FIXTURES}/flat-ring.fits.gz`));
  await api.ok('PUT', '/v1/streams/probes', {});
  await api.publish('probes', HEALPIX.levels.map((probe) => JSON.stringify(probe)).join('\n'));
  const found = await api.stored('probes', `SELECT sky:credible-level(ra, dec, 'flat') AS level FROM probes`);
  expect(rowsOf(found)).toEqual(HEALPIX.levels.map(({ level }) => ({ level: expect.closeTo(level, 6) })));
});
