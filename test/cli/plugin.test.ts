import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { compileQuery } from '#query';
import { serve } from '../support/api.js';
import { eventually, scratchFolder, starglobe } from '../support/command.js';

const plugin = (...args: string[]) => starglobe(['plugin', ...args]);

function write(folder: string, files: Record<string, string | object>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return folder;
}

function pluginOf(code: string, files: Record<string, string | object> = {}) {
  return write(scratchFolder(), {
    'package.json': { name: 'probe', version: '1.0.0', starglobe: { sdk: '^1.0.0' } },
    'src/index.ts': `import { defineAggregate, defineFunction, defineOperator } from 'starglobe/sdk';
const n = { type: 'number', description: 'A number.' } as const;
${code}`,
    ...files,
  });
}

const ROOT = `export const root = defineFunction({ description: 'Its root.', inputs: { n }, outputs: { n }, call({ n }) {
  if (n < 0) throw new RangeError('negative');
  while (n === 13);
  return { n: Math.sqrt(n) };
} });`;

function caseOf(values: number[], results: number[], more: object = {}) {
  return {
    name: 'roots',
    query: 'for $i in stream("s") return <r>{ext:root($i/n)}</r>',
    streams: { s: values.map((n) => ({ n })) },
    results: results.map((r) => ({ r })),
    ...more,
  };
}

describe('new', () => {
  test.concurrent('makes a plugin that passes its test, and in which tsc finds only the mistakes added', async () => {
    const folder = join(scratchFolder(), '_Röntgen Lines!');
    expect(await plugin('new', folder)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('"plugin:rontgen-lines"'),
    });
    expect(readdirSync(folder)).toContain('.gitignore');
    expect(await plugin('test', folder)).toMatchObject({ status: 0, stderr: '' });

    const common = "description: '', inputs: { n }, outputs: { n }";
    const operator = "description: '', inputs: { s: { n } }, outputs: { n }";
    const mistakes = [
      `defineFunction({ ${common}, call: ({ m }) => ({ n: m }) });`,
      `defineFunction({ ${common}, call: () => ({ n: 'text' }) });`,
      `defineFunction({ ${common}, call: () => ({}) });`,
      `defineFunction({ ${common}, call: (inputs, { sigma }) => ({ n: sigma }) });`,
      `defineFunction({ ${common.replace('{ n }', '{ n: { ...n, optional: true } }')}, call: ({ n }) => ({ n: n + 1 }) });`,
      `defineAggregate({ ${common}, call: ({ n }) => ({ n }) });`,
      `defineOperator({ ${operator}, clock: 'time', open: () => ({ next() {} }) });`,
      `defineOperator({ ${operator}, open: ({ writer }) => ({ next: () => writer.write({ m: 1 }) }) });`,
      'process.exit();',
    ];
    const head = [
      "import { defineAggregate, defineFunction, defineOperator } from 'starglobe/sdk';",
      "const n = { type: 'number', description: '' } as const;",
      `defineFunction({ ${common}, call: (inputs) => inputs });`,
      `defineAggregate({ ${common}, call: ({ n }) => ({ n: n[0] }) });`,
      `defineOperator({ ${operator}, clock: 'n', open: ({ writer }) => ({ next: (inputs) => writer.write(inputs) }) });`,
    ];
    write(folder, { 'src/wrong.ts': [...head, ...mistakes].join('\n') });
    const tsc = [resolve('node_modules/typescript/bin/tsc'), '--noEmit'];
    const report = await new Promise<string>((done) =>
      execFile(process.execPath, tsc, { cwd: folder }, (_, out) => done(out)),
    );
    expect(new Set(report.match(/^\S[^,]*/gm))).toEqual(
      new Set(mistakes.map((_, i) => `src/wrong.ts(${head.length + i + 1}`)),
    );
  });

  test.concurrent('leaves a folder that is not empty alone', async () => {
    const folder = write(scratchFolder(), { 'notes.txt': 'mine' });
    expect(await plugin('new', folder)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no empty folder'),
    });
    expect(readdirSync(folder)).toEqual(['notes.txt']);
  });
});

