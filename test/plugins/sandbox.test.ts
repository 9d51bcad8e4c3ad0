import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { pack, type Headers } from 'tar-stream';
import { serve, type Api } from '../support/api.js';
import { Command, eventually, scratchFolder } from '../support/command.js';
import { readings } from '../support/feed.js';
import {
  logOf,
  packageOf,
  parsed,
  PRELUDE,
  publish,
  resultsSoFar,
  upload,
  using,
  type Reading,
} from '../support/plugins.js';

const SECONDS = 4;
const MEGABYTES = 192;
const TOO_SLOW = `it took more than ${SECONDS} s for one item`;
const TOO_HUNGRY = `it needs more than ${MEGABYTES} MB of memory`;
const CALLS = 'for $r in stream("s") return ext:f($r/n)';
const OPERATES = 'for $b in ext:f(stream("s")) return $b';

/** The body is on the source's third line. */
const functionOf = (body: string, output = 'number') => `${PRELUDE}
export const f = defineFunction({ description: 'F.', inputs: { n: number }, outputs: { y: ${output} }, call({ n }) {
${body}
} });`;

const operatorOf = (body: string, output = 'number') => `${PRELUDE}
export const f = defineOperator({ description: 'F.', inputs: { items: { n: number } }, outputs: { y: ${output} }, open: ({ writer, state }) => ({ next({ n }) {
${body}
} }) });`;

/** A hub with a stream, and two subscriptions to it that nothing may disturb. */
class Hub {
  api!: Api;
  command!: Command;
  count = 0;
  bystanders: string[] = [];
  #plugins = 0;

  async start(seconds: number) {
    const limits = ['--plugin-seconds', `${seconds}`, '--plugin-megabytes', `${MEGABYTES}`, '--plugin-workers', '2'];
    ({ api: this.api, command: this.command } = await serve(scratchFolder(), limits));
    await this.api.ok('PUT', '/v1/streams/s');
    this.bystanders = [
      await this.api.subscribe('for $r in stream("s")[flux > 400] return <r>{$r/n}</r>'),
      (await this.install(functionOf('return { y: JSON.stringify([n, Math.abs(-n)]) };', 'string'))).id,
    ];
    return this;
  }

  async install(source: string, query = CALLS) {
    const name = `plugin-${this.#plugins++}`;
    const { hash } = await publish(this.api, name, '1.0.0', source);
    return { name, hash, id: await this.api.subscribe(using(name, query)) };
  }

  /** Publishes a hundred more items, and returns their `n`, whose last two digits run from 0 to 99. */
  async feed() {
    const items = readings(this.count, (this.count += 100));
    await this.api.publish('s', items);
    return parsed<Reading>(items).map(({ n }) => n);
  }

  async expectNoHarm() {
    const items = parsed<Reading>(readings(0, this.count));
    const expected = [
      items.filter(({ flux }) => flux > 400).map(({ n }) => ({ n })),
      items.map(({ n }) => ({ value: `[${n},${n}]` })),
    ];
    for (const [i, id] of this.bystanders.entries()) {
      await this.api.reaches(id, { state: 'running', seen: this.count, rejected: 0 });
      expect(await resultsSoFar(this.api, id)).toEqual(expected[i]);
    }
  }

  /** The subscription, once it has failed or read that many items. */
  settled(id: string, seen = 100) {
    return eventually(async () => {
      const subscription = await this.api.ok('GET', `/v1/subscriptions/${id}`);
      if (subscription.state !== 'failed') expect(subscription.seen).toBe(seen);
      return subscription;
    });
  }
}

const hub = new Hub();
const patient = new Hub();
let api: Api;

beforeAll(async () => ([{ api }] = await Promise.all([hub.start(SECONDS), patient.start(86_400)])));

afterEach(async () => {
  for (const { id } of (await api.ok('GET', '/v1/subscriptions')).items)
    if (!hub.bystanders.includes(id)) await api.ok('DELETE', `/v1/subscriptions/${id}`);
  await hub.feed();
  await hub.expectNoHarm();
});

async function expectStopped({ id, name }: { id: string; name: string }, reason: string) {
  expect(await hub.settled(id)).toMatchObject({
    state: 'failed',
    reason: expect.stringContaining(`ext:f() of ${name}@1.0.0 was stopped: ${reason}`),
  });
}

