import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { FlowInfo, Network, PluginInfo } from '#control';
import { unpackFiles } from '#sandbox';
import { logAnswer, pluginAnswer } from '../../apps/gateway/src/schemas/plugin-schemas.js';
import { serve, type Api } from '../support/api.js';
import { eventually, scratchFolder, type Command } from '../support/command.js';
import { readings } from '../support/feed.js';
import {
  BALANCE,
  balancesOf,
  busyFor,
  logOf,
  packageOf,
  parsed,
  PRELUDE,
  publish,
  RANK,
  ranksOf,
  resultsSoFar,
  upload,
  using,
  type Reading,
} from '../support/plugins.js';

const data = scratchFolder();
let api: Api;
let command: Command;

const start = async () => ({ api, command } = await serve(data, ['--peers', '2', '--plugin-workers', '1']));
const network = (): Promise<Network> => api.ok('GET', '/v1/network');
const items = (from: number, to: number) => parsed<Reading>(readings(from, to));
const end = (stream = 's') => api.ok('POST', `/v1/streams/${stream}/end`);
const results = async (id: string) => parsed(await api.results(id));
const problem = (status: number, detail: string) => ({ status, json: { detail: expect.stringContaining(detail) } });

/** A function of `n`. Members in `more` replace its own. */
const functionOf = (name: string, body: string, more = '') => `${PRELUDE}
export const ${name} = defineFunction({ description: 'F.', inputs: { n: number }, outputs: { y: number }, call({ n }) { ${body} }, ...{ ${more} } });`;
const times = (factor: number, name = 'f') => functionOf(name, `return { y: n * ${factor} };`);
const multiples = (factor: number, from: number, to: number) => items(from, to).map(({ n }) => ({ value: n * factor }));
const calling = (name = 'f') => `for $r in stream("s") return ext:${name}($r/n)`;

beforeAll(start);

beforeEach(async () => {
  for (const stream of ['s', 't']) await api.ok('PUT', `/v1/streams/${stream}`, { peer: '0' });
});

afterEach(async () => {
  for (const { id } of (await api.ok('GET', '/v1/subscriptions')).items)
    await api.ok('DELETE', `/v1/subscriptions/${id}`);
  for (const stream of ['s', 't']) await api.ok('DELETE', `/v1/streams/${stream}`);
  const { links, peers } = await network();
  for (const { from, to } of links) await api.ok('DELETE', `/v1/network/links/${from}/${to}`);
  for (const { id } of peers) await api.ok('PUT', `/v1/network/peers/${id}`, { capacity: null });
});

