import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { requirePrintable } from '../../apps/cli/src/terminal/print.js';
import { batchesOf, items, treesOf } from '../formats/support/read.js';
import { arrowColumns } from '../formats/support/tables.js';
import { serve, type Api } from '../support/api.js';
import { Command, eventually, scratchFolder, starglobe } from '../support/command.js';

let api: Api;

beforeAll(async () => {
  ({ api } = await serve(scratchFolder()));
});

/** A subscription to a new stream, which has a result for each of the items. */
async function subscribed(stream: string, ...published: string[]) {
  await api.ok('PUT', `/v1/streams/${stream}`);
  const id = await api.subscribe(`stream("${stream}")`);
  for (const item of published) await api.publish(stream, item);
  await api.reaches(id, { emitted: published.length });
  return id;
}

const get = (id: string, query: string, headers = {}) =>
  fetch(`${api.url}/v1/subscriptions/${id}/results?${query}`, { headers });
const bytesOf = async (response: Response) => Buffer.from(await response.arrayBuffer());

test('each format has its media type, which OpenAPI lists', async () => {
  const id = await subscribed('typed', '{"a": 1}', '{"a": "x"}');
  const responses = await Promise.all(['votable', 'fits', 'arrow'].map((format) => get(id, `format=${format}`)));
  const types = ['application/x-votable+xml', 'application/fits', 'application/vnd.apache.arrow.stream'];
  expect(responses.map(({ headers }) => headers.get('content-type'))).toEqual(types);
  const [votable, fits, arrow] = await Promise.all(responses.map(bytesOf));
  expect(votable.toString()).toContain('<TR><TD>1</TD></TR>\n<TR><TD>x</TD></TR>');
  expect(await items('a.fits', fits)).toEqual([{ a: '1' }, { a: 'x' }]);
  expect(arrowColumns(arrow).a.values).toEqual(['1', 'x']);
  const { paths } = await api.ok('GET', '/openapi.json');
  expect(Object.keys(paths['/v1/subscriptions/{id}/results'].get.responses[200].content)).toEqual(
    expect.arrayContaining(types),
  );
});

test('what a format cannot do is refused as a problem', async () => {
  const wide = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`c${n}`, n]));
  const id = await subscribed('wide', JSON.stringify(wide));
  const responses = [
    await get(id, 'format=arrow', { accept: 'text/event-stream' }),
    await get(id, 'format=fits&follow=true'),
    await get(id, 'format=fits'),
  ];
  expect(await Promise.all(responses.map((response) => response.json()))).toMatchObject([
    { status: 406, detail: expect.stringContaining('server-sent events') },
    { status: 409, detail: expect.stringContaining('still open') },
    { status: 422, detail: expect.stringContaining('999 columns') },
  ]);
});

test('a followed VOTable flows, and is cut at a value that does not fit; once the stream has ended, all fit', async () => {
  const id = await subscribed('flowing', '{"a": 1}');
  const body = (await get(id, 'format=votable&follow=true')).body!.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  const readUntil = async (end: string) => {
    while (!text.includes(end)) text += (await body.read()).value ?? end;
  };
  await readUntil('</TR>');
  await api.publish('flowing', '{"a": "x"}');
  await readUntil('complete.');
  expect(text).toMatch(/<TD>1<\/TD><\/TR>\s+# error: "a" is "x"/);
  await expect(readUntil('</VOTABLE>')).rejects.toThrow();

  await api.ok('POST', '/v1/streams/flowing/end');
  expect(await items('a.fits', await bytesOf(await get(id, 'format=fits&follow=true')))).toHaveLength(2);
  const { stdout, status } = await starglobe(['subscribe', '--id', id, '--format', 'votable', '--url', api.url]);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/<TD>x<\/TD>.*<\/VOTABLE>/s)]);
});

