// Preloaded into a role, so that a test can end its worker threads with SIGUSR2.
const process = require('node:process');

const workers = new Set();

process.on('worker', (worker) => {
  workers.add(worker);
  worker.once('exit', () => workers.delete(worker));
});

if (require('node:worker_threads').isMainThread)
  process.on('SIGUSR2', () => workers.forEach((worker) => void worker.terminate()));
