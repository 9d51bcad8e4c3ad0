import { execFileSync, spawnSync } from 'node:child_process';
import { closeSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { quantile } from './report.js';

export interface Measure {
  readonly seconds: number;
  readonly megabytes: number;
}

/** A whole Node process, start-up included, with its results going to a file. */
export function measure(args: readonly string[], outputPath: string): Measure {
  // Overwriting a file would make the file system flush it within the measured time.
  rmSync(outputPath, { force: true });
  const output = openSync(outputPath, 'w');
  const start = performance.now();
  const run = spawnSync(process.execPath, ['--require', join(__dirname, 'report-memory.js'), ...args], {
    stdio: ['ignore', output, 'inherit', 'pipe'],
    // Settings such as NODE_OPTIONS and NODE_EXTRA_CA_CERTS would add work of their own to both.
    env: {},
  });
  const seconds = (performance.now() - start) / 1000;
  closeSync(output);
  if (run.status !== 0) throw new Error(`${args.join(' ')} failed`);
  return { seconds, megabytes: (Number(String(run.output[3])) * 1024) / 1e6 };
}

/** A whole process of another program. */
export function secondsOf(program: string, args: readonly string[]): number {
  const start = performance.now();
  execFileSync(program, args, { stdio: 'pipe' });
  return (performance.now() - start) / 1000;
}

/** The best time, since other load on a machine can only slow a run, and the median memory. */
export function summarize(label: string, measures: readonly Measure[]): Measure {
  const of = (key: keyof Measure, share: number): number =>
    quantile(
      measures.map((one) => one[key]),
      share,
    );
  const seconds = of('seconds', 0);
  const median = of('seconds', 0.5);
  const megabytes = of('megabytes', 0.5);
  console.log(
    `${label.padEnd(26)}best ${seconds.toFixed(2)} s, median ${median.toFixed(2)} s, ${megabytes.toFixed(0)} MB`,
  );
  return { seconds, megabytes };
}