test('followers get the types of the query and the schema, although the first result has no values', async () => {
  const point = { name: 'h', type: 'record', list: true, columns: [{ name: 'mag', type: 'real', unit: 'mag' }] };
  await api.ok('PUT', '/v1/streams/curves', { columns: [{ name: 'flux', type: 'double' }, point] });
  const id = await api.subscribe('SELECT flux / 2 AS half, h.mag FROM curves');
  await api.publish('curves', '{"flux": null, "h": []}');
  await api.reaches(id, { emitted: 1 });
  const followers = await Promise.all(
    ['arrow', 'votable'].map(async (format) => {
      const body = (await get(id, `format=${format}&follow=true`)).body!.getReader();
      return { body, header: (await body.read()).value };
    }),
  );
  await api.publish('curves', '{"flux": 1, "h": [{"mag": 17.5}]}');
  await api.publish('curves', '{"flux": 4, "h": [{"mag": 18}, {"mag": 19}]}');
  await api.ok('POST', '/v1/streams/curves/end');
  const [arrow, votable] = await Promise.all(
    followers.map(async ({ body, header }) => {
      const pieces = [header];
      for (let next = await body.read(); !next.done; next = await body.read()) pieces.push(next.value);
      return Buffer.concat(pieces);
    }),
  );
  expect(arrowColumns(arrow)).toEqual({
    half: { type: 'float64', values: [null, 0.5, 2] },
    mag: { type: 'list of float32', unit: 'mag', values: [[], [17.5], [18, 19]] },
  });
  expect(await items('a.votable', votable)).toEqual([
    { half: null, mag: [] },
    { half: 0.5, mag: [17.5] },
    { half: 2, mag: [18, 19] },
  ]);
});

test.each(['SELECT * FROM %', 'SELECT ra AS alpha, t FROM %', 'SELECT max(ra) AS ra, min(t) AS t FROM %'])(
  'a VOTable of %s has the COOSYS, TIMESYS and xtype that were published',
  async (query) => {
    const stream = `framed${query.length}`;
    const table = `<VOTABLE version="1.4"><RESOURCE>
      <COOSYS ID="c" system="eq_FK4" equinox="B1950"/>
      <TIMESYS ID="s" timeorigin="MJD-origin" timescale="TT" refposition="GEOCENTER"/>
      <TABLE><FIELD name="ra" datatype="double" ref="c"/><FIELD name="t" datatype="double" ref="s" xtype="mjd"/>
      <DATA><TABLEDATA><TR><TD>1.5</TD><TD>60000</TD></TR></TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>`;
    await api.ok('PUT', `/v1/streams/${stream}`);
    const id = await api.subscribe(query.replace('%', stream));
    await api.ok('POST', `/v1/streams/${stream}/items`, table, { 'content-type': 'application/x-votable+xml' });
    await api.ok('POST', `/v1/streams/${stream}/end`);
    const written = await bytesOf(await get(id, 'format=votable&follow=true'));
    expect(treesOf(await batchesOf('a.votable', written))[0].children).toMatchObject([
      { coordinateSystem: { system: 'eq_FK4', equinox: 'B1950' } },
      { timeSystem: { timeorigin: 'MJD-origin', timescale: 'TT', refposition: 'GEOCENTER' }, xtype: 'mjd' },
    ]);
  },
);

test('an interrupted subscriber writes the FITS file of the results that it says it has', async () => {
  const id = await subscribed('interrupted', '{"a": "Vela"}');
  let patienceMs = 200;
  // Nothing shows when the result has arrived, so a try that was too early is repeated.
  await eventually(async () => {
    const command = new Command(['subscribe', '--id', id, '--format', 'fits', '--url', api.url]);
    await command.says(/written once the stream ends/);
    await setTimeout((patienceMs *= 2));
    const { status, stdout, stderr } = await command.kill('SIGINT');
    expect([status, stderr]).toEqual([0, expect.stringContaining('--after 1')]);
    expect(await items('a.fits', stdout)).toEqual([{ a: 'Vela' }]);
  });
});

test('a run that meets a fault leaves a whole file of the results before it', async () => {
  const path = join(scratchFolder(), 'a.csv');
  writeFileSync(path, `a,b\n${'Vela,x\n'.repeat(30)}one,too,many\n`);
  const { status, stdout } = await starglobe(['run', '-e', 'stream("s")', '--stream', `s=${path}`, '--format', 'fits']);
  expect(status).toBe(1);
  expect(await items('a.fits', stdout)).toEqual(Array(30).fill({ a: 'Vela', b: 'x' }));
});

test('binary formats are refused on a terminal', () => {
  const { isTTY } = process.stdout;
  process.stdout.isTTY = true;
  try {
    expect(() => requirePrintable('fits')).toThrow(/binary/);
    expect(() => requirePrintable('votable')).not.toThrow();
  } finally {
    process.stdout.isTTY = isTTY;
  }
});
