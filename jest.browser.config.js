module.exports = {
  ...require('./jest.config.js'),
  testMatch: ['<rootDir>/test/browser/*.test.ts'],
  testPathIgnorePatterns: [],
  // The tests mostly wait for the hub's next update, so two files fit beside each other even on two cores.
  maxWorkers: 2,
};
