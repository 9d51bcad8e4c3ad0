import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import type { Network, PlanInfo } from '#control';
import { serve, type Api } from '../support/api.js';
import { eventually, scratchFolder, starglobe, type Command } from '../support/command.js';
import { readings } from '../support/feed.js';
import { packageOf, publish } from '../support/plugins.js';
import { A_STAR_PLAN, A_STAR_QUERY, expectNear, PHOTONS, photonsNear } from './a-star.js';
import { deletion, forward, hop, inputs, operator, outputs, parameters, plan, query } from './plan-xml.js';

const XML = { 'content-type': 'application/xml' };
const TIMES = `import { defineFunction } from 'starglobe/sdk';
  export const times = defineFunction({
    description: 'Multiplies.', pure: true,
    inputs: { n: { type: 'number', description: 'A number.' } },
    outputs: { product: { type: 'number', description: 'Its multiple.' } },
    call: ({ n }) => ({ product: n * FACTOR }),
  });`;
/** Writes its sum when all has ended, which is the same however the two streams interleave. */
const STATS = `import { defineOperator } from 'starglobe/sdk';
  const value = { type: 'number', description: 'A number.' };
  export const tally = defineOperator({
    description: 'Scales the items of two streams, and sums them up.',
    inputs: { left: { value }, right: { value } },
    parameters: { factors: { ...value, list: true } },
    outputs: { scaled: { ...value, optional: true }, sum: { ...value, optional: true } },
    open: ({ writer, state, parameters }) => ({
      next({ value }, stream) {
        const scaled = value * parameters.factors[stream === 'left' ? 0 : 1];
        state.set('sum', (state.get('sum') ?? 0) + scaled);
        writer.forward(stream === 'right' ? { scaled } : undefined);
      },
      close: () => writer.write({ sum: state.get('sum') }),
    }),
  });`;

const data = scratchFolder();
const scratch = scratchFolder();
const files = pathToFileURL(scratch).href;
const fetched: string[] = [];
const served = new Map<string, Buffer>();
const server = createServer(({ url = '' }, response) => {
  fetched.push(url);
  if (url === '/open/moved.tgz') response.writeHead(302, { location: '/closed/times.tgz' }).end();
  else response.writeHead(served.has(url) ? 200 : 404).end(served.get(url));
});
let web: string;
let api: Api;
let command: Command;

async function start() {
  const allowed = [`${files}/open`, `${web}/open`].flatMap((url) => ['--allow-codebase', url]);
  ({ api, command } = await serve(data, ['--peers', '4', ...allowed]));
}

const attempt = (text: string, search = '') => api.call('POST', `/v1/plans${search}`, text, XML);
const install = (text: string, search = ''): Promise<PlanInfo> => api.ok('POST', `/v1/plans${search}`, text, XML);
const list = async (what: string) => (await api.ok('GET', `/v1/${what}`)).items;
const network = (): Promise<Network> => api.ok('GET', '/v1/network');
const topOf = ({ operators }: PlanInfo) => operators[operators.length - 1].subscription;
const cli = (...args: string[]) => starglobe([...args, '--url', api.url]);
const timesFrom = (codebase: string, reads = 's') =>
  operator('external', 'times', reads, `name="times" codebase="${codebase}"`);

async function link(...ends: string[]) {
  for (const pair of ends) await api.ok('PUT', `/v1/network/links/${pair}`, { bandwidth: null });
}

async function feed(stream: string, items: string) {
  await api.ok('POST', `/v1/streams/${stream}/items`, items, items.startsWith('<') ? XML : {});
  await api.ok('POST', `/v1/streams/${stream}/end`);
}