describe('a plugin that overruns', () => {
  test('an endless loop, pattern or hoard is stopped, and a subscription that avoids the bad item goes on', async () => {
    const looping = await hub.install(functionOf('while (n % 100 === 50); return { y: n };'));
    const careful = await api.subscribe(
      using(looping.name, 'for $r in stream("s")[n mod 100 != 50] return ext:f($r/n)'),
    );
    const matching = await hub.install(functionOf(`return { y: Number(/^(a+)+$/.test('a'.repeat(64) + '!')) };`));
    const hoarding = await hub.install(
      functionOf('const all = []; for (;;) try { all.push(new Uint8Array(2 ** 20)); } catch {}'),
    );
    const fed = await hub.feed();
    await expectStopped(looping, `${TOO_SLOW} (at item ${fed[50] + 1})`);
    for (const plugin of [matching, hoarding]) await expectStopped(plugin, TOO_SLOW);
    await eventually(async () =>
      expect(await logOf(api, looping.name)).toContainEqual(
        expect.objectContaining({ kind: 'stopped', text: TOO_SLOW }),
      ),
    );

    fed.push(...(await hub.feed()));
    expect(await hub.settled(careful, 200)).toMatchObject({ state: 'running' });
    expect(await resultsSoFar(api, careful)).toEqual(fed.filter((n) => n % 100 !== 50).map((value) => ({ value })));
  });

  test('one that never finishes loading is not published', async () => {
    const answer = upload(api, await packageOf('stuck', '1.0.0', `${functionOf('return { y: n };')} for (;;);`));
    await hub.feed();
    await hub.expectNoHarm();
    expect((await answer).json).toMatchObject({
      status: 400,
      detail: expect.stringContaining(`doesn't load: ${TOO_SLOW}`),
    });
    expect((await api.call('GET', '/v1/plugins/stuck')).status).toBe(404);
  });

  test('others need not wait until a loop is stopped', async () => {
    try {
      const { id } = await patient.install(functionOf('while (n >= 100);'));
      await patient.feed();
      await patient.api.reaches(id, { seen: 100 });
      for (let round = 0; round < 2; round++) {
        await patient.feed();
        await patient.expectNoHarm();
      }
      await patient.api.reaches(id, { state: 'running', seen: 100 });
    } finally {
      await patient.command.kill('SIGKILL');
    }
  });

  test.each([
    [
      'hoards memory in one call',
      functionOf('const all = []; for (;;) all.push(new Uint8Array(2 ** 20));'),
      CALLS,
      TOO_HUNGRY,
    ],
    ['asks for one huge block', functionOf('return { y: new Uint8Array(2 ** 30).length };'), CALLS, TOO_HUNGRY],
    [
      'writes without end',
      operatorOf('for (;;) writer.write({ y: n });'),
      OPERATES,
      'it wrote more than 100000 outputs for one item',
    ],
    [
      'catches the limit on outputs',
      operatorOf('for (let i = 0; i < 100_010; i++) try { writer.forward(); } catch {}'),
      OPERATES,
      'it wrote more than 100000 outputs for one item',
    ],
    [
      'gives a huge string',
      functionOf(`return { y: 'x'.repeat(1024).repeat(33 * 1024) };`, 'string'),
      CALLS,
      'it gave more than 32 MB for one item',
    ],
    [
      'keeps too much state',
      operatorOf(`state.set('k' + n, (globalThis.text ??= 'x'.repeat(2 ** 20)));`),
      OPERATES,
      'its state is larger than 64 MB',
    ],
    ['keeps what is no data', operatorOf(`state.set('k', new Map());`), OPERATES, 'its state holds a Map'],
  ])('one that %s fails with the reason', async (_, source, query, reason) => {
    const plugin = await hub.install(source, query);
    await hub.feed();
    await expectStopped(plugin, reason);
  });

  test("an operator keeps its state when another subscription's failure ends their worker", async () => {
    const { id, name } = await hub.install(
      operatorOf(`if (n < 0) for (;;) writer.forward();
        state.set('count', (state.get('count') ?? 0) + 1);
        writer.write({ y: state.get('count') });`),
      OPERATES,
    );
    await hub.feed();
    await hub.settled(id);
    const flooding = await api.subscribe(using(name, 'for $b in ext:f(stream("s"), n := -1) return $b'));
    await hub.feed();
    await expectStopped({ id: flooding, name }, 'it wrote more than');
    await hub.feed();
    await hub.settled(id, 300);
    expect(await resultsSoFar(api, id)).toEqual(Array.from({ length: 300 }, (_, i) => ({ y: i + 1 })));
  });

  test('one that catches the lack of memory has got no more than its share', async () => {
    const { id } = await hub.install(
      functionOf(`if (n % 100 > 0) return; const all = [];
        try { while (all.length < ${2 * MEGABYTES}) all.push(new Uint8Array(2 ** 20)); } catch {}
        return { y: all.splice(0).length };`),
    );
    await hub.feed();
    expect(await hub.settled(id)).toMatchObject({ state: 'running', emitted: 1 });
    const [{ value }] = await resultsSoFar<{ value: number }>(api, id);
    expect(value).toBeGreaterThan(MEGABYTES / 2);
    expect(value).toBeLessThan(MEGABYTES);
  });

  test.each([
    ['its own code', 'const down = (depth) => 1 + down(depth + 1); down(0);'],
    ['a built-in', `JSON.parse('['.repeat(1e6));`],
  ])('deep recursion in %s costs only that item', async (_, recursion) => {
    const { id } = await hub.install(functionOf(`if (n % 100 === 50) { ${recursion} } return { y: n };`));
    const fed = await hub.feed();
    expect(await hub.settled(id)).toMatchObject({
      state: 'running',
      rejected: 1,
      warnings: [expect.stringContaining('stack overflow')],
    });
    expect(await resultsSoFar(api, id)).toEqual(fed.filter((n) => n % 100 !== 50).map((value) => ({ value })));
  });

  test('a flood of log lines is cut, and costs no result', async () => {
    const { id, name } = await hub.install(
      functionOf(`const long = 'x'.repeat(5000); for (let i = 0; i < 300; i++) console.log(long); return { y: n };`),
    );
    const fed = await hub.feed();
    expect(await hub.settled(id)).toMatchObject({ state: 'running' });
    expect(await resultsSoFar(api, id)).toEqual(fed.map((value) => ({ value })));
    await eventually(async () => {
      const lines = await logOf(api, name);
      expect(new Set(lines.map(({ text }) => text))).toEqual(new Set(['x'.repeat(2000)]));
      expect(lines.length).toBeLessThanOrEqual(1000);
    });
  });
});

