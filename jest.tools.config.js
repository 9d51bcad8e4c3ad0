module.exports = {
  ...require('./jest.config.js'),
  testMatch: ['<rootDir>/test/tools/*.test.ts'],
  testPathIgnorePatterns: [],
};