describe('test', () => {
  test.concurrent('says why each case fails, and goes on to the next', async () => {
    const folder = pluginOf(ROOT, {
      'test/1.json': caseOf([4, 2, 3], [2, 1.41, 1.8], { tolerance: 0.01 }),
      'test/2.json': caseOf([4, 9], [2]),
      'test/3.json': caseOf([4, -1], [2]),
      'test/4.json': caseOf([4], [2], { warnings: ['negative'] }),
      'test/5.json': caseOf([13], []),
      'test/6.json': caseOf([-1], [], { warnings: ['negative'] }),
    });
    const { status, stdout, stderr } = await plugin('test', folder, '--plugin-seconds', '1');
    expect({ status, stderr }).toEqual({ status: 1, stderr: 'error: 5 of 6 failed.\n' });
    expect(stdout.split(/^(?=\S)/m)).toEqual([
      expect.stringMatching(/1\.json.*\n +Result 3 differs: r is 1\.732\d+, not 1\.8\.\n +expected: {"r":1\.8}/),
      expect.stringMatching(/results is 2, not 1\.\n.*\n +expected: nothing\n +actual: +{"r":3}/),
      expect.stringMatching(/set aside.*item 2 of "s".*RangeError: negative\n.*src\/index\.ts:4/),
      expect.stringContaining('No warning has "negative".'),
      expect.stringContaining('was stopped'),
      'ok    roots\n',
    ]);
  });

  test.concurrent('catches state that is kept in a variable, of the operator or of its module', async () => {
    const counter = (name: string, start: string) => `export const ${name} = defineOperator({
      description: 'Counts.', inputs: { s: {} }, outputs: { n },
      open({ writer }) { ${start} return { next: () => void count++, close: () => writer.write({ n: count }) }; } });`;
    const counting = (name: string) => ({
      name,
      query: `ext:${name}(stream("s"))`,
      streams: { s: [{ a: 1 }] },
      results: [{ n: 1 }],
    });
    const folder = pluginOf(`let count = 0; ${counter('own', 'let count = 0;')} ${counter('shared', '')}`, {
      'test/own.json': counting('own'),
      'test/shared.json': counting('shared'),
    });
    const { status, stdout } = await plugin('test', folder);
    expect(status).toBe(1);
    expect(stdout.match(/belongs in its `state`\.\n +Result 1 differs: n is 0, not 1/g)).toHaveLength(2);
  });

  test.concurrent('keeps every digit of an id', async () => {
    const code = `const id = { type: 'long', description: 'An id.' } as const;
      export const same = defineFunction({ description: 'Itself.', inputs: { id }, outputs: { id }, call: (own) => own });`;
    const folder = pluginOf(code, {
      'test/id.json': `{"name": "id", "query": "for $i in stream('s') return <id>{ext:same($i/id)}</id>",
        "streams": {"s": [{"id": 9007199254740993}]}, "results": [{"id": 9007199254740992}]}`,
    });
    expect((await plugin('test', folder)).stdout).toContain('id is 9007199254740993, not 9007199254740992.');
  });

  test.concurrent.each([
    [1, 'There are no cases in', undefined],
    [2, 'case.json is not JSON', '{"name": }'],
    [2, 'a case has no "result". Did you mean "results"?', caseOf([], [], { results: undefined, result: [] })],
    [2, '"streams.s[0]" must be an object', caseOf([], [], { streams: { s: [4] } })],
    [2, 'line 1, column 11: The case has no stream "s"', caseOf([], [], { streams: { t: [] } })],
    [2, 'the query calls nothing of probe@1.0.0', caseOf([], [], { query: 'stream("s")' })],
  ])('exits with %i: %s', async (status, message, own) => {
    const folder = pluginOf(ROOT, own ? { 'test/case.json': own } : {});
    expect(await plugin('test', folder)).toEqual({ status, stdout: '', stderr: expect.stringContaining(message) });
  });
});

describe('pack and show', () => {
  test.concurrent("a package holds its npm dependencies, and nobody's scripts run", async () => {
    const marker = join(scratchFolder(), 'ran');
    const scripts = Object.fromEntries(
      ['preinstall', 'install', 'postinstall', 'prepare', 'prepack'].map((name) => [name, `touch ${marker}`]),
    );
    const folder = pluginOf(
      `import twice from 'twice';
      export const double = defineFunction({ description: 'Twice.', inputs: { n }, outputs: { n }, call: ({ n }) => ({ n: twice(n) }) });`,
      {
        'package.json': {
          name: 'probe',
          version: '1.0.0',
          starglobe: { sdk: '^1.0.0' },
          dependencies: { twice: '1.0.0' },
          scripts,
        },
        'node_modules/twice/package.json': { name: 'twice', version: '1.0.0', main: 'twice.js', scripts },
        'node_modules/twice/twice.js': 'module.exports = (n) => 2 * n;',
      },
    );
    const packed = join(scratchFolder(), 'probe.tgz');
    const { stdout: hash } = await plugin('pack', folder, '--out', packed);
    expect(hash).toMatch(/^[0-9a-f]{64}\n$/);
    expect((await plugin('show', packed)).stdout).toContain(`Hash: \`${hash.trim()}\``);
    const query = 'for $i in stream("s") return <r>{ext:double($i/n)}</r>';
    const run = ['run', '--plugin', packed, '-e', query, '--stream', 's=-[format=ndjson]', '--format', 'ndjson'];
    expect((await starglobe(run, '{"n":21}\n')).stdout).toBe('{"r":42}\n');
    expect(existsSync(marker)).toBe(false);
  });

  test.concurrent("a page keeps its author's words as text", async () => {
    const words = JSON.stringify('1. <b>[a](http://b)</b> | `c`\n# \u001b[2J\u202e');
    const folder =
      pluginOf(`export const f = defineFunction({ description: ${words}, inputs: { n }, outputs: { n }, call: (own) => own,
      parameters: { p: { type: 'string', description: ${words}, unit: ${words}, default: '|' } } });`);
    const shown = '1\\. \\<b\\>\\[a\\](http\\://b)\\</b\\> \\| \\`c\\` \\# \\\\x1b\\[2J\\\\u202e';
    const lines = (await plugin('show', folder)).stdout.split('\n');
    expect(lines).toContain(shown);
    expect(lines).toContain(`| \`p\` | string | ${shown} | "\\|" |  | ${shown} |`);
  });
});

