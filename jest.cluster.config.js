module.exports = {
  ...require('./jest.config.js'),
  testMatch: ['<rootDir>/test/cluster/*.test.ts'],
  testPathIgnorePatterns: [],
  globalSetup: '<rootDir>/test/cluster/support/start-services.js',
  globalTeardown: '<rootDir>/test/cluster/support/stop-services.js',
  // The tests mostly wait, so two files fit beside each other even on two cores.
  maxWorkers: 2,
  testTimeout: 240_000,
};
