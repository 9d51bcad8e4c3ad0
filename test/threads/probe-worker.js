/* The far end of the tests of threads. Jest doesn't compile a worker's file, so it uses the built library. */
/* global Buffer, AbortController */
const { once } = require('node:events');
const { getPriority } = require('node:os');
const { byReference, serveParent } = require('#threads');

class Listed extends Error {}

serveParent([Listed], (parent, data) => {
  const calls = [];
  let kept;
  return {
    echo: (value) => value,
    data: () => data,
    priority: () => getPriority(),
    note: (value) => calls.push(value),
    notes: () => calls,
    measure: (bytes) => ({ isBuffer: Buffer.isBuffer(bytes), memoryBytes: bytes.buffer.byteLength }),
    askParent: (name, ...values) => parent[name](...values),
    async parentThrowsListed() {
      return parent.fail().catch((error) => error instanceof Listed);
    },
    async untilAborted(signal) {
      if (!signal.aborted) await once(signal, 'abort');
      return 'aborted';
    },
    lendSignal: () => parent.hold(new AbortController().signal),
    lendObject: () => parent.borrow(byReference({ twice: (value) => 2 * value })),
    useObject(object, value) {
      kept = object;
      return object.twice(value);
    },
    useKept: () => kept.twice(1),
    fail(kind) {
      if (kind === 'text') throw 'plain text';
      if (kind === 'null') throw null;
      const error = kind === 'listed' ? new Listed('it failed') : new RangeError('it failed');
      throw Object.assign(error, { start: 7, callback() {} });
    },
    uncopyable: () => () => undefined,
    crash: () =>
      new Promise(() =>
        process.nextTick(() => {
          throw new Error('out of the blue');
        }),
      ),
    exit: () => process.exit(),
    spin() {
      void parent.spinning();
      for (;;);
    },
    hoard() {
      for (const objects = []; ;) objects.push({ index: objects.length });
    },
  };
});
