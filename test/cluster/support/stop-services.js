const { Services } = require('../../../dist/services/services.js');

module.exports = () => new Services(process.env.STARGLOBE_TEST_SERVICES).stop();