describe('publishing', () => {
  test('a version is stored with its hash and publisher, and never changes, even after it is deleted', async () => {
    const packed = await packageOf('fixed', '1.0.0', times(2));
    const other = await packageOf('fixed', '1.0.0', times(3));
    const { packageJson, code, sourceMap } = await unpackFiles(packed);
    const hash = createHash('sha256')
      .update(JSON.stringify([packageJson, code, sourceMap]))
      .digest('hex');
    const { status, json: stored } = await upload(api, packed, '?publisher=Vera%20Rubin');
    expect(status).toBe(201);
    expect(stored).toMatchObject({
      name: 'fixed',
      version: '1.0.0',
      hash,
      publisher: 'Vera Rubin',
      exports: [{ name: 'f', kind: 'function' }],
    });
    expect(pluginAnswer.parse(stored)).toEqual(stored);

    const repacked = gzipSync(gunzipSync(await packageOf('fixed', '1.0.0', times(2))), { level: 0 });
    expect(await upload(api, repacked, '?publisher=another')).toMatchObject({ status: 200, json: stored });
    expect(await upload(api, other)).toMatchObject(problem(409, 'a version never changes'));
    expect(await api.ok('GET', '/v1/plugins/fixed@1.0.0')).toEqual(stored);

    expect((await api.call('DELETE', '/v1/plugins/fixed@1.0.0')).status).toBe(204);
    expect(await api.call('GET', '/v1/plugins/fixed@1.0.0')).toMatchObject(problem(404, 'no plugin'));
    expect(await api.call('POST', '/v1/subscriptions', { query: using('fixed', calling()) })).toMatchObject(
      problem(400, 'no plugin "fixed"'),
    );
    expect(await upload(api, other)).toMatchObject(problem(409, 'a version never changes'));
    expect(await upload(api, packed)).toMatchObject({ status: 201, json: { hash } });
  });

  test('of two packages that race for a version, one is taken', async () => {
    const packages = await Promise.all([2, 3].map((factor) => packageOf('raced', '1.0.0', times(factor))));
    const answers = await Promise.all(packages.map((packed) => upload(api, packed)));
    expect(answers.map(({ status }) => status).sort()).toEqual([201, 409]);
    expect(await api.ok('GET', '/v1/plugins/raced')).toEqual(answers.find(({ status }) => status === 201)?.json);
  });

  test("a subscription keeps its version, which can't be deleted, and a new one gets the highest release", async () => {
    await publish(api, 'scale', '1.9.0', times(2, 'scale'));
    const early = await api.subscribe(calling('scale'));
    await api.publish('s', readings(0, 10));
    await publish(api, 'scale', '1.10.0', times(3, 'scale'));
    await publish(api, 'scale', '1.2.0', times(4, 'scale'));
    await publish(api, 'scale', '2.0.0-beta.1', times(5, 'scale'));
    const late = await api.subscribe(calling('scale'));
    const pinned = await api.subscribe(using('scale@2.0.0-beta.1', calling('scale')));
    await api.ok('POST', `/v1/subscriptions/${early}/migrate`, { peer: '1' });
    await api.reaches(early, { plugins: ['scale@1.9.0'], peers: ['1'] });
    await api.reaches(late, { plugins: ['scale@1.10.0'] });
    expect(await api.ok('GET', '/v1/plugins/scale')).toMatchObject({ version: '1.10.0', subscriptions: 1 });
    expect(await api.call('DELETE', '/v1/plugins/scale@1.9.0')).toMatchObject(
      problem(409, 'in use by 1 subscription.'),
    );
    expect(await api.call('DELETE', '/v1/plugins/scale')).toMatchObject(problem(400, 'which version'));

    await api.publish('s', readings(10, 20));
    await end();
    expect(await results(early)).toEqual(multiples(2, 0, 20));
    expect(await results(late)).toEqual(multiples(3, 10, 20));
    expect(await results(pinned)).toEqual(multiples(5, 10, 20));
    await api.ok('DELETE', `/v1/subscriptions/${early}`);
    expect((await api.call('DELETE', '/v1/plugins/scale@1.9.0')).status).toBe(204);
  });

  test.each<[string, object, string]>([
    [times(1), { starglobe: { sdk: '^2.0.0' } }, 'needs the SDK ^2.0.0, and this StarGlobe has 1.'],
    [times(1), { starglobe: { sdk: 'soon' } }, '"starglobe.sdk": must be a range'],
    [times(1), { starglobe: undefined }, "must name the SDK's range"],
    [times(1), { name: '../Faulty' }, `"name": must be an npm package's name`],
    [times(1), { version: '1.0' }, '"version": must be a version'],
    ['export const f = 1;', {}, 'exports nothing'],
    [functionOf('f', '').replace('export const f =', 'export default'), {}, 'not "export default"'],
    [`${times(1)}\nthrow new Error('not today');`, {}, 'Error: not today\n    at <anonymous> (src/index.ts:3)'],
    [functionOf('f', '', `inputs: { n: { ...number, type: 'float' } }`), {}, 'The export "f", "inputs.n.type"'],
    [functionOf('f', '', `outputs: { 'a b': number }`), {}, '"outputs.a b": must be up to 64 letters'],
    [functionOf('f', '', 'call: undefined'), {}, '"call": must be a function'],
    [functionOf('f', '', 'prue: true'), {}, '"prue"'],
    [functionOf('f', '', 'split: () => []'), {}, 'split and merge go together'],
    [functionOf('f', '', 'parameters: { n: number }'), {}, '"n" is both an input and a parameter'],
    [functionOf('f', '', 'parameters: { k: { ...number, min: 1, default: 0 } }'), {}, 'the default of "k"'],
    [BALANCE.replace(`clock: 'time'`, `clock: 'star'`), {}, 'its clock "star" must be a number'],
  ])('a faulty plugin is refused with the cause (%#)', async (source, more, detail) => {
    expect(await upload(api, await packageOf('faulty', '1.0.0', source, more))).toMatchObject(problem(400, detail));
    expect((await api.call('GET', '/v1/plugins/faulty')).status).toBe(404);
  });

  test('one that comes with StarGlobe can be neither deleted nor replaced', async () => {
    expect(await api.call('DELETE', '/v1/plugins/a-star@1.0.0')).toMatchObject(problem(409, 'comes with StarGlobe'));
    expect(await upload(api, await packageOf('a-star', '9.0.0', times(1)))).toMatchObject(
      problem(409, 'comes with StarGlobe'),
    );
  });

  test('a scoped name works in routes and queries', async () => {
    const path = `/v1/plugins/${encodeURIComponent('@vela/tools@1.0.0')}`;
    const plugin = await publish(api, '@vela/tools', '1.0.0', times(7));
    for (const own of [path, '/v1/plugins/@vela%2Ftools']) expect(await api.ok('GET', own)).toEqual(plugin);
    const ids = [
      await api.subscribe(using('@vela/tools', calling())),
      await api.subscribe(using('@vela/tools@1.0.0', calling())),
    ];
    await api.publish('s', readings(0, 5));
    await end();
    for (const id of ids) {
      expect(await results(id)).toEqual(multiples(7, 0, 5));
      await api.ok('DELETE', `/v1/subscriptions/${id}`);
    }
    expect(await logOf(api, '@vela/tools')).toEqual([]);
    expect((await api.call('DELETE', path)).status).toBe(204);
  });

  test('the list comes in pages, with each version once', async () => {
    const labels = ['paged@1.0.0', 'paged@1.0.1', 'paged-too@1.0.0'];
    for (const [name, version] of labels.map((label) => label.split('@'))) await publish(api, name, version, times(1));
    const all: PluginInfo[] = (await api.ok('GET', '/v1/plugins')).items;
    expect(
      all
        .map(({ name, version }) => `${name}@${version}`)
        .filter((label) => label.startsWith('paged'))
        .sort(),
    ).toEqual(labels.sort());

    const pages: PluginInfo[][] = [];
    for (let after: string | undefined = ''; after !== undefined;) {
      const page: { items: PluginInfo[]; next?: string } = await api.ok(
        'GET',
        `/v1/plugins?limit=2${after && `&after=${encodeURIComponent(after)}`}`,
      );
      pages.push(page.items);
      after = page.next;
    }
    expect(pages).toHaveLength(Math.ceil(all.length / 2));
    expect(pages.flat()).toEqual(all);
  });

  test('a name that two plugins have must be declared, and what runs already is not affected', async () => {
    await publish(api, 'castor', '1.0.0', times(2, 'twin'));
    const early = await api.subscribe(calling('twin'));
    await publish(api, 'pollux', '1.0.0', times(3, 'twin'));
    expect(await api.call('POST', '/v1/subscriptions', { query: calling('twin') })).toMatchObject(
      problem(400, 'castor and pollux each have ext:twin()'),
    );
    const both = await api.subscribe(
      using('pollux', 'declare namespace c = "plugin:castor"; for $r in stream("s") return ext:twin(c:twin($r/n))'),
    );
    await api.publish('s', readings(0, 5));
    await end();
    expect(await results(early)).toEqual(multiples(2, 0, 5));
    expect(await results(both)).toEqual(multiples(6, 0, 5));
  });
});

