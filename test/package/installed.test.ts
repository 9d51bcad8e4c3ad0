import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { serve, type Api } from '../support/api.js';
import { Command, scratchFolder } from '../support/command.js';
import { parsed } from '../support/plugins.js';

/* The package as a user gets it. INSTALL=global installs the tarball with --global, and INSTALL=git the last commit by its URL. */

const WAY = process.env.INSTALL ?? 'tarball';
const INSTALL_MS = 600_000;
const WORKERS = ['evidence', 'gateway', 'pglite', 'pipelines', 'sampling'].map((name) => `dist/workers/${name}.js`);
const UNPACKED_BYTES_MAX = 15_000_000;

const home = scratchFolder();
const root = join(home, WAY === 'global' ? 'lib' : '', 'node_modules/starglobe');
const bin = join(home, WAY === 'global' ? 'bin' : 'node_modules/.bin', 'starglobe');
const example = (path: string) => join(root, 'examples', path);
const read = (path: string) => readFileSync(join(root, path), 'utf8');

async function run(program: string, args: string[], cwd = home) {
  // npm would hand on the --ignore-scripts that this test may have been started with.
  const env = { ...process.env, npm_config_ignore_scripts: undefined };
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

async function starglobe(...args: string[]) {
  const { status, stdout, stderr } = await new Command(args, {}, { bin, cwd: home }).ended;
  if (status !== 0) throw new Error(`starglobe ${args.join(' ')} ended with ${status}: ${stderr}`);
  return stdout;
}

async function packed() {
  const folder = scratchFolder();
  // With this shell, "prepare" does nothing. A build would take dist from under other tests.
  await run('npm', ['pack', '--script-shell', 'true', '--pack-destination', folder], '.');
  return join(folder, readdirSync(folder)[0]);
}

beforeAll(async () => {
  expect(['tarball', 'global', 'git']).toContain(WAY);
  const source = WAY === 'git' ? `git+${pathToFileURL('.').href}` : await packed();
  const options = ['--prefix', home, '--prefer-offline', '--no-audit', ...(WAY === 'global' ? ['--global'] : [])];
  await run('npm', ['install', ...options, source]);
}, INSTALL_MS);

describe('the package', () => {
  const filesBelow = (folder: string) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((path) => !path.startsWith('node_modules') && statSync(join(folder, path)).isFile())
      .sort();

  test('holds the built command, the manual and the examples that need no checkout', () => {
    const files = filesBelow(root);
    const isManual = (path: string) =>
      /^docs\/[\w-]+\.(?:md|png|svg)$|^(?:plugins|examples)\/[\w-]+\/README\.md$/.test(path);
    const isSample = (path: string) => /^examples\/.*\.(?:xq|sql|xml|dtd|xsd|csv|moc)$/.test(path);
    expect(files.filter((path) => !isManual(path) && !isSample(path))).toEqual([
      'CHANGELOG.md',
      'CONTRIBUTING.md',
      'LICENSE',
      'README.md',
      'bin/starglobe.js',
      'dist/apps/cli/src/bundle.js',
      'dist/apps/cli/src/run-bundle.js',
      'dist/blank-database.tar.gz',
      ...['icon.svg', 'index.html', 'licenses.txt', 'main.css', 'main.js'].map((name) => `dist/monitor/${name}`),
      ...['guest.js', 'plugins.json', 'worker.js'].map((name) => `dist/sandbox/${name}`),
      ...['index.d.ts', 'index.js', 'index.mjs'].map((name) => `dist/sdk/${name}`),
      ...WORKERS,
      'examples/plugin-template/src/index.ts',
      'examples/plugin-template/test/wavelength.json',
      'package.json',
    ]);
    expect(files.reduce((sum, path) => sum + statSync(join(root, path)).size, 0)).toBeLessThan(UNPACKED_BYTES_MAX);
  });

  test('depends on what its code loads, and on nothing else', async () => {
    const { build } = await import('esbuild');
    const { metafile } = await build({
      entryPoints: ['dist/apps/cli/src/bundle.js', 'dist/sandbox/worker.js', ...WORKERS].map((path) =>
        join(root, path),
      ),
      ...{ bundle: true, platform: 'node', external: ['*'], write: false, outdir: 'none', metafile: true },
    });
    const loaded = Object.values(metafile.inputs)
      .flatMap(({ imports }) => imports.map(({ path }) => path))
      .filter((path) => !isBuiltin(path) && /^[@\w]/.test(path))
      .map((path) => /^(?:@[^/]+\/)?[^/]+/.exec(path)![0]);
    // Nest loads it, for /docs.
    const indirect = '@fastify/static';
    expect(new Set(Object.keys(JSON.parse(read('package.json')).dependencies))).toEqual(new Set([...loaded, indirect]));
  });

  test('has the licences of the libraries in the monitor', () => {
    expect(read('dist/monitor/licenses.txt')).toMatch(/^@codemirror\/view\n\nMIT.*^d3-geo\n.*^react\n\nMIT/ms);
  });
});

describe('the installed command', () => {
  const photons = () => ['--stream', `photons=${example('photons.xml')}`];
  const COUNT = 'SELECT count(*) AS n FROM photons';
  const photonCount = readFileSync('examples/photons.xml', 'utf8').split('<photon>').length - 1;

  test('is a program, and knows its version', async () => {
    expect(await run(bin, ['--version'])).toBe(`${JSON.parse(readFileSync('package.json', 'utf8')).version}\n`);
  });

  test('runs a query over a file', async () => {
    expect(await starglobe('run', '-e', COUNT, ...photons())).toBe(`n\n${photonCount}\n`);
  });

  test('plays the demo', async () => {
    const output = await starglobe('demo', '--port', '0', '--count', '300', '--rate', '5000');
    expect(output).toMatch(/^vela +installed +[1-9]\d*$/m);
  });

  test('makes a plugin whose types resolve and whose test passes', async () => {
    await starglobe('plugin', 'new', 'checked');
    await run(process.execPath, [resolve('node_modules/typescript/bin/tsc'), '-p', 'checked']);
    expect(await starglobe('plugin', 'test', 'checked')).toContain('1 passed.');
  });

  describe('as a hub', () => {
    let api: Api;
    const results = async (query: string) =>
      parsed(await starglobe('subscribe', '-e', query, '--from', 'start', '--format', 'ndjson', '--url', api.url));

    beforeAll(async () => {
      ({ api } = await serve('starglobe-data', [], {}, { bin, cwd: home }));
      await starglobe('publish', 'photons', example('photons.xml'), '--end', '--url', api.url);
    });

    test('answers a subscription', async () => {
      expect(await results(COUNT)).toEqual([{ n: photonCount }]);
    });

    test.each(['/', '/docs'])('serves the page %s with its scripts, styles and icons', async (page) => {
      const html: string = await api.ok('GET', page);
      const assets = [...html.matchAll(/<(?:script|link)\b[^>]*\b(?:src|href)=["']([^"']+)/g)].map(([, path]) => path);
      expect(assets.length).toBeGreaterThanOrEqual(3);
      for (const asset of assets)
        expect(await api.ok('GET', new URL(asset, api.url + page).pathname)).not.toHaveLength(0);
    });

    test('runs a published plugin beside a bundled one', async () => {
      await starglobe('plugin', 'new', 'xray');
      await starglobe('plugin', 'publish', 'xray', '--url', api.url);
      await api.ok('PUT', '/v1/streams/poles', {});
      await api.publish('poles', '{"en": 12.39841984, "ra": 0, "dec": 90}');
      await api.ok('POST', '/v1/streams/poles/end');
      const query = `for $p in stream("poles")
        return <p><angstrom>{ext:wavelength($p/en)}</angstrom>{ext:transform($p/ra, $p/dec)/z}</p>`;
      expect(await results(query)).toEqual([{ angstrom: 1, z: 1 }]);
      const { items } = await api.ok('GET', '/v1/plugins');
      expect(items.map(({ name }: { name: string }) => name)).toEqual([...readdirSync('plugins'), 'xray']);
    });
  });
});

test('the SDK can be imported and required', async () => {
  const script = `import { createRequire } from 'node:module';
    import { defineFunction } from 'starglobe/sdk';
    console.log(typeof defineFunction, typeof createRequire(import.meta.url)('starglobe/sdk').defineOperator);`;
  const beside = join(root, '../..');
  expect(await run(process.execPath, ['--input-type=module', '-e', script], beside)).toBe('function function\n');
});
