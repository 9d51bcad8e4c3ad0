import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { generateEdges, type TopologyKind } from '../../apps/cli/src/scenario/generate.js';
import { readScenario } from '../../apps/cli/src/scenario/read-scenario.js';
import type { ScenarioReport } from '../../apps/cli/src/scenario/report.js';
import { Command, scratchFolder, starglobe } from '../support/command.js';

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

async function generate(options: string) {
  const folder = scratchFolder();
  expect(await starglobe(['scenario', 'generate', folder, ...options.split(' ')])).toMatchObject({ status: 0 });
  return folder;
}

/** The peers that can be reached from the first, each with the number of hops. */
function distancesIn(edges: readonly (readonly number[])[]) {
  const distances = new Map([[0, 0]]);
  for (const [peer, hops] of distances) {
    for (const other of edges.filter((edge) => edge.includes(peer)).flat())
      if (!distances.has(other)) distances.set(other, hops + 1);
  }
  return distances;
}

describe('generate', () => {
  // A cube of d dimensions has d * 2^(d - 1) edges, and a grid of r by c has r * (c - 1) + c * (r - 1).
  test.each<[TopologyKind, number, number, number]>([
    ['hypercube', 8, 3 * 4, 3],
    ['hypercube', 256, 8 * 128, 8],
    ['grid', 16, 4 * 3 + 4 * 3, 3 + 3],
    ['grid', 12, 3 * 3 + 4 * 2, 2 + 3],
    ['line', 5, 4, 4],
    ['line', 1, 0, 0],
  ])('a %s of %d peers has %d edges, and its far corner is %d hops away', (kind, peers, count, hops) => {
    const edges = generateEdges(kind, peers, seededRandom(1));
    expect(edges).toHaveLength(count);
    expect(distancesIn(edges).get(peers - 1)).toBe(hops);
  });

  test.each<TopologyKind>(['hypercube', 'grid', 'line', 'random'])(
    'the %s topology is connected at any size, and has no loops or double edges',
    (kind) => {
      for (let peers = 1; peers <= 40; peers++) {
        const edges = generateEdges(kind, peers, seededRandom(peers));
        expect([...distancesIn(edges).keys()].sort((a, b) => a - b)).toEqual([...Array(peers).keys()]);
        expect(new Set(edges.filter(([a, b]) => a !== b).map((edge) => edge.toSorted().join())).size).toBe(
          edges.length,
        );
      }
    },
  );

  test('the same seed gives the same files, another gives others, and nothing is overwritten', async () => {
    const options = '--topology random --peers 20 --queries 30 --photons 50 --seed';
    const [first, same, other] = await Promise.all([7, 7, 8].map((seed) => generate(`${options} ${seed}`)));
    expect(await starglobe(['scenario', 'generate', first])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^error: .*scenario\.xml exists\..*\n$/),
    });
    for (const name of ['scenario.xml', 'photons.xml']) {
      expect(read(same, name)).toBe(read(first, name));
      expect(read(other, name)).not.toBe(read(first, name));
    }
    const { peers, links, queries } = readScenario(join(first, 'scenario.xml'));
    expect([peers.length, queries.length, read(first, 'photons.xml').match(/<photon>/g)?.length]).toEqual([20, 30, 50]);
    // More than a tree, but at most two edges for each peer after the first.
    expect(links.length / 2).toBeGreaterThan(19);
    expect(links.length / 2).toBeLessThanOrEqual(2 * 19);
  });
});

