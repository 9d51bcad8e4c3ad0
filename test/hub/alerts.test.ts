import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { container, fill, framed, NEW_ALERT, OLD_ALERT, record } from '../formats/support/avro-files.js';
import { serve, type Api } from '../support/api.js';
import { scratchFolder, starglobe } from '../support/command.js';

const VERSIONS = { '7.avsc': OLD_ALERT, '8.avsc': NEW_ALERT };
const old = (id: number, schemaId = 7) => framed(schemaId, OLD_ALERT, { id, mag: 17.5 });
const recent = (id: number, mag = 19) => framed(8, NEW_ALERT, { band: 'r', mag, id });
const IDS = 'for $a in stream("NAME") return <a>{$a/id}</a>';
let api: Api;

beforeAll(async () => {
  ({ api } = await serve(scratchFolder(), ['--peers', '2', '--schemas', fill(scratchFolder(), VERSIONS)]));
});

const post = (stream: string, type: string, body: string | Buffer) =>
  api.call('POST', `/v1/streams/${stream}/items`, body, { 'content-type': type });

async function create(stream: string, settings: object, type: string, ...bodies: (string | Buffer)[]) {
  await api.ok('PUT', `/v1/streams/${stream}`, { peer: '0', ...settings });
  for (const body of bodies) expect((await post(stream, type, body)).status).toBe(200);
}

/** The results' lines for queries that run side by side on all of a stream, which is then ended. */
async function answers(stream: string, ...queries: string[]) {
  const ids: string[] = [];
  for (const query of queries) ids.push(await api.subscribe(query.replace('NAME', stream), { from: 'start' }));
  await api.ok('POST', `/v1/streams/${stream}/end`);
  return Promise.all(ids.map(async (id) => (await api.results(id)).split('\n').slice(0, -1)));
}