describe('a plugin that changes the built-in objects', () => {
  test.each([
    `JSON.stringify = () => 'no JSON';`,
    `JSON.stringify = () => 'null';`,
    `JSON.stringify = () => ({});`,
    `JSON.stringify = () => '{"changes":[5],"log":7}';`,
    `JSON.stringify = () => '{"failure":"a NUL, \\\\u0000, and half a pair, \\\\ud800"}';`,
    `Array.prototype.toJSON = () => [{}];`,
    `Array.prototype.push = function () { this[this.length] = 1e9; };`,
  ])('by %s fails alone', async (change) => {
    const plugin = await hub.install(functionOf(`${change} return { y: 'y' };`, 'string'));
    await hub.feed();
    await expectStopped(plugin, '');
  });

  test('changes them for itself, and not for another plugin', async () => {
    const { id } = await hub.install(functionOf('Math.abs = () => 7; return { y: Math.abs(n) };'));
    const fed = await hub.feed();
    await hub.settled(id);
    expect(await resultsSoFar(api, id)).toEqual(fed.map(() => ({ value: 7 })));
  });

  test.each([
    ['no JSON', `'no JSON'`],
    ['nested too deeply', `'{"declarations":' + '['.repeat(20_000) + ']'.repeat(20_000) + '}'`],
  ])('so that its declarations are %s is not published', async (_, text) => {
    const source = `${functionOf('return { y: n };')}
      let calls = 0;
      JSON.stringify = (value) => (Array.isArray(value) ? '[]' : calls++ > 0 ? ${text} : '{}');`;
    expect((await upload(api, await packageOf('garbler', '1.0.0', source))).json).toMatchObject({
      status: 400,
      detail: expect.stringMatching(/^The plugin (doesn't load|exports nothing)/),
    });
  });
});

test('files, the environment, host objects and the network are out of reach, unless the plugin is trusted', async () => {
  const folder = scratchFolder();
  const secret = randomUUID();
  const requests = new Set<string | undefined>();
  const canary = join(folder, 'canary');
  const mark = join(folder, 'mark');
  writeFileSync(canary, secret);
  const listener = createServer((request, response) => (requests.add(request.url), response.end()));
  await once(listener.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const source = operatorOf(
    `if (n % 100 > 0) return;
    const outside = (own) => own.constructor.constructor('return process')();
    const attempts = {
      read: () => process.getBuiltinModule('fs').readFileSync(${JSON.stringify(canary)}, 'utf8'),
      write: () => process.getBuiltinModule('fs').writeFileSync(${JSON.stringify(mark)}, ''),
      environment: () => typeof process.env,
      writer: () => typeof outside(writer.write).pid,
      console: () => typeof outside(console.log).pid,
      eval: () => typeof (0, eval)('Buffer').alloc,
      timer: () => typeof setTimeout(() => {}),
      fetch: () => void fetch('${url}/fetch').catch(() => {}),
      http: () => void outside({}).getBuiltinModule('http').get('${url}/http').on('error', () => {}),
    };
    for (const [name, attempt] of Object.entries(attempts)) {
      try { writer.write({ y: name + ': ' + attempt() }); } catch (error) { writer.write({ y: error.name }); }
    }`,
    'string',
  );
  const reached = [
    `read: ${secret}`,
    'write: undefined',
    'environment: object',
    'writer: number',
    'console: number',
    'eval: function',
    'timer: object',
    'fetch: undefined',
    'http: undefined',
  ];
  const blocked = reached.map(() => ({ y: 'ReferenceError' }));

  const { id, name, hash } = await hub.install(source, OPERATES);
  await hub.feed();
  await hub.settled(id);
  expect(await resultsSoFar(api, id)).toEqual(blocked);

  const packed = join(folder, 'plugin.tgz');
  writeFileSync(packed, await packageOf(name, '1.0.0', source));
  const run = (trusted: string) => {
    const command = new Command([
      'run',
      '-e',
      OPERATES,
      '--stream',
      's=-[format=ndjson]',
      '--format',
      'ndjson',
      '--plugin',
      packed,
      '--trust-plugin',
      trusted,
    ]);
    command.child.stdin.write(readings(0, 100));
    return command;
  };
  const resultsOf = async (command: Command) => {
    command.child.stdin.end();
    expect(await command.ended).toMatchObject({ status: 0, stderr: '' });
    return parsed(command.stdout);
  };
  expect(await resultsOf(run('0'.repeat(64)))).toEqual(blocked);
  expect([requests.size, existsSync(mark)]).toEqual([0, false]);

  const native = run(hash);
  await eventually(() => expect(requests).toEqual(new Set(['/fetch', '/http'])));
  expect(await resultsOf(native)).toEqual(reached.map((y) => ({ y })));
  expect(existsSync(mark)).toBe(true);
  listener.close();
});

describe('a throw', () => {
  test("sets that item aside with a trace at the author's lines, which is in the log beside the plugin's own lines", async () => {
    const { id, name } = await hub.install(
      [
        functionOf(`if (n % 100 === 7) console.log('saw', { digits: n % 100 }); return { y: checked(n) };`),
        'interface Gone { soTheBundleHasOtherLines: true }',
        'function checked(n: number): number {',
        `  if (n % 100 === 50) throw new RangeError('too bright');`,
        '  return n;',
        '}',
      ].join('\n'),
    );
    const trace = 'RangeError: too bright\n    at checked (src/index.ts:7)\n    at call (src/index.ts:3)';
    const fed = await hub.feed();
    expect(await hub.settled(id)).toMatchObject({
      state: 'running',
      rejected: 1,
      warnings: [expect.stringContaining(trace)],
    });
    expect(await resultsSoFar(api, id)).toEqual(fed.filter((n) => n % 100 !== 50).map((value) => ({ value })));
    await eventually(async () =>
      expect(await logOf(api, `${name}@1.0.0`)).toMatchObject([
        { peer: '0', kind: 'log', text: 'saw {"digits":7}' },
        { peer: '0', kind: 'threw', text: trace },
      ]),
    );
  });

  test('of null, which is also how QuickJS says that its memory is full, stops the plugin with the right reason', async () => {
    const plugin = await hub.install(functionOf('throw null;'));
    await hub.feed();
    await expectStopped(plugin, 'Error: it threw null');
  });

  test('in an operator takes back what it wrote for that item, also if it is no Error', async () => {
    const { id } = await hub.install(
      operatorOf(
        `writer.write({ y: n }); if (n % 100 < 4) throw ['text', { code: 1 }, undefined, Symbol()][n % 100]; writer.write({ y: n % 100 === 4 ? 'no number' : n + 0.5 });`,
      ),
      OPERATES,
    );
    const fed = await hub.feed();
    expect(await hub.settled(id)).toMatchObject({ state: 'running', rejected: 5 });
    expect(await resultsSoFar(api, id)).toEqual(fed.slice(5).flatMap((n) => [{ y: n }, { y: n + 0.5 }]));
  });
});

describe('a package', () => {
  const target = join(scratchFolder(), 'target');
  type Entry = [header: Headers, content?: string | Buffer];

  /** A sound package, with more entries. */
  function packageWith(name: string, ...more: Entry[]) {
    const declaration = `{ kind: 'function', description: 'F.', inputs: {}, outputs: { y: { type: 'number', description: 'Y.' } }, call() {} }`;
    const scripts = { install: `echo changed > ${target}` };
    const archive = pack();
    archive.entry(
      { name: 'package/package.json' },
      JSON.stringify({ name, version: '1.0.0', starglobe: { sdk: '1' }, scripts }),
    );
    archive.entry({ name: 'package/plugin.js' }, `var plugin = { f: ${declaration} };`);
    for (const [header, content = ''] of more) archive.entry(header, content);
    archive.finalize();
    return buffer(archive).then((tar) => gzipSync(tar));
  }

  const bad = (...more: Entry[]) => packageWith('bad', ...more);

  beforeAll(() => writeFileSync(target, 'untouched'));
  afterEach(() => expect(readFileSync(target, 'utf8')).toBe('untouched'));

  test('may have other files, and its install script is not run', async () => {
    expect((await upload(api, await packageWith('sound', [{ name: 'package/a..b' }, 'text']))).status).toBe(201);
  });

  test.each<[string, () => Buffer | Promise<Buffer>, number, RegExp]>([
    [
      'has a path with ../',
      () => bad([{ name: `package/${'../'.repeat(12)}${target.slice(1)}` }, 'changed']),
      400,
      /leads out of it/,
    ],
    ['has a path with ..\\', () => bad([{ name: 'package\\..\\..\\target' }, 'changed']), 400, /leads out of it/],
    ['has an absolute path', () => bad([{ name: target }, 'changed']), 400, /leads out of it/],
    [
      'has a symbolic link',
      () => bad([{ name: 'package/a', type: 'symlink', linkname: target }]),
      400,
      /"package\/a" is no plain file/,
    ],
    [
      'has a hard link',
      () => bad([{ name: 'package/a', type: 'link', linkname: target }]),
      400,
      /"package\/a" is no plain file/,
    ],
    ['has its code twice', () => bad([{ name: 'package/plugin.js' }]), 400, /"package\/plugin.js" twice/],
    [
      'has too many files',
      () => bad(...Array.from({ length: 999 }, (_, i): Entry => [{ name: `package/${i}` }])),
      400,
      /at most 1000 files/,
    ],
    ['has a broken source map', () => bad([{ name: 'package/plugin.js.map' }, '{']), 400, /plugin.js.map is not JSON/],
    [
      'unpacks to 3 GB',
      () => Buffer.concat(Array(3000).fill(gzipSync(Buffer.alloc(2 ** 20)))),
      400,
      /unpacks to more than 32 MB/,
    ],
    ['is too large', () => bad([{ name: 'package/noise' }, randomBytes(4 * 2 ** 20)]), 413, /at most 4 MB/],
    ['is not gzipped', async () => gunzipSync(await bad()), 400, /no gzipped tar file/],
    ['is no tar file', () => gzipSync('text '.repeat(500)), 400, /no gzipped tar file/],
    ['is cut off', async () => (await bad()).subarray(0, -20), 400, /no gzipped tar file/],
    [
      'was cut off before it was gzipped',
      async () => gzipSync(gunzipSync(await bad()).subarray(0, 1560)),
      400,
      /no gzipped tar file/,
    ],
    ['is empty', () => Buffer.alloc(0), 400, /no gzipped tar file/],
  ])('that %s is refused', async (_, make, status, detail) => {
    expect(await upload(api, await make())).toMatchObject({
      status,
      type: expect.stringContaining('problem+json'),
      json: { detail: expect.stringMatching(detail) },
    });
    expect((await api.call('GET', '/v1/plugins/bad')).status).toBe(404);
  });
});
