/* Loaded before the command. SIGUSR2 makes the pending timers of 20 s, which are the deadlines of backtests, fire at once. */
/* global process */
const DEADLINE_MS = 20_000;
const { setTimeout, clearTimeout } = globalThis;
const deadlines = new Map();

globalThis.setTimeout = Object.assign((callback, ms, ...values) => {
  const timer = setTimeout(callback, ms, ...values);
  if (ms === DEADLINE_MS) deadlines.set(timer, callback);
  return timer;
}, setTimeout);

globalThis.clearTimeout = (timer) => {
  deadlines.delete(timer);
  clearTimeout(timer);
};

process.on('SIGUSR2', () => {
  for (const [timer, callback] of [...deadlines]) {
    globalThis.clearTimeout(timer);
    callback();
  }
});
