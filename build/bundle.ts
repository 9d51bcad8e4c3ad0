import { readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { bundleMonitor } from './monitor.js';

/* Joins what tsc has compiled into the few files that the package ships. */

const common = { bundle: true, logLevel: 'warning' } as const;
const forNode = { ...common, platform: 'node', packages: 'external' } as const;
/** The files that the bundles find at run time, through the "imports" of package.json. */
const external = [
  '#sandbox-worker',
  '#sandbox-guest',
  '#sdk-script',
  '#bundled-plugins',
  '#blank-database',
  '#monitor-page',
];

/**
 * Bundles the libraries from their sources, because their compiled files call each other through getters, which V8 doesn't
 * inline. Only the apps need tsc, for their decorators.
 */
const librarySources: Plugin = {
  name: 'library-sources',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^#[a-z]+$/ }, ({ path }) => ({
      path: resolve('libs', path.slice(1), 'src/index.ts'),
    })),
};

/** Leaves out all commands but `run`, which then starts sooner. */
const withoutOtherCommands: Plugin = {
  name: 'without-other-commands',
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/commands\// }, ({ path }) =>
      path.endsWith('/run.js') ? undefined : { external: true },
    ),
};

/** Drops the modules of a library that a worker doesn't use, so that it doesn't load the packages which they import. */
const onlyUsedModules: Plugin = {
  name: 'only-used-modules',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\.?\/.*\.js$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.replace(/\.js$/, '.ts')),
      sideEffects: false,
    })),
};

const WORKER_ENDING = '.worker.ts';
const workers = readdirSync('apps', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith(WORKER_ENDING))
  .map((path) => ({ in: join('apps', path), out: basename(path, WORKER_ENDING) }));

const command = { ...forNode, external, entryPoints: ['dist/apps/cli/src/main.js'] };

void Promise.all([
  build({ ...command, plugins: [librarySources], outfile: 'dist/apps/cli/src/bundle.js' }),
  build({ ...command, plugins: [librarySources, withoutOtherCommands], outfile: 'dist/apps/cli/src/run-bundle.js' }),
  build({ ...forNode, external, entryPoints: ['libs/sandbox/src/worker/main.ts'], outfile: 'dist/sandbox/worker.js' }),
  build({
    ...common,
    entryPoints: ['libs/sandbox/src/guest/runtime.ts'],
    outfile: 'dist/sandbox/guest.js',
    globalName: 'runtime',
    target: 'es2023',
  }),
  build({ ...common, entryPoints: ['libs/sdk/src/index.ts'], outfile: 'dist/sdk/index.mjs', format: 'esm' }),
  build({
    ...forNode,
    external,
    entryPoints: workers,
    plugins: [librarySources, onlyUsedModules],
    outdir: 'dist/workers',
  }),
  bundleMonitor(),
]);
