const common = {
  moduleNameMapper: {
    '^#worker/probe$': '<rootDir>/test/threads/probe-worker.js',
    '^#([a-z]+)$': '<rootDir>/libs/$1/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'],
  },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
  transform: {
    '\\.ts$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: false },
        },
      },
    ],
  },
  // In Jest's sandbox each look-up of a global is a slow call, which the engine's loops would mostly wait for.
  sandboxInjectedGlobals: [
    'Math',
    'Number',
    'Infinity',
    'Array',
    'Object',
    'JSON',
    'String',
    'Int32Array',
    'Float64Array',
    'Uint8Array',
  ],
};

/** The folders of test/ that have a project, and a script in package.json, of their own. */
const SUITES = {
  docs: {},
  fuzz: {},
  browser: {},
  package: {},
  tools: {},
  cluster: {
    globalSetup: '<rootDir>/test/cluster/support/start-services.js',
    globalTeardown: '<rootDir>/test/cluster/support/stop-services.js',
    setupFilesAfterEnv: ['<rootDir>/test/cluster/support/timeout.js'],
  },
};

/** The files that `npm test` leaves to the project "slow". */
const SLOW = [
  // These kill hubs, or start them many times.
  'access/secrets',
  'hub/crash',
  'hub/damage',
  'hub/deliveries',
  'hub/folder-source',
  'hub/network',
  'hub/set-aside',
  'plans/installing',
  'plugins/publishing',
  'stored/embedded-hub',
  'stored/newer-formats',
  // These push limits.
  'fairness/embedded-hub',
  'gateway/threads',
  'hub/evidence-threads',
  'limits/full-disk',
  'limits/memory-cap',
  'plugins/sandbox',
  // These play whole examples.
  'cli/alert-examples',
  'cli/demo',
  'cli/scenario',
  'cli/sed-example',
  // These try many random cases.
  'pipeline/simulation',
  'sharing/law',
  'sql/against-postgres',
  'sql/alerts-against-postgres',
].map((name) => `<rootDir>/test/${name}.test.ts`);

module.exports = {
  // Jest ignores this setting inside a project.
  testTimeout: 120_000,
  testSequencer: '<rootDir>/test/support/sequencer.js',
  // A worker keeps much of each file's memory, which slows its collections and each process that it starts.
  workerIdleMemoryLimit: '700MB',
  projects: [
    {
      ...common,
      displayName: 'quick',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
      testPathIgnorePatterns: [...SLOW, ...Object.keys(SUITES).map((name) => `<rootDir>/test/${name}/`)],
    },
    { ...common, displayName: 'slow', testMatch: SLOW },
    ...Object.entries(SUITES).map(([name, own]) => ({
      ...common,
      displayName: name,
      testMatch: [`<rootDir>/test/${name}/*.test.ts`],
      ...own,
    })),
  ],
};
