import { join } from 'node:path';
import { measure, summarize, type Measure } from '../measure.js';
import { atLeast, type Row } from '../suite.js';

const ROUNDS = { ours: 5, theirs: 3 };

/** A whole process of `starglobe run`, with its standard output going to a file. */
export function run(args: readonly string[], output: string): Measure {
  return measure(['bin/starglobe.js', 'run', ...args], output);
}

/** The sides take turns, and each gives its best time. */
export function race(label: string, ours: () => Measure, ...theirs: (() => number)[]): [Measure, ...number[]] {
  const own: Measure[] = [];
  const others = theirs.map(() => Infinity);
  for (let round = 0; round < ROUNDS.ours; round++) {
    own.push(ours());
    if (round < ROUNDS.theirs) theirs.forEach((other, i) => (others[i] = Math.min(others[i], other())));
  }
  return [summarize(label, own), ...others];
}

/** `times`: how many times as fast as the peer StarGlobe is to be. */
export function rowOf(work: string, ours: number, peer: string, theirs: number, times?: number): Row {
  const figure = `${(theirs / ours).toFixed(2)} times ${peer}: ${ours.toFixed(2)} s against ${theirs.toFixed(2)} s`;
  return { work, figure, target: times === undefined ? undefined : atLeast(times, theirs / ours) };
}

/** Node reading these files, and doing nothing with them. */
export function ceilingRow(ours: number, files: readonly string[], folder: string): Row {
  const read = (): Measure => measure([join(__dirname, 'read-bytes.js'), ...files], join(folder, 'nothing'));
  const { seconds, megabytes } = summarize('Reading the bytes', Array.from({ length: ROUNDS.theirs }, read));
  return {
    work: 'Its ceiling: Node reading the bytes',
    figure: `${seconds.toFixed(2)} s in ${megabytes.toFixed(0)} MB; StarGlobe takes ${(ours / seconds).toFixed(1)} times as long`,
  };
}
