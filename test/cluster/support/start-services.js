const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { Services } = require('../../../dist/services/services.js');

/** Each worker gets servers of its own, since the tests kill them. If those can't start, the run fails. */
module.exports = async ({ maxWorkers }) => {
  const prefix = join(tmpdir(), `starglobe-test-services-${process.pid}`);
  process.env.STARGLOBE_TEST_SERVICES = prefix;
  const all = Array.from({ length: maxWorkers }, (_, index) => new Services(`${prefix}-${index + 1}`));
  globalThis.stopServices = () => Promise.all(all.map((services) => services.stop()));
  const failure = (await Promise.allSettled(all.map((services) => services.start()))).find(({ reason }) => reason);
  if (failure) {
    await globalThis.stopServices();
    throw failure.reason;
  }
};
