import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ceilingRow } from '../files/race.js';
import { measure, summarize } from '../measure.js';
import { atLeast, type Row } from '../suite.js';
import { generateFilters } from './filters.js';
import { writeAlerts } from './made-up-alerts.js';

/** The file is read many times over, which the page cache makes as quick for both sides as a larger one. */
const ALERTS = { inFile: 4000, passes: 25 };
const FILTERS = 1000;
const ROUNDS = 2;
const TARGET = 5;
const RUBIN_PER_SECOND = 333;

export async function alerts(folder: string): Promise<Row[]> {
  const [file, queries, printed] = ['alerts.avro', 'queries', 'printed'].map((name) => join(folder, name));
  await writeAlerts(file, ALERTS.inFile);
  mkdirSync(queries);
  const result = '<alert>{$a/objectId}{$a/candidate/ra}{$a/candidate/dec}{$a/candidate/magpsf}</alert>';
  generateFilters(FILTERS).forEach(({ condition }, n) =>
    writeFileSync(join(queries, `${n}.xq`), `for $a in stream("alerts")[${condition}] return ${result}`),
  );
  const files = Array.from({ length: ALERTS.passes }, () => file);
  const inputs = files.flatMap((path) => ['--stream', `alerts=${path}`]);
  let results = 0;
  const rounds = Array.from({ length: ROUNDS }, (_, round) => {
    const outs = ['ours', 'avsc'].map((side) => join(folder, `${side}-${round}`));
    const measures = [
      ['bin/starglobe.js', 'run', queries, ...inputs, '--format', 'ndjson', '--out', outs[0]],
      [join(__dirname, 'avsc-loop.js'), `${FILTERS}`, outs[1], ...files],
    ].map((args) => measure(args, printed));
    results = 0;
    for (let n = 0; n < FILTERS; n++) {
      const [found, expected] = outs.map((out) => readFileSync(join(out, `${n}.ndjson`), 'utf8'));
      if (found !== expected) throw new Error(`StarGlobe and avsc gave different results for filter ${n}`);
      results += found.split('\n').length - 1;
    }
    return measures;
  });
  const [ours, avsc] = ['StarGlobe', 'avsc'].map(
    (side, i) =>
      summarize(
        `Alerts, ${side}`,
        rounds.map((round) => round[i]),
      ).seconds,
  );
  const count = ALERTS.inFile * ALERTS.passes;
  const kilobytes = Math.round(statSync(file).size / ALERTS.inFile / 1000);
  const perSecond = Math.round(count / ours);
  return [
    {
      work: `${count.toLocaleString('en')} alerts of ${kilobytes} kB, ${FILTERS.toLocaleString('en')} filters with ${results.toLocaleString('en')} results`,
      figure: `${(avsc / ours).toFixed(1)} times avsc with a loop: ${ours.toFixed(1)} s against ${avsc.toFixed(1)} s. That is ${perSecond.toLocaleString('en')} alerts a second, ${Math.round(perSecond / RUBIN_PER_SECOND)} times Rubin's ${RUBIN_PER_SECOND}`,
      target: atLeast(TARGET, avsc / ours),
    },
    ceilingRow(ours, files, folder),
  ];
}