test('compare shows the strategies side by side, and writes their load over time', async () => {
  const folder = await generate('--topology line --peers 3 --queries 6 --photons 2000');
  const scenario = join(folder, 'scenario.xml');
  const out = join(folder, 'alone');
  const { status, stdout } = await starglobe(['scenario', 'compare', scenario, '--once', '--out', folder]);
  expect(status).toBe(0);
  const table = new Map(stdout.split('\n').map((line) => [line.split(/ {2,}/)[0], line.split(/ {2,}/).slice(1)]));
  const row = (label: string) => table.get(label)?.map((cell) => Number(cell.replaceAll(',', ''))) ?? [];
  const strategies = ['conventional', 'shortest-path', 'cost-based'];
  expect(stdout.trim().split(/\s+/, 3)).toEqual(strategies);
  expect([row('installed'), row('rejected'), row('reused').map(Math.sign)]).toEqual([
    [6, 6, 6],
    [0, 0, 0],
    [0, 0, 1],
  ]);

  // On a line, a peer's name is its distance from the source.
  const hops = [...read(scenario).matchAll(/peer="(\d)" query=/g)].map(([, peer]) => Number(peer));
  const texts = [...read(scenario).matchAll(/<!\[CDATA\[(.*?)]]>/gs)].map(([, text]) => text);
  texts.forEach((text, id) => writeFileSync(join(folder, `${id}.xq`), text));
  const photons = `photons=${join(folder, 'photons.xml')}`;
  await starglobe(['run', folder, '--stream', photons, '--format', 'ndjson', '--out', out]);
  const results = texts.map((_, id) => read(out, `${id}.ndjson`).split('\n').length - 1);
  const [copies, answers, shared] = row('items on all links');
  expect([copies, answers]).toEqual([2000 * sum(hops), sum(hops.map((own, id) => own * results[id]))]);
  expect(shared).toBeLessThan(copies / 5);

  const [header, ...lines] = read(folder, 'load.csv').trimEnd().split('\n');
  expect(header).toBe('strategy,seconds,peer,from,to,items_per_second,bytes_per_second,cpu_ms_per_second');
  for (const strategy of strategies) {
    const rows = lines.map((line) => line.split(',')).filter(([own]) => own === strategy);
    const times = [...new Set(rows.map(([, seconds]) => seconds))];
    expect(rows.map(([, seconds, peer, from, to]) => `${seconds} ${peer || `${from}/${to}`}`)).toEqual(
      times.flatMap((seconds) => ['0/1', '1/0', '1/2', '2/1', '0', '1', '2'].map((place) => `${seconds} ${place}`)),
    );
    const used = rows.filter(([, , , , , items, bytes]) => +items > 0 && +bytes > 0);
    expect(new Set(used.map(([, , , from, to]) => `${from}/${to}`))).toEqual(new Set(['0/1', '1/2']));
    expect(sum(rows.map((cells) => Number(cells[7])))).toBeGreaterThan(0);
  }
});

test('in the bypass example, the few hard photons take the direct link, and Vela goes round it', async () => {
  const out = scratchFolder();
  const alone = scratchFolder();
  const played = await starglobe(['scenario', 'run', 'examples/scenarios/bypass.xml', '--once', '--out', out]);
  expect(played).toMatchObject({ status: 0, stderr: '' });
  await starglobe(['run', 'examples/vela/vela.xq', '--stream', 'photons=examples/photons.xml', '--out', alone]);
  expect(read(out, 'vela.xml')).toBe(read(alone, 'vela.xml'));

  const hard = [...read('examples/photons.xml').matchAll(/<en>(.*?)</g)].filter(([, keV]) => +keV >= 2.2).length;
  const vela = read(alone, 'vela.xml').match(/<vela_photon>/g)?.length;
  const { links }: ScenarioReport = JSON.parse(read(out, 'report.json'));
  expect(links.filter(({ bytes }) => bytes > 0)).toMatchObject([
    { from: 'chile', to: 'garching', items: hard },
    { from: 'chile', to: 'tucson', items: vela },
    { from: 'tucson', to: 'garching', items: vela },
  ]);
  expect(played.stdout).toMatch(new RegExp(`^hard +installed +${hard}\nvela +installed +${vela}$`, 'm'));
});

