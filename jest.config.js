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

module.exports = {
  // Jest ignores this setting inside a project.
  testTimeout: 120_000,
  projects: [
    {
      ...common,
      displayName: 'quick',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
      testPathIgnorePatterns: Object.keys(SUITES).map((name) => `<rootDir>/test/${name}/`),
    },
    ...Object.entries(SUITES).map(([name, own]) => ({
      ...common,
      displayName: name,
      testMatch: [`<rootDir>/test/${name}/*.test.ts`],
      ...own,
    })),
  ],
};
