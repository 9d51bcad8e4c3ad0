const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { Services } = require('../../../dist/services/services.js');

/** The tests get servers of their own, since they kill them. If those can't start, the run fails. */
module.exports = async () => {
  process.env.STARGLOBE_TEST_SERVICES = join(tmpdir(), `starglobe-test-services-${process.pid}`);
  await new Services(process.env.STARGLOBE_TEST_SERVICES).start();
};