describe('the work of plugins', () => {
  /** The log up to the first line with this text, which shows that the earlier ones have arrived. */
  const logBefore = (label: string, last: string) =>
    eventually(async () => {
      const lines = await logOf(api, label);
      const texts = lines.map(({ text }) => text);
      expect(texts).toContain(last);
      expect(logAnswer.parse({ lines })).toEqual({ lines });
      return lines.slice(0, texts.indexOf(last));
    });

  test.each([
    [true, 1],
    [false, 2],
  ])('with pure: %s, two subscriptions make each call %d times', async (pure, calls) => {
    const name = `counted-${pure}`;
    await publish(api, name, '1.0.0', functionOf('f', 'console.log(n); return { y: 2 * n };', `pure: ${pure}`));
    const ids = [
      await api.subscribe(using(name, 'for $r in stream("s")[n >= 10] return ext:f($r/n)')),
      await api.subscribe(using(name, 'for $r in stream("s")[n >= 10] return ext:f($r/n) * 3')),
    ];
    // A peer that hears of a subscription after the items reads them once more.
    await eventually(async () =>
      expect((await network()).pipelines.filter(({ starting }) => starting > 0)).toEqual([]),
    );
    await api.publish('s', readings(0, 30));
    for (const id of ids) await api.reaches(id, { seen: 30 });
    await api.publish('s', readings(30, 31));
    await end();
    expect(await results(ids[0])).toEqual(multiples(2, 10, 31));
    expect(await results(ids[1])).toEqual(multiples(6, 10, 31));
    expect((await logBefore(name, '30')).map(({ text }) => Number(text)).sort((a, b) => a - b)).toEqual(
      items(10, 30).flatMap(({ n }) => Array(calls).fill(n)),
    );
  });

  test('a pure call comes after a cheaper test, wherever it is written', async () => {
    await publish(api, 'delayed', '1.0.0', functionOf('f', 'console.log(n); return { y: 2 * n };', 'pure: true'));
    const id = await api.subscribe(
      using('delayed', 'for $r in stream("s") where ext:f($r/n) > 54 and $r/n >= 26 return $r'),
    );
    await api.publish('s', readings(0, 31));
    await end();
    expect(await results(id)).toEqual(items(28, 31));
    expect((await logBefore('delayed', '30')).map(({ text }) => text)).toEqual(['26', '27', '28', '29']);
  });

  test('a selective filter runs at the source; a heavy one moves to where there is room, or is refused', async () => {
    const rare = (name: string, work: string) =>
      publish(api, name, '1.0.0', functionOf('rare', `${work} return { y: Number(n % 100 === 99) };`, 'pure: true'));
    await Promise.all([rare('light', ''), rare('heavy', busyFor(100))]);
    const wish = (name: string) => ({
      query: using(name, 'for $r in stream("s") where ext:rare($r/n) = 1 return $r'),
      peer: '1',
    });
    const flows = async () =>
      ((await api.ok('GET', '/v1/network/flows')).items as FlowInfo[])
        .map(({ from, to, operator, carried }) => `${from}/${to} ${operator} ${carried.items}`)
        .sort();
    // At a hundred items a second, the heavy one needs ten cores.
    await api.ok('PUT', '/v1/streams/s/statistics?rate=100&live=false', readings(0, 1000));
    await api.ok('PUT', '/v1/network/links/0/1', {});
    for (const peer of ['0', '1']) await api.ok('PUT', `/v1/network/peers/${peer}`, { capacity: 8 });

    const light = await api.ok('POST', '/v1/subscriptions', wish('light'));
    expect(await flows()).toEqual(['0/0 query 0', '0/1 forward 0']);
    const { status, json } = await api.call('POST', '/v1/subscriptions', wish('heavy'));
    expect({ status, detail: json.detail }).toEqual({
      status: 409,
      detail: expect.stringMatching(/would need \S+ cores, and has 8/),
    });

    await api.ok('PUT', '/v1/network/peers/1', { capacity: null });
    const heavy = await api.ok('POST', '/v1/subscriptions', wish('heavy'));
    await api.publish('s', readings(97, 102));
    await eventually(async () => expect(await flows()).toEqual(['0/0 query 1', '0/1 forward 1', '0/1 forward 5']));
    await end();
    for (const { id } of [light, heavy]) expect(await results(id)).toEqual(items(99, 100));
  });

  describe.each([
    ['speed', ['0', '1']],
    ['traffic', ['0']],
    [undefined, ['0']],
  ])('preferring %s', (prefer, peers) => {
    /** Waits until the log has each of these lines, and returns who wrote them. */
    const workersOf = (name: string, texts: string[]) =>
      eventually(async () => {
        const lines = await logOf(api, name);
        expect(new Set(lines.map(({ text }) => text))).toEqual(new Set(texts));
        return [...new Set(lines.map(({ peer }) => peer))].sort();
      });

    test(`heavy pure calls run on the peers ${peers.join(' and ')}, and keep their order`, async () => {
      const name = `spread-${prefer}`;
      await publish(
        api,
        name,
        '1.0.0',
        functionOf('f', `${busyFor(15)} console.log(n); return { y: 2 * n };`, 'pure: true'),
      );
      const id = await api.subscribe(using(name, calling()), { prefer });
      await api.publish('s', readings(0, 30));
      await end();
      expect(await results(id)).toEqual(multiples(2, 0, 30));
      expect(
        await workersOf(
          name,
          items(0, 30).map(({ n }) => `${n}`),
        ),
      ).toEqual(peers);
    });

    test(`the parts of an aggregate run on the peers ${peers.join(' and ')}, and are merged in order`, async () => {
      const name = `parts-${prefer}`;
      const source = `${PRELUDE}
        export const listed = defineAggregate({
          description: 'Lists the values.',
          inputs: { n: number },
          outputs: { text: string },
          split: ({ n }) => n.map((own) => ({ inputs: { n: [own] } })),
          call({ n }) { ${busyFor(30)} console.log(n.join()); return { text: n.join() }; },
          merge: (parts) => ({ text: parts.map(({ text }) => text).join('+') }),
        });`;
      await publish(api, name, '1.0.0', source);
      const id = await api.subscribe(using(name, 'for $w in stream("s") |count 8| return ext:listed($w/n)'), {
        prefer,
      });
      // The first window shows what a part costs.
      await api.publish('s', readings(0, 8));
      await api.reaches(id, { emitted: 1 });
      await api.publish('s', readings(8, 16));
      await end();
      expect(await results(id)).toEqual([{ value: '0+1+2+3+4+5+6+7' }, { value: '8+9+10+11+12+13+14+15' }]);
      expect(
        await workersOf(
          name,
          items(0, 16).map(({ n }) => `${n}`),
        ),
      ).toEqual(peers);
    });
  });

  test('the timers of an operator on two streams wait for the slower stream, or for its end', async () => {
    await publish(api, 'balance', '1.0.0', BALANCE);
    const id = await api.subscribe(
      'for $b in ext:balance(stream("s")[flux > 300], stream("t"), losses.flux := n, width := 10) return $b',
    );
    const gains = items(0, 300).filter(({ flux }) => flux > 300);
    const expected = balancesOf(
      gains,
      items(0, 100).map((item) => ({ ...item, flux: item.n })),
      10,
    );
    const expectUpTo = (time: number) =>
      eventually(async () =>
        expect(await resultsSoFar(api, id)).toEqual(expected.filter(({ until }) => until <= time)),
      );

    await api.publish('s', readings(0, 300));
    await api.reaches(id, { seen: 300, emitted: 0 });
    await api.publish('t', readings(0, 100));
    await expectUpTo(30);
    await end('t');
    await expectUpTo(90);
    await end('s');
    expect(await results(id)).toEqual(expected);
  });
});

