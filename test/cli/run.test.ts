import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Command, eventually, scratchFolder, starglobe } from '../support/command.js';

const folder = scratchFolder();
const PHOTONS = ['--stream', 'photons=examples/photons.xml'];

function file(name: string, content: string | Buffer) {
  mkdirSync(join(folder, name, '..'), { recursive: true });
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test('the Vela query picks the photons that a plain search of the text picks', async () => {
  const photons = [
    ...readFileSync('examples/photons.xml', 'utf8').matchAll(
      /<ra>(.*?)<.*<dec>(.*?)<.*<phc>(.*?)<.*<en>(.*?)<.*<det-time>(.*?)</g,
    ),
  ];
  const rows = photons
    .filter(([, ra, dec]) => +ra >= 120 && +ra <= 138 && +dec >= -49 && +dec <= -40)
    .map((photon) => `${photon.slice(1).join(',')}\n`);
  expect(rows.length).toBeGreaterThan(100);
  expect(await starglobe(['run', 'examples/vela/vela.xq', ...PHOTONS, '--format', 'csv'])).toEqual({
    status: 0,
    stderr: '',
    stdout: `ra,dec,phc,en,det-time\n${rows.join('')}`,
  });
});

test('several queries share one pass over standard input, and write a file each', async () => {
  const out = join(folder, 'out');
  const shared = await starglobe(
    ['run', 'examples/vela', '-e', 'count(stream("photons"))', '--stream', 'photons=-', '--out', out],
    readFileSync('examples/photons.xml', 'utf8'),
  );
  expect(shared).toEqual({ status: 0, stdout: '', stderr: '' });
  expect(readFileSync(join(out, 'query.xml'), 'utf8')).toContain('<value>300</value>');
  expect(readFileSync(join(out, 'rxj.xml'), 'utf8')).toBe(
    (await starglobe(['run', 'examples/vela/rxj.xq', ...PHOTONS])).stdout,
  );
});

test("a folder's files are one stream, in name order and in any format", async () => {
  file('night/2.csv.gz', gzipSync('n\n2\n'));
  file('night/1.json', '[{"n": 1}]');
  file('night/3.xml', '<rows><row><n>3</n></row></rows>');
  file('night/.hidden', 'junk');
  expect(
    (
      await starglobe([
        'run',
        '-e',
        'for $r in stream("s") return $r/n',
        '--stream',
        `s=${folder}/night`,
        '--format',
        'csv',
      ])
    ).stdout,
  ).toBe('n\n1\n2\n3\n');
});

test('results of a pipe come before it ends', async () => {
  const command = new Command(['run', '-e', 'stream("s")', '--stream', 's=-', '--format', 'csv']);
  command.child.stdin.write('{"n": 1}\n');
  await eventually(() => expect(command.stdout).toBe('n\n1\n'));
  command.child.stdin.end();
  expect((await command.ended).status).toBe(0);
});

describe('time windows', () => {
  const COUNTS = ['run', '-e', 'SELECT window_start, count(*) AS n FROM s GROUP BY TUMBLE(t, 10)', '--format', 'csv'];

  test.each([
    [[], 0, '0,2\n10,1\n'],
    [['--late', 's=drop'], 0, '0,2\n10,1\n'],
    [['--lateness', 's=0'], 0, '0,1\n0,2\n10,1\n'],
    [['--lateness', 's=0', '--late', 's=drop'], 3, '0,1\n10,1\n'],
  ])('over an unsorted pipe, with %j', async (options, status, rows) => {
    const outcome = await starglobe([...COUNTS, '--stream', 's=-', ...options], '{"t": 1}\n{"t": 10}\n{"t": 2}\n');
    expect(outcome).toMatchObject({ status, stdout: `window_start,n\n${rows}` });
  });

  test('close before a pipe ends if it declares a lateness', async () => {
    const command = new Command([...COUNTS, '--stream', 's=-', '--lateness', 's=0']);
    command.child.stdin.write('{"t": 1}\n{"t": 10}\n');
    await eventually(() => expect(command.stdout).toBe('window_start,n\n0,1\n'));
    command.child.stdin.end();
    expect((await command.ended).status).toBe(0);
  });

  test('are exact over more windows than the heap could hold', async () => {
    const starts = Array.from({ length: 300_000 }, (_, i) => 10 * i);
    const path = file('long.csv', `t\n${starts.join('\n')}\n5\n`);
    const outcome = await starglobe([...COUNTS, '--stream', `s=${path}`], '', {
      NODE_OPTIONS: '--max-old-space-size=48',
    });
    expect(outcome).toMatchObject({ status: 0, stderr: '' });
    const rows = starts.map((start) => `${start},${start === 0 ? 2 : 1}\n`);
    expect(outcome.stdout === `window_start,n\n${rows.join('')}`).toBe(true);
  });
});

test.each<[string, () => string[], number, RegExp]>([
  [
    'a query that does not parse',
    () => ['-e', 'for $p in stream("photons")\nretrun $p', ...PHOTONS],
    2,
    /query, line 2, column 1: .*\n {2}retrun \$p\n {2}\^\n$/,
  ],
  ['an unknown stream', () => ['-e', 'stream("photon")', ...PHOTONS], 2, /Did you mean "photons"\?/],
  [
    'a path that the DTD rules out',
    () => ['-e', 'stream("photons")/photon/enn', ...PHOTONS, '--schema', 'photons=examples/photons.dtd'],
    2,
    /has no "enn".*"en"/,
  ],
  [
    'a path that no item had',
    () => ['-e', 'stream("photons")/photon/enn', ...PHOTONS],
    0,
    /^warning: .*no item had "enn".*"en"/,
  ],
  [
    'text where a number is needed',
    () => ['-e', 'stream("s")[n > 0]', '--stream', `s=${file('a.csv', 'n\n1\nmany\n')}`],
    3,
    /"many" at .*a.csv, line 3/,
  ],
  [
    'a cut-off file',
    () => ['-e', 'stream("s")', '--stream', `s=${file('b.xml', '<a>\n<b/>\n<b>')}`],
    1,
    /b.xml, line 3.*cut off/,
  ],
  [
    'a missing file',
    () => ['-e', 'stream("s")', '--stream', 's=absent.xml'],
    1,
    /^error: absent.xml: no such file or directory.\n$/,
  ],
  [
    'a misspelt read option',
    () => ['-e', 'stream("s")', '--stream', 's=-[delimeter=tab]'],
    2,
    /Did you mean "delimiter"/,
  ],
  ['several queries without --out', () => ['examples/vela', ...PHOTONS], 2, /--out DIR/],
  [
    'results that would overwrite the input',
    () => ['-e', 'stream("s")', '--stream', `s=${file('query.xml', '<a/>')}`, '--out', folder],
    2,
    /overwrite the input/,
  ],
  [
    'results in a folder that is read as a stream',
    () => {
      const night = join(file('night/1.csv', 'a\n1\n'), '..');
      return ['-e', 'stream("s")', '--stream', `s=${night}`, '--out', `${night}/.`];
    },
    2,
    /are read as input/,
  ],
  ['a file as --out', () => ['-e', 'stream("photons")', ...PHOTONS, '--out', file('taken', '')], 2, /takes a folder/],
  [
    'a query past its limits',
    () => [
      '-e',
      `for $p in stream("photons") return count(${[...'abcdefgh'].map((name) => `for $${name} in (1,2,3,4,5,6,7,8,9)`).join(' ')} return 1)`,
      ...PHOTONS,
    ],
    1,
    /^error: query: the query takes more than .*\n$/,
  ],
  ['an unknown format', () => ['-e', 'stream("photons")', ...PHOTONS, '--format', 'yaml'], 2, /xml, ndjson, csv/],
])('%s', async (_, args, status, message) => {
  expect(await starglobe(['run', ...args()])).toMatchObject({ status, stderr: expect.stringMatching(message) });
});

test('describe shows paths, types and samples', async () => {
  expect((await starglobe(['describe', file('c.csv', 'id,mag\n007,1.5\nx,\n')])).stdout).toBe(
    'Looked at 2 items.\nPATH  TYPE    UNIT  PRESENT  SAMPLES\nid    text          all      007, x\nmag   number        1        1.5\n',
  );
});

test('catalogues and regions come from files, and an unknown one is named', async () => {
  const sky = (query: string, ...more: string[]) =>
    starglobe(['run', '-e', query, '--stream', 's=-', '--format', 'csv', ...more], 'ra,dec\n128.836,-45.176\n10,10\n');
  const match =
    'for $s in stream("s"), $w in catalog("w") where sky:in-cone($s/ra, $s/dec, $w/ra, $w/dec, 0.01) return $w/name';
  const inside = 'stream("s")[sky:in-region(ra, dec, "survey")]/ra';
  expect(await sky(match, '--catalog', 'w=examples/sky/watchlist.csv')).toEqual({
    status: 0,
    stdout: 'name\nVela pulsar\n',
    stderr: '',
  });
  expect(await sky(inside, '--region', 'survey=examples/sky/survey.moc')).toEqual({
    status: 0,
    stdout: 'ra\n128.836\n',
    stderr: '',
  });
  expect(await sky(match, '--catalog', 'v=examples/sky/watchlist.csv')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('There is no catalogue "w". Give it with --catalog w=PATH. Did you mean "v"?'),
  });
  expect(await sky(inside)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('There is no region "survey"'),
  });
});
