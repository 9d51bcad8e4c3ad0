module.exports = () => globalThis.stopServices();