test("plugins, pinned and deleted versions, and operators' state and timers survive a crash", async () => {
  await publish(api, 'rank', '1.0.0', RANK);
  await publish(api, 'ledger', '1.0.0', BALANCE);
  const ranks = await api.subscribe('for $r in ext:rank(stream("s")) return $r');
  const balances = await api.subscribe(
    using('ledger', 'for $b in ext:balance(stream("s"), stream("t"), width := 10) return $b'),
  );
  await publish(api, 'rank', '2.0.0', times(1, 'rank'));
  await publish(api, 'gone', '1.0.0', times(1));
  await api.ok('DELETE', '/v1/plugins/gone@1.0.0');
  await api.publish('s', readings(0, 200));
  await api.publish('t', readings(50, 140));
  const expected = balancesOf(items(0, 400), items(50, 300), 10);
  await api.reaches(ranks, { emitted: 200 });
  await api.reaches(balances, { emitted: expected.filter(({ until }) => until <= 40).length });
  const before = await api.ok('GET', '/v1/plugins');

  await api.publish('s', readings(200, 250));
  await command.kill('SIGKILL');
  await start();
  expect(await api.ok('GET', '/v1/plugins')).toEqual(before);
  expect((await upload(api, await packageOf('gone', '1.0.0', times(2)))).status).toBe(409);
  expect((await api.call('DELETE', '/v1/plugins/rank@1.0.0')).status).toBe(409);
  await api.publish('s', readings(250, 400));
  await api.publish('t', readings(140, 300));
  await Promise.all([end('s'), end('t')]);
  expect(await results(ranks)).toEqual(ranksOf(items(0, 400)));
  expect(await results(balances)).toEqual(expected);
});
