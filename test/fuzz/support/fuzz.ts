import { Worker } from 'node:worker_threads';
import { Mutator } from './mutator.js';

const FIRST_SEED = Number(process.env.SEED ?? 1);
const FAULTS_SHOWN_MAX = 8;
const GROWTH_KILOBYTES_MAX = 512 * 1024;

/** Jest's timeout can't interrupt a loop, so another thread ends the process if one seed takes a minute. */
const WATCHDOG = `
  const { name, seed } = require('node:worker_threads').workerData;
  for (let last; ; last = seed[0]) {
    if (Atomics.wait(seed, 0, last, 60_000) !== 'timed-out' || seed[0] !== last) continue;
    require('node:fs').writeSync(2, '"' + name + '" hangs with SEED=' + last + '\\n');
    process.kill(process.pid, 'SIGKILL');
  }`;

type Verdict = 'accepted' | 'refused';

function shown(input: unknown) {
  const text = JSON.stringify(Buffer.isBuffer(input) ? input.toString('latin1') : input);
  return text
    .replace(/ {3,}/g, ' …')
    .replace(/(.{1,12}?)\1{40,}/g, '$1$1…')
    .slice(0, 4000);
}

/**
 * A test of `count` mutated inputs. SEEDS gives another count, and SEED the first seed. `check` throws at a fault, and
 * the first input with each kind of fault is shown.
 */
export function fuzz<Input>(
  name: string,
  count: number,
  make: (mutator: Mutator) => Input,
  check: (input: Input, mutator: Mutator) => Verdict | Promise<Verdict>,
) {
  const seeds = Number(process.env.SEEDS ?? count);

  async function trySeeds(current: Int32Array) {
    const faults = new Map<string, string>();
    const verdicts = new Set<Verdict>();
    for (let seed = FIRST_SEED; seed < FIRST_SEED + seeds && faults.size < FAULTS_SHOWN_MAX; seed++) {
      Atomics.store(current, 0, seed);
      const mutator = new Mutator(seed);
      const { maxRSS } = process.resourceUsage();
      const input = make(mutator);
      try {
        verdicts.add(await check(input, mutator));
        expect(process.resourceUsage().maxRSS - maxRSS).toBeLessThan(GROWTH_KILOBYTES_MAX);
      } catch (error) {
        const { stack = String(error) } = error as Error;
        const where = /^ +at .*\/(?:libs|test)\/.*/m.exec(stack)?.[0] ?? stack;
        if (!faults.has(where)) faults.set(where, `SEED=${seed} SEEDS=1\n${shown(input)}\n${stack.slice(0, 2000)}`);
      }
    }
    if (faults.size > 0) throw new Error([...faults.values()].join('\n\n'));
    // Mutations that are all refused, or all harmless, show little.
    if (seeds >= count) expect([...verdicts].sort()).toEqual(['accepted', 'refused']);
  }

  test(
    name,
    async () => {
      const seed = new Int32Array(new SharedArrayBuffer(4));
      const watchdog = new Worker(WATCHDOG, { eval: true, workerData: { name, seed } });
      await trySeeds(seed).finally(() => watchdog.terminate());
    },
    120_000 + 100 * seeds,
  );
}