async function rowsOf(id: string) {
  return (await api.results(id))
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

async function peersOf({ operators }: PlanInfo) {
  const subscriptions = await Promise.all(operators.map((own) => api.reaches(own.subscription, { state: 'ended' })));
  return subscriptions.map(({ peers }) => peers.at(-1));
}

/** The names of all that the hub holds. */
async function holdings() {
  const kinds = ['streams', 'subscriptions', 'plugins', 'plans', 'network/flows'];
  const entries = await Promise.all(kinds.map(list));
  return entries.map((own) => own.map(({ name, id }: { name?: string; id?: string }) => name ?? id));
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  web = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const [double, triple] = await Promise.all(
    [2, 3].map((factor) => packageOf(`times-${factor}`, '1.0.0', TIMES.replace('FACTOR', String(factor)))),
  );
  for (const folder of ['open', 'open-not', 'closed']) {
    mkdirSync(join(scratch, folder));
    writeFileSync(join(scratch, folder, 'times.tgz'), double);
    served.set(`/${folder}/times.tgz`, triple);
  }
  served.set('/open/page.tgz', Buffer.from('<html/>'));
  await start();
});

afterAll(() => server.close());

beforeEach(async () => {
  for (const name of ['s', 'photons']) await api.ok('PUT', `/v1/streams/${name}`, { peer: '0' });
});

afterEach(async () => {
  for (const { id } of (await list('subscriptions')).reverse()) await api.call('DELETE', `/v1/subscriptions/${id}`);
  for (const { id } of await list('plans')) await api.ok('DELETE', `/v1/plans/${id}`);
  for (const { name } of await list('streams')) await api.ok('DELETE', `/v1/streams/${name}`);
  for (const { from, to } of (await network()).links) await api.ok('DELETE', `/v1/network/links/${from}/${to}`);
});

describe('the A-Star workflow', () => {
  test('gives the same photons as one query does, each operator on its peer though there are no links', async () => {
    const installed = await install(A_STAR_PLAN);
    const alone = await api.subscribe(A_STAR_QUERY);
    await feed('photons', PHOTONS);
    const rows = (await rowsOf(topOf(installed))).map((row) => ({ time: row['det-time'], ...row.offset }));
    expectNear(rows);
    expectNear(await rowsOf(alone));
    expect(await peersOf(installed)).toEqual(['1', '2', '3']);
  });

  test('is metered on the links that it takes, also when it starts on stored items', async () => {
    await link('0/1', '1/2', '2/3', '0/3');
    await feed('photons', PHOTONS);
    const installed = await install(A_STAR_PLAN, '?from=start');
    expectNear((await rowsOf(topOf(installed))).map((row) => ({ time: row['det-time'], ...row.offset })));
    expect(await peersOf(installed)).toEqual(['1', '2', '3']);
    const all = PHOTONS.match(/<photon>/g)?.length;
    await eventually(async () => {
      const carried = (await network()).links.map(({ from, to, carried }) => [`${from}/${to}`, carried.items]);
      expect(Object.fromEntries(carried)).toEqual({ '0/1': all, '1/2': all, '2/3': photonsNear().length, '0/3': 0 });
    });
  });
});

test('an operator reads several streams, and forwards the items of the one to enrich', async () => {
  await publish(api, 'tally', '1.0.0', STATS);
  await api.ok('PUT', '/v1/streams/t', { peer: '3' });
  const stats = operator(
    'external',
    'tally',
    't #thinned',
    'name="tally" codebase="tally" dependencyToEnrich="thinned"',
    inputs('thinned', 'value ./n') +
      inputs('t', 'value ./weight') +
      outputs('scaled ./scaled FIRST', 'sum ./sum') +
      parameters({ 'factors[0]': 1000, 'factors[1]': 10 }),
  );
  const installed = await install(plan('p', 1, stats, plan('thinned', 2, hop('hop', 's', 'reading', 2))));
  await feed('s', [1, 2, 3, 4, 5].map((n) => `{"n":${n}}\n`).join(''));
  await feed('t', '{"weight":1}\n{"weight":2}\n');
  expect(await rowsOf(topOf(installed))).toEqual([
    ...[1, 3, 5].map((n) => ({ scaled: 10 * n, n, sum: null })),
    { scaled: null, sum: 3090 },
  ]);
});