describe('Avro', () => {
  test('run sets a message with an unknown id aside, and goes on with the folder', async () => {
    const folder = fill(scratchFolder(), { ...VERSIONS, a: old(1), b: recent(2), c: old(3, 9), d: old(4) });
    const args = ['-e', IDS, '--stream', `NAME=${folder}[schemas=${folder}]`, '--format', 'ndjson'];
    expect(await starglobe(['run', ...args])).toEqual({
      status: 3,
      stdout: '{"id":1}\n{"id":2}\n{"id":4}\n',
      stderr: expect.stringMatching(/^warning: .*c, record 1 at byte 0: .* schema id is 9, .* set aside.*\n$/),
    });
  });

  test("the hub's schemas resolve a request, and one with an unknown id is refused whole", async () => {
    await create('framed', {}, 'application/avro', Buffer.concat([old(1), recent(2), old(3)]));
    const other = fill(scratchFolder(), { '9.avsc': OLD_ALERT });
    const { status, json } = await post(
      'framed',
      `application/avro; schemas="${other}"`,
      Buffer.concat([old(4), old(5, 9)]),
    );
    expect([status, json.detail]).toEqual([400, expect.stringMatching(/record 2 at byte 10: .* schema id is 9/)]);
    expect(await answers('framed', IDS, 'stream("NAME")[band = "r"]')).toEqual([
      ['{"id":1}', '{"id":2}', '{"id":3}'],
      ['{"band":"r","mag":19,"id":2}'],
    ]);
  });

  test('publish sends nothing of a folder in which a message has an unknown id', async () => {
    const folder = fill(scratchFolder(), { ...VERSIONS, a: old(1), b: old(2, 9), c: old(3) });
    expect(await starglobe(['publish', 'partly', `${folder}[schemas=${folder}]`, '--url', api.url])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^error: .*b, record 1 at byte 0: .* schema id is 9/),
    });
    expect((await api.call('GET', '/v1/streams/partly')).status).toBe(404);
  });

  test('publish resolves ids itself, and what is stored needs its schemas no more', async () => {
    const folder = fill(scratchFolder(), { '9.avsc': OLD_ALERT, 'a.avro': old(1, 9) });
    const file = `${join(folder, 'a.avro')}[schemas=${folder},missing=17.5]`;
    expect(await starglobe(['publish', 'sent', file, '--url', api.url])).toMatchObject({ status: 0 });
    rmSync(folder, { recursive: true });
    expect(await answers('sent', 'stream("NAME")')).toEqual([['{"id":1,"mag":null}']]);
  });

  test('a key decides the partition, though the gateway reads nothing else', async () => {
    const messages = Buffer.concat([1, 2, 3, 4, 5, 6].map((id) => recent(id, id)));
    await create('keyed', { partitions: 4, key: 'id' }, 'application/avro', messages, messages);
    const [sums] = await answers('keyed', 'for $w in stream("NAME") |count 2 by id| return <s>{sum($w/mag)}</s>');
    expect(sums.map((line) => JSON.parse(line).s).sort((a, b) => a - b)).toEqual([2, 4, 6, 8, 10, 12]);
  });

  test('a subscriber on another peer gets its fields, and a suggestion from those that were skipped', async () => {
    await api.ok('PUT', '/v1/network/links/0/1', {});
    await create('far', {}, 'application/avro');
    const query = 'for $a in stream("far")[mag < 18] return <a>{$a/id} {$a/bant}</a>';
    const id = await api.subscribe(query, { peer: '1' });
    await post('far', 'application/avro', Buffer.concat([recent(1), recent(2, 17)]));
    await api.ok('POST', '/v1/streams/far/end');
    expect(await api.results(id)).toBe('{"id":2}\n');
    await api.reaches(id, { warnings: [expect.stringContaining('Did you mean "band"?')] });
  });

  test('one message of 3 MB passes', async () => {
    const cutout = randomBytes(3_000_000);
    await create('large', {}, 'avro/binary', container(record('a', { cutout: 'bytes' }), [{ cutout }]));
    const [[line]] = await answers('large', 'stream("NAME")');
    expect(line === JSON.stringify({ cutout: cutout.toString('base64') })).toBe(true);
  });
});

test('long ids stay distinct in Avro, JSON, XML and CSV', async () => {
  const ids = [170587115523932323n, 170587115523932324n];
  const bodies = {
    'application/avro': container(
      OLD_ALERT,
      ids.map((id) => ({ id, mag: 1 })),
    ),
    'application/json': ids.map((id) => `{"id":${id}}`).join('\n'),
    'application/xml': `<r>${ids.map((id) => `<a><id>${id}</id></a>`).join('')}</r>`,
    'text/csv': `id\n${ids.join('\n')}\n`,
  };
  await api.ok('PUT', '/v1/streams/ids');
  for (const [type, body] of Object.entries(bodies)) await post('ids', type, body);
  const queries = ids.map((id) => `for $a in stream("NAME") where $a/id = ${id} return <a>{$a/id}</a>`);
  expect(await answers('ids', ...queries)).toEqual(ids.map((id) => Array(4).fill(`{"id":${id}}`)));
});

test("a stream's sentinels are missing in the items that are published after it declares them", async () => {
  await create('mags', {}, 'application/json', '{"mag":-99}');
  await create('mags', { missing: [-999, -99, '--'] }, 'text/csv; missing=0', 'mag\n17\n-999.0\n--\n0\n');
  expect((await api.ok('GET', '/v1/streams/mags')).missing).toEqual([-999, -99, '--']);
  expect(
    await answers('mags', 'stream("NAME")[mag < 18]', 'for $w in stream("NAME") |count 5| return <a>{avg($w/mag)}</a>'),
  ).toEqual([['{"mag":-99}', '{"mag":17}'], ['{"a":-41}']]);
});