describe('a scenario file', () => {
  const GOOD = `<scenario>
    <graph><vertex vid="a"/><vertex vid="b"/>
      <edge source="a" target="b"/></graph>
    <streams><stream sid="photons"><dtd filename="${resolve('examples/photons.dtd')}"/>
      <param name="stream.filename">${resolve('examples/photons.xml')}</param></stream></streams>
    <queries><query qid="q">
      for $p in stream("photons") return $p/en</query></queries>
    <injectorMapping><mapping peer="a" stream="photons"/></injectorMapping>
    <queryMapping><mapping peer="b" query="q"/></queryMapping>
  </scenario>`;
  const path = join(scratchFolder(), 'scenario.xml');

  function changed(from: string | RegExp, to: string) {
    writeFileSync(path, GOOD.replace(from, to));
    return path;
  }

  test('has its placeholders filled, and a link each way for an edge', () => {
    const file = changed('target="b"', 'target="@Peerb-GSH@" bandwidth="@WIDTH@"');
    expect(readScenario(file, new Map([['WIDTH', '1e3']])).links).toEqual([
      { from: 'a', to: 'b', bandwidth: 1000 },
      { from: 'b', to: 'a', bandwidth: 1000 },
    ]);
  });

  test.each<[string | RegExp, string, RegExp]>([
    ['</graph>', '', /line 10.*malformed/],
    [/(?<=<\/?)scenario/g, 'play', /line 1\b.*starts with <scenario>, not <play>/],
    ['<edge', '<egde', /line 3.*<graph> can't hold <egde>\. Did you mean "edge"\?/],
    ['target="b"', 'target="b" bandwith="1"', /line 3.*no attribute "bandwith"\. Did you mean "bandwidth"\?/],
    [' target="b"', '', /line 3.*<edge> needs the attribute "target"/],
    ['target="b"', 'target="c"', /line 3.*no vertex "c"/],
    ['target="b"', 'target="a"', /line 3.*two different vertices/],
    ['target="b"', 'target="b" bandwidth="fast"', /line 3.*bandwidth must be a number .* not "fast"/],
    ['vid="b"', 'vid="b" capacity="0"', /line 2.*capacity must be above 0/],
    ['vid="b"', 'vid="a"', /line 2.*vid="a" occurs twice/],
    [/<graph>.*<\/graph>/s, '', /from 1 to 256 peers/],
    [/<param.*<\/param>/, '', /line 4.*needs <param name="stream.filename">/],
    ['photons.xml', 'absent.xml', /line 5.*no file .*absent\.xml/],
    ['photons.dtd', 'absent.dtd', /line 4.*no file .*absent\.dtd/],
    ['</graph>', '<edge source="b" target="a" bandwidth="9"/></graph>', /line 3.*another bandwidth/],
    ['</stream>', '<param name="stream.filename">x</param></stream>', /line 5.*"stream.filename" occurs twice/],
    ['</stream>', '<dtd filename="x"/></stream>', /line 5.*one <dtd> at most/],
    ['sid="photons"', 'sid="photons" type="socket"', /line 4.*not "socket"/],
    ['qid="q"', 'qid="q" filename="q.xq"', /line 6.*either a filename or a text/],
    ['$p/en', '<e>{$p/en}</e>', /line 7.*CDATA/],
    ['</stream>', '<param name="stream.cycle.mode">yes</param></stream>', /line 5.*must be true or false/],
    ['qid="q"', 'qid="../q"', /line 6.*qid has up to 128 letters/],
    ['peer="b"', 'peer="@WHERE@"', /line 9.*@WHERE@ has no value\. Give it with --set WHERE=VALUE/],
    ['query="q"', 'query="r"', /line 9.*no query "r"/],
    ['<mapping peer="b" query="q"/>', '', /line 6.*no <mapping> gives the query "q" a peer/],
    ['stream("photons")', 'stream("photon")', /no stream "photon"\. Did you mean "photons"\?/],
    ['$p/en', '$p/ne', /"ne"/],
  ])('is refused with %s changed to "%s"', (from, to, message) => {
    expect(() => readScenario(changed(from, to))).toThrow(message);
  });

  test('is not overwritten by the results of its query', async () => {
    const before = read(changed(/"q"/g, '"scenario"'));
    const { status, stderr } = await starglobe(['scenario', 'run', path, '--once', '--out', dirname(path)]);
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('overwrite the input') });
    expect(read(path)).toBe(before);
  });

  test.each(['run', 'compare'])("gets no results of %s written into a stream's folder", async (command) => {
    const folder = scratchFolder();
    copyFileSync('examples/photons.xml', join(folder, 'photons.xml'));
    const file = changed(resolve('examples/photons.xml'), folder);
    const { status, stderr } = await starglobe(['scenario', command, file, '--once', '--out', folder]);
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('are read as input') });
    expect(readdirSync(folder)).toEqual(['photons.xml']);
  });

  test('gives no comparison if that is interrupted', async () => {
    const file = changed('</stream>', '<param name="stream.cycle.mode">true</param></stream>');
    const command = new Command(['scenario', 'compare', file, '--out', scratchFolder()]);
    await command.says(/Playing it conventional/);
    expect(await command.kill('SIGINT')).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('nothing is compared'),
    });
  });

  test.each([
    ['target="b"', 'target="c"', [], 1, /^error: .*scenario\.xml, line 3: there is no vertex "c"\..*\n$/],
    ['return', 'retrun', [], 2, /^error: .*scenario\.xml\D+7\D+35\b/s],
    ['', '', ['--bandwidth', '2*photon'], 2, /^error: --bandwidth names no stream .* Did you mean "photons"\?\n$/],
  ])('ends the command with a message and a status (%#)', async (from, to, options, status, message) => {
    expect(await starglobe(['scenario', 'run', changed(from, to), ...options])).toEqual({
      status,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });
});