test("a plan's stream is there for others to read, but not to change, and they hold the plan in place", async () => {
  const before = await holdings();
  const installed = await install(plan('copy', 1, forward('f', 'photons')));
  const text = 'for $p in stream("@")/photons/photon where $p/en > 2 return $p/en';
  const direct = await api.subscribe(text.replace('@', 'photons'));
  const reader = await api.subscribe(text.replace('@', 'copy'));
  const refused: [string, string, unknown?][] = [
    ['POST', '/v1/streams/copy/items', '{"n":1}\n'],
    ['POST', '/v1/streams/copy/end'],
    ['PUT', '/v1/streams/copy', { peer: '0' }],
    ['DELETE', '/v1/streams/copy'],
    ['DELETE', '/v1/streams/photons'],
    ['DELETE', `/v1/subscriptions/${topOf(installed)}`],
    ['GET', `/v1/subscriptions/${topOf(installed)}/plan`],
    ['DELETE', '/v1/plans/copy'],
  ];
  for (const call of refused) expect([call, (await api.call(...call)).status]).toEqual([call, 409]);
  expect((await attempt(plan('d', 1, [], deletion('f')))).json.detail).toContain(`${reader} still reads`);

  await feed('photons', PHOTONS);
  expect(await rowsOf(reader)).toHaveLength([...PHOTONS.matchAll(/<en>(.*?)</g)].filter(([, en]) => +en > 2).length);
  expect(await api.results(reader)).toBe(await api.results(direct));
  for (const id of [direct, reader]) await api.ok('DELETE', `/v1/subscriptions/${id}`);
  await api.ok('DELETE', '/v1/plans/copy');
  await eventually(async () => expect(await holdings()).toEqual(before));
});

test('a plan deletes the operators of another, which goes with its last one', async () => {
  await install(plan('old', 2, forward('top', '#base'), plan('base', 1, forward('low', 's'))));
  expect((await attempt(plan('d', 1, [], deletion('low')))).status).toBe(409);
  expect((await attempt(plan('d', 1, [], deletion('top')))).json).toMatchObject({ status: 400, line: 2 });
  expect((await attempt(plan('d', 2, forward('late', 'old'), deletion('top')))).json).toMatchObject({ status: 409 });

  const fresh = await install(plan('new', 2, hop('hop', 'base', 'r', 2), deletion('top')));
  expect(await list('plans')).toMatchObject([fresh, { id: 'old', operators: [{ id: 'low' }] }]);
  await feed('s', readings(0, 5));
  expect((await rowsOf(topOf(fresh))).map(({ n }) => n)).toEqual([0, 2, 4]);

  await install(plan('d', 2, [], deletion('hop') + plan('e', 1, [], deletion('low'))));
  expect(await holdings()).toEqual([['photons', 's'], [], expect.anything(), [], []]);
});

