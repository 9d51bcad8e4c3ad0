module.exports = {
  ...require('./jest.config.js'),
  testMatch: ['<rootDir>/test/cluster/*.test.ts'],
  testPathIgnorePatterns: [],
  globalSetup: '<rootDir>/test/cluster/support/start-services.js',
  globalTeardown: '<rootDir>/test/cluster/support/stop-services.js',
  testTimeout: 240_000,
};