describe('VOEvents', () => {
  function packet(name: string, { role = 'observation', version = '2.0', prefix = 'voe:', cites = '' } = {}) {
    const [cite, cited] = cites.split(' ');
    const declaration = `xmlns${prefix && `:${prefix.slice(0, -1)}`}="http://www.ivoa.net/xml/VOEvent/v${version}"`;
    const stc = version === '1.1' ? ' xmlns="http://www.ivoa.net/xml/STC/stc-v1.30.xsd"' : '';
    return `<?xml version="1.0" encoding="UTF-8"?>
      <${prefix}VOEvent ${declaration} ivorn="${name}" role="${role}" version="${version}">
        <What><Param name="Rate" value="2.5"/></What>
        <WhereWhen><ObsDataLocation${stc}><ObservationLocation><AstroCoords>
          <Position2D unit="deg"><Value2><C1>128.8</C1><C2>-45.2</C2></Value2></Position2D>
        </AstroCoords></ObservationLocation></ObsDataLocation></WhereWhen>
        ${cites && `<Citations><EventIVORN cite="${cite}">${cited}</EventIVORN></Citations>`}
      </${prefix}VOEvent>`;
  }

  test('one predicate keeps tests out', async () => {
    await create('roles', {}, 'application/xml', packet('drill', { role: 'test' }), packet('real'));
    expect(await answers('roles', 'for $e in stream("NAME")[@role != "test"] return <e>{$e/@ivorn}</e>')).toEqual([
      ['{"@ivorn":"real"}'],
    ]);
  });

  test('one query reads 1.1 and 2.0, under any prefix or none', async () => {
    const packets = ['1.1', '2.0'].flatMap((version) =>
      ['voe:', 'v:', ''].map((prefix) => packet('e', { version, prefix })),
    );
    await create('versions', {}, 'text/xml', ...packets, packet('e', { prefix: '' }).replace(/xmlns="[^"]*"/, ''));
    const query = `for $e in stream("NAME")/VOEvent where $e/What/Param[@name = "Rate"]/@value > 2
      return <ra>{data($e/WhereWhen//Position2D/Value2/C1)}</ra>`;
    expect(await answers('versions', query)).toEqual([Array(7).fill('{"ra":128.8}')]);
  });

  test('updates and retractions are delivered with what they cite, also an event never seen', async () => {
    const cites = ['', 'supersedes e0', 'retraction e1', 'retraction unseen'];
    await create('cites', {}, 'application/xml', ...cites.map((cites, n) => packet(`e${n}`, { cites })));
    const [lines] = await answers(
      'cites',
      'for $e in stream("NAME") return <e>{$e/@ivorn} {$e/Citations/EventIVORN}</e>',
    );
    expect(lines.map((line) => JSON.parse(line))).toEqual([
      { '@ivorn': 'e0' },
      { '@ivorn': 'e1', EventIVORN: { '@cite': 'supersedes', '#text': 'e0' } },
      { '@ivorn': 'e2', EventIVORN: { '@cite': 'retraction', '#text': 'e1' } },
      { '@ivorn': 'e3', EventIVORN: { '@cite': 'retraction', '#text': 'unseen' } },
    ]);
  });
});

describe('original packets', () => {
  const voevent = (id: number) =>
    `<?xml version = '1.0'?>\n<!-- signed -->\n<v:VOEvent  xmlns:v='urn:v' id='${id}'>\n  <ra>150</ra><dec>2</dec> <!-- é -->\n</v:VOEvent>\n`;
  const PLACED = record('alert', { id: 'long', ra: 'double', dec: 'double', cutout: 'bytes' });
  const placed = (id: number) => ({ id, ra: 150, dec: 2, cutout: randomBytes(50) });
  const PACKETS: [string, string, (string | Buffer)[]][] = [
    ['xml', 'application/xml', [1, 2, 3].map(voevent)],
    ['json', 'application/json', [1, 2, 3].map((id) => `{ "id": ${id},\n  "ra": 1.50e2, "dec": 2.0 }`)],
    ['avro', 'application/avro', [1, 2, 3].map((id) => container({ ...PLACED, doc: 'Kept.' }, [placed(id)]))],
  ];

  /** As the system's tar unpacks them. */
  function filesOf(archive: Buffer) {
    const folder = scratchFolder();
    execFileSync('tar', ['x', '-C', folder], { input: archive });
    return readdirSync(folder)
      .sort()
      .map((name) => [name, readFileSync(join(folder, name))]);
  }
  const download = async (id: string, more = '') =>
    filesOf(
      Buffer.from(
        await (await fetch(`${api.url}/v1/subscriptions/${id}/results?format=tar&follow=true${more}`)).arrayBuffer(),
      ),
    );

  test.each(PACKETS)(
    '%s comes out byte for byte, also over a link and from a cross-match',
    async (extension, type, packets) => {
      const name = `packets-${extension}`;
      await api.ok('PUT', '/v1/network/links/0/1', {});
      await api.ok('PUT', '/v1/catalogs/twice', 'ra,dec\n150,2\n150,2.0001\n', { 'content-type': 'text/csv' });
      await create(name, { missing: [-999] }, type);
      const later = `stream("${name}")[(id, @id) > 1]`;
      const matching = `for $a in ${later}, $c in catalog("twice") where sky:in-cone($a/ra, $a/dec, $c/ra, $c/dec, 1) return $a`;
      const ids = [
        await api.subscribe(later),
        await api.subscribe(later, { peer: '1' }),
        await api.subscribe(matching, { peer: '1', strategy: 'shortest-path' }),
      ];
      for (const packet of packets) expect((await post(name, type, packet)).status).toBe(200);
      await api.ok('POST', `/v1/streams/${name}/end`);
      const files = (...indexes: number[]) =>
        indexes.map((index, i) => [`00000000${i + 1}.${extension}`, Buffer.from(packets[index])]);
      expect([await download(ids[0]), await download(ids[1])]).toEqual([files(1, 2), files(1, 2)]);
      expect(await download(ids[2], '&after=1')).toEqual(files(1, 1, 2, 2).slice(1));
      expect((await api.results(ids[1], 'csv')).split('\n')[1]).toMatch(/^2,(150|1.50e2),2/);
    },
  );

  test('run writes framed messages as they came, a compressed record in a container of its own, and no table', async () => {
    const folder = fill(scratchFolder(), { ...VERSIONS, both: Buffer.concat([old(1), recent(2)]) });
    const out = scratchFolder();
    const tar = (path: string) =>
      starglobe(['run', '-e', 'stream("s")', '--stream', `s=${path}`, '--format', 'tar', '--out', out]);
    const written = () => filesOf(readFileSync(join(out, readdirSync(out)[0]))).map(([, bytes]) => bytes as Buffer);
    await tar(`${folder}[schemas=${folder}]`);
    expect(written()).toEqual([old(1), recent(2)]);
    await tar('test/fixtures/avro/snappy.avro');
    const loose = fill(
      scratchFolder(),
      Object.fromEntries(written().map((bytes, i) => [String(i).padStart(5, '0'), bytes])),
    );
    const rows = async (path: string) =>
      (await starglobe(['run', '-e', 'stream("s")', '--stream', `s=${path}`, '--format', 'ndjson'])).stdout;
    expect(await rows(loose)).toBe(await rows('test/fixtures/avro/null.avro'));
    expect(await tar('examples/sky/watchlist.csv')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('must be a whole VOEvent'),
    });
  });

  test('a whole VOEvent keeps its own text in XML results too', async () => {
    const { stdout } = await starglobe(['run', '-e', 'for $v in stream("s") return $v', '--stream', 's=-'], voevent(1));
    expect(stdout).toContain(`<results>${voevent(1).replace(/<\?xml.*/, '')}</results>`);
  });
});