describe('nothing is left', () => {
  const lower = () => plan('lower', 1, timesFrom(`${files}/open/times.tgz`));

  test('of a plan that fails the checks', async () => {
    await install(plan('there', 2, forward('taken', 's')));
    await api.ok('PUT', '/v1/streams/typed', { schema: '<!ELEMENT a (i)*><!ELEMENT i (n)>' });
    const before = await holdings();
    const faults: [string, number, number | undefined, string][] = [
      [plan('p', 9, forward('f', '#lower'), lower()), 400, 3, 'no peer "9" is up'],
      [plan('p', 2, forward('f', 'photon'), lower()), 400, 4, 'no stream "photon". Did you mean "photons"?'],
      [plan('p', 2, query('q', 'typed', '\nstream("typed")/i/m'), lower()), 400, 5, 'has no "m"'],
      [plan('p', 2, operator('external', 'e', 's', 'name="e" codebase="absent"'), lower()), 400, 3, 'no plugin'],
      [plan('p', 2, forward('f', '#lower'), deletion('absent') + lower()), 400, 6, 'no operator "absent"'],
      [plan('p', 2, forward('taken', '#lower'), lower()), 409, 3, 'has an operator "taken" already'],
      [plan('photons', 2, forward('f', '#lower'), lower()), 409, 3, 'a stream "photons" already'],
      [plan('there', 2, forward('f', '#lower'), lower()), 409, undefined, '"there" is installed already'],
    ];
    for (const [text, status, line, detail] of faults) {
      const { json } = await attempt(text);
      expect([json.status, json.line, json.detail]).toEqual([status, line, expect.stringContaining(detail)]);
    }
    expect(await holdings()).toEqual(before);
  });

  test('of one whose last operator finds no room, and what it would have deleted stays', async () => {
    await link('0/1', '1/2');
    await api.ok('PUT', '/v1/network/links/2/3', { bandwidth: 1 });
    await install(plan('there', 0, forward('kept', 's')));
    const middle = plan('middle', 2, forward('m', '#lower'), lower() + plan('d', 0, [], deletion('kept')));
    const before = await holdings();
    const text = plan('p', 3, forward('last', '#middle'), middle);
    expect((await attempt(text)).json).toMatchObject({
      status: 409,
      detail: expect.stringMatching(/operator "last".*can't take/),
    });
    await eventually(async () => expect(await holdings()).toEqual(before));

    await link('2/3');
    const installed = await install(text);
    await feed('s', '{"n":4}\n');
    expect(await rowsOf(topOf(installed))).toEqual([{ n: 4, product: 8 }]);
    await api.ok('DELETE', '/v1/plans/p');
    await api.ok('DELETE', '/v1/plugins/times-2@1.0.0');

    // An undo must not free the number of a version that was deleted before.
    await api.ok('PUT', '/v1/network/links/2/3', { bandwidth: 1 });
    await api.ok('PUT', '/v1/streams/open', { peer: '2' });
    const steps = [forward('last', 'open')];
    expect((await attempt(plan('p', 3, steps, lower()))).json.detail).toContain("can't take");
    await expect(publish(api, 'times-2', '1.0.0', `${TIMES}\nconsole.log();`)).rejects.toThrow(
      'a version never changes',
    );
  });

  test('of one that a crash has cut short, once nobody reads it, while a whole one goes on', async () => {
    const whole = await install(plan('whole', 2, hop('hop', 's', 'r', 3)));
    await api.publish('s', readings(0, 4));
    const before = await holdings();
    const held = plan('held', 1, forward('h', 's'));
    await install(held);
    const reader = await api.subscribe('for $r in stream("held") return $r');
    await install(plan('cut', 2, forward('f', '#lower'), lower()));
    expect(await holdings()).not.toEqual(before);
    await command.kill('SIGKILL');
    // This is the metastore as it is just before an installation's last write.
    const unmark = `const database = await (await import('@electric-sql/pglite')).PGlite.create(process.argv[1]);
      await database.query("UPDATE plan SET is_installed = false WHERE id <> 'whole'");
      await database.close();`;
    await promisify(execFile)(process.execPath, ['--input-type=module', '-e', unmark, join(data, 'catalogue')]);
    await start();
    await eventually(async () => expect((await holdings())[0]).toEqual(['held', 'photons', 's', 'whole']));
    expect((await attempt(held)).json.detail).toContain('its streams are still read');
    await install(plan('other', 1, forward('o', 's')));
    await api.ok('DELETE', '/v1/plans/other');
    await api.ok('DELETE', `/v1/subscriptions/${reader}`);
    await eventually(async () => expect(await holdings()).toEqual(before));
    await feed('s', readings(4, 10));
    expect((await rowsOf(topOf(whole))).map(({ n }) => n)).toEqual([0, 3, 6, 9]);
  });
});

describe('a codebase', () => {
  test('is fetched from an allowed folder or server, and published', async () => {
    const doubled = await install(plan('doubled', 1, timesFrom(`${files}/open/times.tgz`)));
    const functions = '<userdefinedfunction name="times" codebase="@WEB@/open/times.tgz"/>';
    const tripled = await install(
      plan('tripled', 2, query('q', 's', 'for $r in stream("s") return <r><n>{ext:times($r/n)}</n></r>', functions)),
      `?publisher=ada&set=WEB=${web}`,
    );
    await feed('s', '{"n":5}\n');
    expect([await rowsOf(topOf(doubled)), await rowsOf(topOf(tripled))]).toEqual([
      [{ n: 5, product: 10 }],
      [{ n: 15 }],
    ]);
    expect(await api.ok('GET', '/v1/plugins/times-3@1.0.0')).toMatchObject({ publisher: 'ada' });
  });

  test('anywhere else is refused unread', async () => {
    const paths = [
      'closed',
      'open-not',
      'open/../closed',
      'open/%2e%2E/closed',
      'open/..%2Fclosed',
      'open\\..\\closed',
    ];
    fetched.length = 0;
    for (const address of [files, web].flatMap((root) => paths.map((path) => `${root}/${path}/times.tgz`))) {
      const { json } = await attempt(plan('p', 1, timesFrom(address)));
      expect([address, json]).toMatchObject([address, { status: 403, line: 3 }]);
    }
    expect(fetched).toEqual([]);
  });

  test('that is a redirect, is absent or is no package says so', async () => {
    fetched.length = 0;
    for (const [address, reason] of [
      [`${web}/open/moved.tgz`, 'answered 302, and no redirect is followed'],
      [`${web}/open/absent.tgz`, 'answered 404'],
      [`${web}/open/page.tgz`, 'no gzipped tar file'],
      [`${files}/open/absent.tgz`, 'no such file'],
      [`${files}/open/`, 'it is a folder'],
    ]) {
      const { json } = await attempt(plan('p', 1, timesFrom(address)));
      expect(json).toMatchObject({ status: 400, line: 3, detail: expect.stringContaining(reason) });
    }
    expect(fetched).toEqual(['/open/moved.tgz', '/open/absent.tgz', '/open/page.tgz']);
  });
});

describe("the optimizer's plan installs again, with the same results", () => {
  const BRIGHT = '<bright>{for $p in stream("photons") where $p/en > 2 return <p at="a@b@ &amp;">{$p/en}</p>}</bright>';

  test.each<[string, string, object, string[], RegExp]>([
    ['at the source', BRIGHT, {}, ['0'], /<source>&lt;bright/],
    ['over sieved flows', BRIGHT, { peer: '2' }, ['2'], /<!-- From 0 to 1: .*en > 2.*\n *<!-- From 1 to 2: /],
    ['with results sent over hops', BRIGHT, { peer: '2', strategy: 'shortest-path' }, ['0', '1', '2'], /"forward"/],
    ['with plugins', A_STAR_QUERY, { peer: '1', strategy: 'conventional' }, ['1'], /codebase="a-star@1\.0\.0"/],
  ])('%s', async (_, text, wish, peers, pattern) => {
    await link('0/1', '1/2');
    await api.ok('PUT', '/v1/streams/photons/statistics?rate=500&live=false', PHOTONS, XML);
    const id = await api.subscribe(text, wish);
    const exported = await api.ok('GET', `/v1/subscriptions/${id}/plan`);
    expect(exported).toMatch(pattern);
    const installed = await install(exported);
    await feed('photons', PHOTONS);
    expect(await rowsOf(id)).not.toEqual([]);
    for (const format of ['xml', 'ndjson', 'csv'])
      expect(await api.results(topOf(installed), format)).toBe(await api.results(id, format));
    expect(await peersOf(installed)).toEqual(peers);
  });

  test('and says what it leaves out, or is refused if XML cannot hold the query', async () => {
    const exportOf = async (text: string, more = {}) =>
      api.call('GET', `/v1/subscriptions/${await api.subscribe(text, more)}/plan`);
    const text = 'for $r in stream("s") return $r/n';
    expect((await exportOf(text, { requires: ['gpu'], fallback: text })).text).toMatch(/"requires".*"fallback"/s);
    expect((await exportOf(`(: \x01 :) ${text}`)).status).toBe(409);
  });
});

describe('the commands', () => {
  const EXAMPLE = 'examples/plans/cone.xml';

  test('install, list, export and remove', async () => {
    await feed('photons', PHOTONS);
    const installed = await cli('plan', 'install', EXAMPLE, '--set', 'STREAM=photons', '--from', 'start');
    const id = topOf(await api.ok('GET', '/v1/plans/near'));
    expect(installed).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^plan .*\nnear +pick +0 +in-cone +\S+ +-\nnear +offset +1 +near +\S+ +-\n$/),
      stderr: `For its results: starglobe subscribe --id ${id}\n`,
    });
    const rows = (await rowsOf(id)).map((row) => ({ time: row['det-time'], ...row.offset }));
    expectNear(rows, 1);

    const reader = await api.subscribe('for $p in stream("near") return $p/offset');
    const [listed, exported] = await Promise.all([cli('plan', 'list'), cli('plan', 'export', reader)]);
    expect(listed.stdout).toBe(installed.stdout);
    expect(exported.stdout).toBe(await api.ok('GET', `/v1/subscriptions/${reader}/plan`));
    await api.ok('DELETE', `/v1/subscriptions/${reader}`);
    expect(await cli('plan', 'remove', 'near')).toEqual({ status: 0, stdout: '', stderr: '' });
    expect(await list('plans')).toEqual([]);
  });

  test('name the file and line of a fault, whether they or the hub find it', async () => {
    const answers = await Promise.all([
      cli('plan', 'install', EXAMPLE),
      cli('plan', 'install', EXAMPLE, '--set', 'STREAM=photon'),
      cli('plan', 'remove', 'absent'),
    ]);
    expect(answers.map(({ status, stderr }) => `${status} ${stderr}`)).toEqual([
      expect.stringMatching(/^2 error: examples\/plans\/cone\.xml, line 22: the placeholder @STREAM@/),
      expect.stringMatching(/^2 error: examples\/plans\/cone\.xml, line 24: There is no stream "photon"/),
      expect.stringMatching(/^1 error: There is no plan "absent"/),
    ]);
  });

  test('scenario run plays plans, with a plugin, a query on a plan, and a plan that replaces an operator', async () => {
    const [scenario, spare, last, out] = ['scenario.xml', 'spare.xml', 'last.xml', 'out'].map((name) =>
      join(scratch, name),
    );
    writeFileSync(
      scenario,
      `<scenario>
        <graph><vertex vid="0"/><vertex vid="1"/><edge source="0" target="1"/></graph>
        <streams><stream sid="@STREAM@">
          <param name="stream.filename">${resolve('examples/photons.xml')}</param></stream></streams>
        <queries><query qid="q">for $p in stream("near") return ext:times($p/phc)</query></queries>
        <injectorMapping><mapping peer="0" stream="@STREAM@"/></injectorMapping>
        <queryMapping><mapping peer="1" query="q"/></queryMapping>
      </scenario>`,
    );
    writeFileSync(spare, plan('spare', 1, forward('f', 'near')));
    writeFileSync(last, plan('last', 1, hop('hop', 'near', 'photon', 2), deletion('f')));
    const { status, stderr } = await starglobe([
      ...['scenario', 'run', scenario, '--once', '--out', out, '--set', 'STREAM=sky'],
      ...['--plugin', join(scratch, 'open/times.tgz'), ...[EXAMPLE, spare, last].flatMap((path) => ['--plan', path])],
    ]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    const numbersIn = (name: string, pattern: RegExp) =>
      [...readFileSync(join(out, name), 'utf8').matchAll(pattern)].map(([, number]) => Number(number));
    const times = photonsNear().map(({ time }) => time);
    expect(numbersIn('near.xml', /<det-time>(.*?)</g)).toEqual(times);
    expect(numbersIn('last.xml', /<det-time>(.*?)</g)).toEqual(times.filter((_, i) => i % 2 === 0));
    expect(numbersIn('q.xml', />(\d+)</g)).toEqual(numbersIn('near.xml', /<phc>(.*?)</g).map((phc) => 2 * phc));
    expect(JSON.parse(readFileSync(join(out, 'report.json'), 'utf8')).links).toMatchObject([
      { from: '0', to: '1', items: times.length },
      { from: '1', to: '0', items: 0 },
    ]);
  });
});