test("a plugin's life on a hub, beside another from the same scaffold", async () => {
  const [one, two, packed] = ['one', 'two', 'two.tgz'].map((name) => join(scratchFolder(), name));
  const kinds = pluginOf(`const item = { type: 'item', description: 'All of it.' } as const;
    const parameters = { k: { ...n, type: 'integer', min: 2.5 }, low: { ...n, max: -1, list: true },
      s: { ...n, type: 'string' }, b: { ...n, type: 'boolean' } } as const;
    const common = { description: 'Nothing.', parameters, outputs: { n } };
    export const f = defineFunction({ ...common, inputs: { n, item }, call: () => undefined });
    export const g = defineAggregate({ ...common, inputs: { n, item }, call: () => undefined });
    export const h = defineOperator({ ...common, inputs: { a: { n, item }, z: { n } }, open: () => ({ next() {} }) });`);
  const [{ api }] = await Promise.all([
    serve(scratchFolder()),
    plugin('new', one),
    plugin('new', two).then(() => plugin('pack', two, '--out', packed)),
  ]);
  const onHub = (...args: string[]) => plugin(...args, '--url', api.url);

  const [published] = await Promise.all([
    onHub('publish', one, '--publisher', 'Jocelyn'),
    onHub('publish', packed),
    onHub('publish', kinds),
  ]);
  await api.ok('PUT', '/v1/streams/s', {});
  const [hint] = /declare .*/.exec(published.stderr)!;
  await api.subscribe(`${hint} for $p in stream("s") return ext:wavelength($p/en)`, { from: 'start' });
  await api.publish('s', '{"en":-1}\n');

  const source = join(one, 'src/index.ts');
  const [again, list, page, inUse, unversioned] = await Promise.all([
    onHub('publish', one),
    onHub('list'),
    onHub('show', 'probe'),
    onHub('delete', 'one@0.1.0'),
    onHub('delete', 'two'),
  ]);
  expect(again).toEqual({ status: 0, stdout: published.stdout, stderr: expect.stringContaining('is there already') });
  expect(list.stdout).toMatch(
    new RegExp(`^one@0.1.0 +${published.stdout.slice(0, 12)} +Jocelyn +1 +wavelength +all$`, 'm'),
  );
  expect(inUse).toMatchObject({ status: 1, stderr: expect.stringContaining('in use by 1 subscription') });
  expect(unversioned.status).toBe(2);

  const manifest = await api.ok('GET', '/v1/plugins/probe');
  const examples = [...page.stdout.matchAll(/```xquery\n(.*?)```/gs)].map(([, query]) => query);
  expect(examples.map((query) => compileQuery(query, () => [manifest]))).toHaveLength(3);

  writeFileSync(source, readFileSync(source, 'utf8').replace('12.398', '12.399'));
  const [changed, deleted] = await Promise.all([onHub('publish', one), onHub('delete', 'two@0.1.0')]);
  expect(changed).toMatchObject({ status: 1, stderr: expect.stringContaining('Raise the version') });
  expect(deleted.status).toBe(0);
  expect(await onHub('show', 'two')).toMatchObject({ status: 1, stderr: expect.stringContaining('no plugin "two"') });
  await eventually(async () =>
    expect((await onHub('log', 'one')).stdout).toMatch(
      /threw: RangeError: an energy must be positive, not -1\n +at .*src\/index\.ts/,
    ),
  );
});
